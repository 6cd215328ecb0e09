"""The base of the datamodules that plant a shift."""

from collections.abc import Sequence

from ctl_lightning.shifts.quotas import Design
from ctl_lightning.training.datamodule import DataModule


class Simulator(DataModule):
    """A task whose cue agrees with a chosen share of the labels. The defaults are the paper's.

    Args:
        batch_size: Examples in a step, on all devices together.
        train_per_class: Training examples of each class, the validation split included.
        test_per_class: Examples of each class in each test split.
        val_fraction: The share of `train_per_class` that is held out to select a checkpoint.
        train_correlation: The share of training labels that the cue agrees with.
        test_correlations: The same for each test split. One at `train_correlation` is always added.
    """

    default_max_length = 50
    default_patience = None
    groups_are_planted = True
    follows_paper = True

    def __init__(
        self,
        batch_size: int = 128,
        train_per_class: int = Design.train_per_class,
        test_per_class: int = Design.test_per_class,
        val_fraction: float = Design.val_fraction,
        train_correlation: float = Design.train_correlation,
        test_correlations: Sequence[float] = list(Design.test_correlations),
    ) -> None:
        super().__init__(batch_size)
        self.design = Design(
            train_per_class, test_per_class, val_fraction, train_correlation, tuple(test_correlations)
        )

    def scored_splits(self) -> list[str]:
        return ["train", *super().scored_splits()]
