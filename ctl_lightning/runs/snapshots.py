"""A model's snapshot, where its checkpoint has none."""

from dataclasses import replace

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.estimates.snapshot import Snapshot, texts_of
from ctl_lightning.model.model import Model
from ctl_lightning.model.seen import is_among

_LACKS = "This run lacks a summary of its held-out texts, which is needed here."


def with_snapshot(model: Model) -> Model:
    if model.record.snapshot:
        return model
    return replace(model, record=replace(model.record, snapshot=_taken_from_data(model)))


def _taken_from_data(model: Model) -> Snapshot:
    from ctl_lightning.estimates.summing_up import profile_of, snapshot_of
    from ctl_lightning.runs.reopen import stored_data
    from ctl_lightning.training.class_weights import class_weights
    from ctl_lightning.training.datamodule import FIT_SPLITS

    record = model.record
    require(
        "data" in record.config,
        f"{_LACKS} It does not name its data, so fit it again, with a validation split.",
    )
    log.info(f"{_LACKS} Reading its data.")
    cure = "Restore its training and validation data, or point its config.yaml at them, or fit it again."
    try:
        data = stored_data(record, without_tests=True)
    except UserError as error:
        raise UserError(f"{_LACKS} {cure} ({error})") from error
    is_same = data.fingerprint(*FIT_SPLITS) == record.train_fingerprint
    require(is_same, f"{_LACKS} Its data has changed since. {cure}")
    train, val = data.split("train"), data.split("val")
    require(
        val and not (record.seen and all(is_among(val, record.seen["train"]))),
        "This model was fitted with no validation split, and only held-out texts can tell how sure to be of it. "
        "Fit again with one.",
    )
    profile = None
    if not model.task.has_several:
        weights = class_weights(record.arguments["class_weight"], record.labels, train)
        profile = profile_of(train, record.labels, record.known_shortcuts, weights)
    logits = model.read(texts_of(val)).logits
    return snapshot_of(profile, val, logits, model.task.targets(val).numpy(), is_rough=False)
