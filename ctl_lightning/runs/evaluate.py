"""Scoring a trained model."""

from collections.abc import Mapping
from typing import Any

from ctl_lightning.core import registry
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.versions import installed_versions
from ctl_lightning.runs.held_out import has_only_cross_validation, keep_unseen
from ctl_lightning.runs.trainer import ConfigToLoggers, make_trainer, running
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Method


def evaluate(
    model: Method,
    data: DataModule,
    options: Mapping[str, Any],
    config: dict[str, Any] | None = None,
    validation_only: bool = False,
) -> dict[str, Any] | None:
    """What results.json holds, for data that is loaded. Under DDP only the first process gets it."""
    keep_unseen(model.record, data, ["val"] if validation_only else data.scored_splits())
    with running():
        trainer = make_trainer(options, [ConfigToLoggers(config or {})])
        data.check_labels(model.task.labels)
        is_validation = validation_only or data.scored_splits() == ["val"]
        if is_validation and has_only_cross_validation(model.record, data):
            log.info(
                "The model was trained on every text, so these are the cross-validated scores of its probe. "
                "Give `test` --data.test for others."
            )
            model.scores, model.log_probabilities = {"val": model.record.cross_validation or {}}, {}
        elif is_validation and not data.split("val"):
            raise UserError(
                "No texts were held out, so there is nothing to score. Give `test` --data.test a file."
            )
        elif validation_only:
            trainer.validate(model, datamodule=data, verbose=False)
        else:
            if is_validation:
                log.warning(
                    "There is no test data, so these are the scores of the validation split, which also chose "
                    "the checkpoint. For an unbiased figure, give `test` --data.test, or `train` --test."
                )
            trainer.test(model, datamodule=data, verbose=False)
    if not trainer.is_global_zero:
        return None
    return {
        **model.as_model().description(),
        "datamodule": registry.DATAMODULES.name_of(type(data)),
        "data_fingerprint": data.fingerprint(*model.scores),
        "versions": installed_versions(),
        "splits": model.scores,
    }
