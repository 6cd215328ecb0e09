"""A loaded model's snapshot, and the answers that it can vouch for."""

from collections.abc import Callable

import numpy as np
import torch

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.estimates.abstaining import check_target, threshold_for
from ctl_lightning.estimates.snapshot import Snapshot, texts_of
from ctl_lightning.training.answering import Answering
from ctl_lightning.training.seen import is_among

_NO_VALIDATION = (
    "This model was fitted with no validation split, and only held-out texts can tell how sure to be of it. "
    "Fit again with one."
)


def snapshot_in(model: Answering) -> Snapshot:
    """A checkpoint before format 4 has none, so it is taken now, from the run's data."""
    if model.snapshot is None:
        require(not model.provenance.get("keeps_snapshot"), _NO_VALIDATION)
        _take_from_data(model)
    assert model.snapshot is not None
    return model.snapshot


def trained_columns(model: Answering) -> dict[str, str]:
    """The columns of the training file, by role, as far as they are known."""
    arguments = model.provenance.get("config", {}).get("data", {}).get("init_args", {})
    others = {role: arguments.get(f"{role}_column") for role in ("group", "label")}
    return {role: str(column) for role, column in others.items() if column is not None} | model.columns


def sure_enough(model: Answering, target: float) -> Callable[[np.ndarray], np.ndarray]:
    """From probabilities to whether each text is answered."""
    check_target(target)
    snapshot, task, adaptation = snapshot_in(model), model.task, model.adaptation
    logits, weights = snapshot.logits.astype(float), np.ones(len(snapshot.logits))
    if adaptation:
        readings = snapshot.readings if adaptation.takes_groups else snapshot.guessed
        assert readings is not None
        logits, weights = logits + adaptation.of_readings(readings) / task.scale, adaptation.importance
    if snapshot.is_rough:
        log.warning("The model has seen its validation texts, so the target accuracy is only rough.")
    probabilities = task.probabilities(torch.from_numpy(logits)).numpy()
    is_right = (
        task.decide(probabilities) == task.indicators(torch.from_numpy(snapshot.targets)).numpy()
    ).all(1)
    threshold = threshold_for(target, task.confidences(probabilities), is_right, weights)
    return lambda new: task.confidences(np.asarray(new)) >= threshold


def _take_from_data(model: Answering) -> None:
    from ctl_lightning.runs.reopen import stored_data
    from ctl_lightning.training.datamodule import FIT_SPLITS
    from ctl_lightning.training.method import Method

    assert isinstance(model, Method)
    lacks = "This run is from an earlier release, and lacks the summary of its data that is needed here."
    require(
        "data" in model.provenance.get("config", {}), f"{lacks} It does not name its data, so fit it again."
    )
    log.info(f"{lacks} Reading its data.")
    cure = "Restore its training and validation data, or point its config.yaml at them, or fit it again."
    try:
        data = stored_data(model, without_tests=True)
    except UserError as error:
        raise UserError(f"{lacks} {cure} ({error})") from error
    is_same = data.fingerprint(*FIT_SPLITS) == model.provenance["train_fingerprint"]
    require(is_same, f"{lacks} Its data has changed since. {cure}")
    val, seen = data.split("val"), model.text_hashes.get("train")
    require(val and not (seen is not None and all(is_among(val, seen))), _NO_VALIDATION)
    texts = texts_of(val)
    model.take_snapshot(
        data.split("train"), val, torch.from_numpy(model.raw_logits(texts.texts, texts.pairs))
    )
