"""The default classifier beside its rivals, on small and on whole training sets, and on harder tasks."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.cell import PAPERS_WAY, Cell, Counts
from benchmarks.strength import harder, sets
from benchmarks.strength.ours import auto, ours
from benchmarks.strength.rivals import RIVALS, Answers
from ctl_lightning.model.metrics import calibration_error


def cells(folder: Path) -> Iterator[Cell]:
    """The longest come first, so that the workers finish together."""
    yield from harder.cells(folder)
    sides: dict[str, Callable[..., Answers]] = {
        "ours": ours,
        "the paper's way": partial(ours, **PAPERS_WAY),
    }
    for corpus, seeds in sets.WHOLE.items():
        yield from (_cell(side, sides[side], folder, corpus, None, seed) for side in sides for seed in seeds)
    on_small: dict[str, Callable[..., Answers]] = {"Auto": auto, "ours": ours, **RIVALS}
    for seed in sets.SEEDS:
        for corpus, size in sets.SMALL:
            yield from (_cell(*side, folder, corpus, size, seed) for side in on_small.items())


def _cell(
    side: str, fit: Callable[..., Answers], folder: Path, corpus: str, size: int | None, seed: int
) -> Cell:
    row = f"{side} on {sets.name_of(corpus, size)}"
    return Cell(f"{row}, seed {seed}", row, partial(measure, fit, folder, corpus, size, seed))


def measure(fit: Callable[..., Answers], folder: Path, corpus: str, size: int | None, seed: int) -> Counts:
    train, test = sets.drawn(folder, corpus, size, seed)
    classes, labels = np.unique([example.label for example in train], return_inverse=True)
    answers = fit(
        [e.text for e in train],
        (classes[labels] if fit is auto else labels).tolist(),
        [e.text for e in test],
        seed,
    )
    truth = np.searchsorted(classes, [example.label for example in test])
    confidence, is_right = answers.probabilities.max(1), answers.probabilities.argmax(1) == truth
    counts = {
        "f1": f1_score(truth, answers.probabilities.argmax(1), average="macro"),
        "calibration error": calibration_error(confidence, is_right),
        "seconds": round(answers.seconds, 2),
    }
    return counts | ({"version": answers.version} if answers.version else {})
