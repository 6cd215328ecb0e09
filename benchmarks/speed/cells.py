"""Ours and the peer side by side, interleaved and repeated, on reviews at their natural lengths (Linux)."""

import contextlib
import io
import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.cell import Cell, Counts
from benchmarks.speed import jobs
from benchmarks.tasks.samples import load
from ctl_lightning.shifts.quotas import Design
from ctl_lightning.shifts.suffix import suffix_splits


class Model(NamedTuple):
    """A backbone, and how many texts each task gets. `test` is for each class of each of seven splits."""

    backbone: str
    batch_size: int
    lr: float
    repeats: int
    texts: dict[str, int]


MODELS = {
    "tiny BERT": Model(
        "google/bert_uncased_L-2_H-128_A-2",
        32,
        5e-4,
        2,
        {"sft": 2400, "ctl": 480, "frozen": 480, "test": 100, "predict": 1280, "val": 400, "head": 1600},
    ),
    "MiniLM": Model(
        "sentence-transformers/all-MiniLM-L6-v2",
        32,
        2e-4,
        1,
        {"sft": 768, "ctl": 32, "frozen": 32, "test": 16, "predict": 192, "val": 128, "head": 480},
    ),
    "BERT-base": Model(
        "google-bert/bert-base-uncased",
        8,
        5e-5,
        1,
        {"sft": 192, "ctl": 8, "frozen": 8, "test": 4, "predict": 64, "val": 48, "head": 200},
    ),
}
_EPOCHS = {"ctl": 10, "frozen": 10}
_SIDES: dict[str, dict[str, Callable[[jobs.Work], jobs.Measured]]] = {
    "sft": {
        "ours": jobs.our_training,
        "padded": jobs.peer_training,
        "grouped": partial(jobs.peer_training, grouped=True),
    },
    "ctl": {
        "ours": partial(jobs.our_training, method="CTL"),
        "written": partial(jobs.our_training, method="CTL", as_written=True),
        "sft": jobs.our_training,
    },
    "frozen": {
        "ours": partial(jobs.our_training, method="SFT0"),
        "peer": partial(jobs.peer_training, frozen=True),
    },
    "test": {"ours": jobs.our_test, "peer": jobs.peer_test},
    "predict": {"ours": jobs.our_prediction, "peer": jobs.peer_prediction},
}


def cells(folder: Path) -> Iterator[Cell]:
    for name, model in MODELS.items():
        for task, sides in _SIDES.items():
            for repeat in range(model.repeats):
                for side in list(sides)[:: -1 if repeat % 2 else 1]:  # neither always goes first
                    row = f"{name} {task} {side}"
                    yield Cell(f"{row} {repeat}", row, partial(_timed, folder, model, task, side))


def _timed(folder: Path, model: Model, task: str, side: str) -> Counts:
    """On a GPU where there is one, in bf16."""
    reviews, size = load(folder, "amazon")[:20_000], model.texts[task]
    if task == "test":
        splits = suffix_splits(
            reviews, Design(size + 1, size, val_fraction=1 / (size + 1)), 1, max_words=None
        )
    else:
        by_label = ([example for example in reviews if example.label == label] for label in "01")
        alternating = [example for pair in zip(*by_label, strict=False) for example in pair]
        splits = {"train": alternating[:size], "val": alternating[-model.texts["val"] :]}
    work = jobs.Work(
        *model[:3], splits, reviews[-model.texts["head"] :], _EPOCHS.get(task, 1), torch.cuda.is_available()
    )
    with contextlib.redirect_stdout(io.StringIO()):
        measured = _SIDES[task][side](work)
    return measured._asdict() | {"megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
