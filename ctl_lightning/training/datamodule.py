"""The base of every datamodule: named splits of raw examples."""

import os
from typing import Any, ClassVar

from lightning import LightningDataModule

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import Example, LabelSet, fingerprint, label_counts, sorted_labels
from ctl_lightning.core.splitting import hold_out

FIT_SPLITS = ("train", "val")


class DataModule(LightningDataModule):
    """Supplies named splits of raw examples. A subclass implements `build_splits`.

    Args:
        batch_size: Examples in a step, on all devices together.
    """

    #: The arguments that may name local files; a run stores them as absolute paths.
    path_arguments: ClassVar[tuple[str, ...]] = ()
    #: What a method's `max_length: null` means on this data. `None` reads texts whole.
    default_max_length: ClassVar[int | None] = None
    #: What a method's `patience: auto` means on this data. `None` never stops early.
    default_patience: ClassVar[int | None] = 2
    #: Whether the groups reveal a cue that a method which is told nothing must not see.
    groups_are_planted: ClassVar[bool] = False
    #: Whether `head_start: auto` and `calibrate: auto` mean the paper's: a random head, and no calibration.
    follows_paper: ClassVar[bool] = False

    def __init__(self, batch_size: int = 32) -> None:
        super().__init__()
        require(batch_size >= 1, f"batch_size must be 1 or more, not {batch_size}.")
        self.batch_size = batch_size
        self.seed = 0
        self.splits: dict[str, list[Example]] = {}
        #: The columns that the texts came from, by role; `predict` tries them first.
        self.columns: dict[str, str] = {}
        #: What else was resolved for the training file, such as its encoding. The run records it.
        self.reading: dict[str, Any] = {}
        #: Whether `val` was held out of the same source as `train`. An audit then reads both.
        self.val_is_from_train = False
        #: Whether a method may train on `val` too, when there are too few texts to spare any.
        self.may_train_on_val = False
        #: The splits that were held out of the training file, and so change with it.
        self.cut_from_train: list[str] = []

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        """Return `train`, any `val` and any test splits, by name. The same seed must give the same splits."""
        raise NotImplementedError

    def scored_splits(self) -> list[str]:
        """The splits that `test` scores."""
        return [name for name in self.splits if name not in FIT_SPLITS] or ["val"]

    def load(self, seed: int) -> None:
        """Build the splits, and check them."""
        splits = {
            name: list(map(_with_label_set, examples)) for name, examples in self.build_splits(seed).items()
        }
        if "train" in splits:
            splits.setdefault("val", [])
        for name, examples in splits.items():
            require(
                examples or name == "val",
                f"The split {name!r} has no examples. Give it more data, or leave it out.",
            )
        self.seed, self.splits = seed, splits
        if "train" in splits:
            labels = self.labels
            require(
                len(labels) >= 2,
                f"Every training example has the label {_some(labels) or '[]'}, and a classifier needs two classes. "
                "Check the label column.",
            )

    def check_labels(self, known: list[str]) -> None:
        for name, examples in self.splits.items():
            if unseen := sorted_labels(label_counts(examples).keys() - set(known)):
                raise UserError(
                    f"The split {name!r} has labels that training does not have: {_some(unseen)}. "
                    f"Training has {_some(known)}. Remove or relabel those rows."
                )

    def split(self, name: str) -> list[Example]:
        require(
            name in self.splits, f"The data has no {name!r} split, which this command needs. Give it one."
        )
        return self.splits[name]

    @property
    def labels(self) -> list[str]:
        return sorted_labels(label_counts(self.split("train")))

    @property
    def group_names(self) -> list[str]:
        return sorted({e.group for examples in self.splits.values() for e in examples if e.group is not None})

    def fingerprint(self, *names: str) -> str:
        return fingerprint({name: self.split(name) for name in names})

    def setup(self, stage: str) -> None:
        if not self.splits:
            self.load(int(os.environ.get("PL_GLOBAL_SEED", 0)))

    def train_dataloader(self) -> Any:
        return self._hand_over("train")

    def val_dataloader(self) -> Any:
        return self._hand_over("val")

    def test_dataloader(self) -> Any:
        return self._hand_over("test")

    def _hand_over(self, stage: str) -> Any:
        """Lightning asks the datamodule for batches, but only the method has a tokenizer."""
        assert self.trainer is not None, "Loaders come from the method's tokenizer: pass both to a Trainer."
        method: Any = self.trainer.lightning_module
        return method.batches_of(self, stage)


class InMemory(DataModule):
    """Examples that are already read, of which a share is held out to validate."""

    def __init__(self, examples: list[Example], val_fraction: float, batch_size: int = 32) -> None:
        super().__init__(int(batch_size))
        self.examples, self.val_fraction = examples, val_fraction
        self.val_is_from_train = self.may_train_on_val = True

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        train, val = hold_out(self.examples, self.val_fraction, seed)
        return {"train": train, "val": val}


def _with_label_set(example: Example) -> Example:
    label: Any = example.label
    is_several = isinstance(label, list | tuple | set | frozenset)
    return example._replace(label=LabelSet(map(str, label))) if is_several else example


def _some(labels: list[str]) -> str:
    return ", ".join(map(repr, labels[:10])) + (f" and {len(labels) - 10} more" if len(labels) > 10 else "")
