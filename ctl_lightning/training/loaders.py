"""The order in which batches come. Each loader shards itself, so Lightning adds no sampler to it."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from lightning import Trainer

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.training.batch import Batch, Split


class TrainLoader:
    """Batches that depend only on the seed and the epoch.

    Every device draws the same batches and takes its part of each, so `batch_size` is the total.
    """

    def __init__(
        self,
        split: Split,
        epoch_rows: Callable[[np.random.Generator], np.ndarray],
        batch_size: int,
        seed: int,
        trainer: Trainer,
    ) -> None:
        devices = trainer.world_size
        require(
            min(batch_size, len(split)) >= devices,
            f"batch_size is the total across devices, and a batch of {min(batch_size, len(split))} cannot be "
            f"shared by {devices}. Raise --data.batch_size, or use fewer devices.",
        )
        self.split, self.epoch_rows, self.seed, self.trainer = split, epoch_rows, seed, trainer
        # A last batch too small to give each device an example joins the one before it.
        self._cuts = np.arange(batch_size, len(split) - devices + 1, batch_size)

    def __len__(self) -> int:
        return len(self._cuts) + 1

    def __iter__(self) -> Iterator[Batch]:
        order = self.epoch_rows(np.random.default_rng([self.seed, self.trainer.current_epoch]))
        for rows in np.split(order, self._cuts):
            # Dealt by length, the parts take about equally long.
            (by_length,) = self.split.tokens.batches_by_length(rows, len(rows))
            yield self.split.batch(
                by_length[self.trainer.global_rank :: self.trainer.world_size].copy(), len(rows)
            )


class ScoringLoader:
    """Every example of a split in batches of like length, dealt whole to the devices.

    Args:
        split: The examples to predict.
        parts: Named subsets of its rows that are scored apart. They may overlap; a row is predicted once.
        batch_size: Examples in a batch.
        trainer: Gives the rank and the number of devices.
    """

    def __init__(
        self, split: Split, parts: Mapping[str, np.ndarray], batch_size: int, trainer: Trainer
    ) -> None:
        self.split, self.parts = split, parts
        batches = []
        seen = np.zeros(len(split), dtype=bool)
        for rows in parts.values():
            batches += split.tokens.batches_by_length(np.unique(rows[~seen[rows]]), batch_size)
            seen[rows] = True
        # Devices must take equally many steps. The repeats land on their own rows, and so count once.
        batches += batches[-1:] * (-len(batches) % trainer.world_size)
        self._batches = batches[trainer.global_rank :: trainer.world_size]

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[Batch]:
        return (self.split.batch(rows) for rows in self._batches)


def distinct_rows(
    splits: Mapping[str, Sequence[Example]], may_share: bool
) -> tuple[list[Example], dict[str, np.ndarray]]:
    """The examples to predict, and each split's rows among them. What several splits share is predicted once."""
    rows: dict[tuple[str, Example], int] = {}
    parts = {
        name: np.array(
            [rows.setdefault(("" if may_share else name, example), len(rows)) for example in examples]
        )
        for name, examples in splits.items()
    }
    return [example for _, example in rows], parts
