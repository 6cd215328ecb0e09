"""What a column looks like, judged from a sample of its cells."""

import random
import re
from collections import Counter
from collections.abc import Iterable

from ctl_lightning.tables.cells import alone, as_number, pick, trimmed
from ctl_lightning.tables.labels import FLAGS, class_key
from ctl_lightning.tables.rows import Row

_DATE = re.compile(r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{2,4}\b.{0,22}|.{0,12}\d\d:\d\d.{0,16}")
_CODE = re.compile(r"(https?://|www\.)\S+|\S+@\S+|[!-~]*\d[!-~]*")  # links, addresses and ids


class Profile:
    """Judges by the cells that are not blank, each given as its start and its length."""

    def __init__(self, cells: list[tuple[str, int]]) -> None:
        counts = self.counts = Counter(start for start, length in cells if length)
        dates = Counter({value: count for value, count in counts.items() if _DATE.fullmatch(value)})
        wordy = [value for value in counts - dates if as_number(value) is None and not _CODE.fullmatch(value)]
        self.filled = counts.total()
        self.length = sum(length for _, length in cells) / max(self.filled, 1)
        self.has_dates = bool(dates)
        self.is_flag = len(counts) < 5 and all(class_key(value) in FLAGS for value in counts)
        self.is_varied = len(counts) > self.filled / 4
        self.could_be_text = sum(counts[value] for value in wordy) > self.filled / 2
        is_short = self.length <= 60 or (self.length <= 200 and len(counts) <= self.filled / 10)
        repeats = sum(count for count in counts.values() if count > 1) >= self.filled / 2 > dates.total()
        self.could_be_label = len(counts) > 1 and repeats and is_short


def profile(rows: Iterable[tuple[int, Row]], columns: list[str]) -> dict[str, Profile]:
    """Samples evenly, since a file may be sorted by its label."""
    size, chance = min(2_000, 100_000 // len(columns) + 1), random.Random(0)
    sample = {}
    for index, (_, row) in enumerate(rows):
        slot = index if index < size else chance.randrange(index + 1)
        if slot < size:
            sample[slot] = {name: _cut(alone(pick(row, name))) for name in columns}
    return {name: Profile([row[name] for row in sample.values()]) for name in columns}


def _cut(cell: object) -> tuple[str, int]:
    text = "" if isinstance(cell, list | dict) else trimmed(cell)
    return text[:200], len(text)
