"""A run as an MLflow pyfunc model."""

from pathlib import Path
from typing import Any

import mlflow
import pandas as pd

from ctl_lightning.classifier import Classifier
from ctl_lightning.core.versions import installed_versions
from ctl_lightning.store.run_folder import find_checkpoint


def log_model(run: str | Path, name: str = "model", **options: Any) -> Any:
    """Log a run's checkpoint, for `mlflow.pyfunc.load_model`. `options` are those of `mlflow.pyfunc.log_model`."""
    options.setdefault("pip_requirements", [f"ctl-lightning=={installed_versions()['ctl-lightning']}"])
    return mlflow.pyfunc.log_model(
        name=name, loader_module=__name__, data_path=str(find_checkpoint(run)), **options
    )


class _Pyfunc:
    """Takes a list of texts, or a table of one column or of two. Each row of its answer is a line of `predict`."""

    def __init__(self, path: str) -> None:
        self._classifier = Classifier.load(path)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return pd.DataFrame(self._classifier.answers(model_input, **params or {}))


_load_pyfunc = _Pyfunc  # the name that MLflow looks for
