"""Which built-in sets of words the audit names on each real corpus."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.cell import Cell, Counts
from benchmarks.tasks import real
from ctl_lightning.auditing.word_sets import check_sets
from ctl_lightning.encoders.word_encoder import WordEncoder


def cells(folder: Path) -> Iterator[Cell]:
    return (Cell(f"ties-{name}", name, partial(ties, folder, name)) for name in real.SOURCES)


def ties(folder: Path, name: str) -> Counts:
    checks = check_sets([], real.training_set(folder, name), WordEncoder(real.SOURCES[name].backbone), None)
    return {
        "tied": [check.tie.name for check in checks if check.tie.is_tied],
        "explained": {check.tie.name: check.tie.explained for check in checks},
    }
