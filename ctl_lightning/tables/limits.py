"""How large a table may be. Each limit is far above ordinary files, and keeps a refusal quick."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ctl_lightning.core.errors import UserError


@dataclass
class Limit:
    """The `most` that is read, and the words for a table that has more."""

    most: int
    fault: str
    cure: str

    def check(self, size: float, where: object) -> None:
        if size > self.most:
            raise self.exceeded(where)

    def exceeded(self, where: object) -> UserError:
        return UserError(f"{where}: {self.fault.format(self.most)}, which is the limit. {self.cure}.")


CELL = Limit(10_000_000, "a cell has more than {:,} characters", "Shorten it, or close its quote")
LINE = Limit(32_000_000, "a row has more than {:,} characters", "Save the table with one example a line")
COLUMNS = Limit(10_000, "it has more than {:,} columns", "Save only the columns you need")
NESTING = Limit(100, "values are nested more than {} levels deep", "Save flat records")
EXAMPLES = Limit(10_000_000, "it has more than {:,} rows", "Take a sample")
UNPACKED = Limit(256, "it unpacks to more than {} MB and 100 times its size", "If you trust it, unpack it")


def check_rows(rows: Iterable[object], path: Path) -> None:
    """Counts before reading, in a file large enough to hold too many."""
    if path.stat().st_size > EXAMPLES.most:
        EXAMPLES.check(sum(1 for _ in islice(rows, 1, EXAMPLES.most + 2)), path)


def check_unpacked(size: int, path: Path) -> None:
    """A large file may unpack to more, as long as it is not packed more tightly than text can be."""
    if size > 100 * path.stat().st_size:
        UNPACKED.check(size / 2**20, path)
