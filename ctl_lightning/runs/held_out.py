"""Keeps the texts that a model has seen out of the scores that claim to be held out."""

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.model.record import Record
from ctl_lightning.model.seen import hashes_of, is_among
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule


def keep_unseen(record: Record, data: DataModule, scored: list[str]) -> None:
    """Training texts leave every split. One that is cut from the training file also loses those that selected."""
    if scored == ["val"] and has_only_cross_validation(record, data):
        return
    is_changed = "train" in data.splits and data.fingerprint(*FIT_SPLITS) != record.train_fingerprint
    if is_changed and (set(scored) & set(FIT_SPLITS) or data.seed != record.seed):
        log.warning("This data's train and val splits are not the ones that the model was trained on.")
    if data.follows_paper:  # a simulator's splits are made to a design
        return
    seen = record.seen or {name: hashes_of(data.splits.get(name, [])) for name in FIT_SPLITS}
    for name in scored:
        is_cut = name in data.cut_from_train
        require(
            record.seen or not (is_cut and is_changed),
            f"The data has changed since training, so its split {name!r} may hold training texts, and this "
            "run does not record which. Restore the data, or give --data.test a file of new texts.",
        )
        if name != "train" and data.splits[name]:
            _leave_out(
                data, name, [seen[own] for own in FIT_SPLITS if own == "train" or (is_cut and own != name)]
            )


def has_only_cross_validation(record: Record, data: DataModule) -> bool:
    """Whether the model was trained on all of the validation split, for lack of texts."""
    return bool(record.cross_validation) and all(is_among(data.split("val"), record.seen["train"]))


def _leave_out(data: DataModule, name: str, hashes: list[np.ndarray]) -> None:
    examples = data.splits[name]
    is_seen = is_among(examples, *hashes)
    data.splits[name] = [example for example, seen in zip(examples, is_seen, strict=True) if not seen]
    require(
        data.splits[name],
        f"The model has seen every text of the split {name!r}. Give --data.test a file of new texts.",
    )
    if any(is_seen):
        log.warning(
            f"Left out {sum(is_seen):,} of the {len(examples):,} rows of {name!r}, which the model was trained or "
            "selected on."
        )
