"""Keeps the texts that a model has seen out of the scores that claim to be held out."""

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import counted
from ctl_lightning.model.record import Record
from ctl_lightning.model.seen import is_among
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule


def keep_unseen(record: Record, data: DataModule, scored: list[str]) -> None:
    """A split that is cut from the training file changes when the file or the seed does, and loses what was seen.

    A file that the user named is scored whole, with a warning.
    """
    if scored == ["val"] and has_only_cross_validation(record, data):
        return
    is_changed = "train" in data.splits and data.fingerprint(*FIT_SPLITS) != record.train_fingerprint
    if is_changed and (set(scored) & set(FIT_SPLITS) or data.seed != record.seed):
        log.warning("This data's train and val splits are not the ones that the model was trained on.")
    for name in scored:
        is_cut = name in data.cut_from_train
        if not record.seen:
            require(
                not (is_cut and is_changed),
                f"The data has changed since training, so its split {name!r} may hold training texts, and this "
                "run does not record which. Restore the data, or give --data.test a file of new texts.",
            )
        elif is_cut and data.splits[name]:
            _leave_out_seen(record, data, name)
        elif name != "train" and (is_changed or "train" not in data.splits):
            _warn_of_seen(record, data, name)


def has_only_cross_validation(record: Record, data: DataModule) -> bool:
    """Whether the model was trained on all of the validation split, for lack of texts."""
    return bool(record.cross_validation) and all(is_among(data.split("val"), record.seen["train"]))


def _warn_of_seen(record: Record, data: DataModule, name: str) -> None:
    if count := sum(is_among(data.splits[name], record.seen["train"])):
        log.warning(
            f"The model was trained on {counted(count, 'text')} of {name!r}, which flatters its scores."
        )


def _leave_out_seen(record: Record, data: DataModule, name: str) -> None:
    examples = data.splits[name]
    is_seen = is_among(examples, *([record.seen["train"]] if name == "val" else record.seen.values()))
    data.splits[name] = [example for example, seen in zip(examples, is_seen, strict=True) if not seen]
    require(
        data.splits[name],
        f"The model has seen every text of the split {name!r}. Give --data.test a file of new texts.",
    )
    if any(is_seen):
        log.warning(
            f"Left out {sum(is_seen):,} of the {len(examples):,} rows of {name!r}, which the model was trained or "
            "selected on. The data has changed since; a file in --data.test would stay the same."
        )
