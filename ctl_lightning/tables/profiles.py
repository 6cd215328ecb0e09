"""What a column looks like, judged from a sample of its cells."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ctl_lightning.tables.cells import alone, as_number, trimmed
from ctl_lightning.tables.nested import pick
from ctl_lightning.tables.rows import Row

_SAMPLE_ROWS = 2_000
_SAMPLE_CELLS = 100_000
_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{2,4}\b.{0,22}|.{0,12}\d\d:\d\d.{0,16}")
_CODE = re.compile(r"(https?://|www\.)\S+|\S+@\S+|[!-~]*\d[!-~]*")  # links, addresses and ids


@dataclass(frozen=True)
class Profile:
    """Counts over the cells that are not blank."""

    filled: int
    distinct: int
    repeated: int  # cells whose value another cell has too
    length: float
    wordy: int  # cells that are not numbers, dates, links or ids
    dates: int

    @property
    def could_be_text(self) -> bool:
        return self.wordy > self.filled / 2

    @property
    def could_be_label(self) -> bool:
        is_short = self.length <= (200 if self.distinct <= self.filled / 10 else 60)
        return (
            self.distinct > 1
            and self.repeated >= self.filled / 2
            and is_short
            and self.dates < self.filled / 2
        )

    @property
    def is_varied(self) -> bool:
        return self.distinct > self.filled / 4


def profile(rows: Iterable[tuple[int, Row]], columns: list[str]) -> dict[str, Profile]:
    """Samples evenly, since a file may be sorted by its label. Leaves out the columns that are empty."""
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(columns) + 1)
    chance = random.Random(0)
    sample: list[list[tuple[str, int]]] = []
    for index, (_, row) in enumerate(rows):
        slot = index if index < size else chance.randrange(index + 1)
        if slot < size:
            values = (alone(pick(row, name)) for name in columns)
            cells = ("" if isinstance(value, list | dict) else trimmed(value) for value in values)
            sample[slot : slot + 1] = [[(cell[:200], len(cell)) for cell in cells]]
    filled = {name: [row[index] for row in sample if row[index][1]] for index, name in enumerate(columns)}
    return {name: _profile(cells) for name, cells in filled.items() if cells}


def _profile(cells: list[tuple[str, int]]) -> Profile:
    counts = Counter(value for value, _ in cells)
    dates = {value for value in counts if _DATE.fullmatch(value)}
    return Profile(
        filled=len(cells),
        distinct=len(counts),
        repeated=sum(count for count in counts.values() if count > 1),
        length=sum(length for _, length in cells) / len(cells),
        wordy=sum(
            count
            for value, count in counts.items()
            if value not in dates and as_number(value) is None and not _CODE.fullmatch(value)
        ),
        dates=sum(counts[value] for value in dates),
    )
