"""How large a table may be. Each limit is far above ordinary files, and keeps a refusal quick."""

import csv
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError

CELL_CHARACTERS = 10_000_000
ROW_CHARACTERS = 32_000_000
COLUMNS = 10_000
NESTING = 100
EXAMPLES = 10_000_000
# A packed file may unpack to this many bytes, or to this many times its size if that is more.
UNPACKED_BYTES = 256 * 2**20
UNPACKED_RATIO = 100


def check_columns(count: int, source: object) -> None:
    if count > COLUMNS:
        raise UserError(
            f"{source} has more than {COLUMNS:,} columns, which is the limit. "
            "Save a copy with one example a row and only the columns you need."
        )


def check_row_count(count: int, source: object) -> None:
    if count > EXAMPLES:
        raise UserError(f"{source} has more than {EXAMPLES:,} rows, which is the limit. Take a sample.")


def check_rows(rows: Callable[[], Iterable[Any]], path: Path) -> None:
    """Counts before reading, in a file large enough to hold too many."""
    if path.stat().st_size > EXAMPLES:
        with suppress(csv.Error):  # reading will say where
            check_row_count(sum(1 for _ in islice(rows(), 1, EXAMPLES + 2)), path)


def check_nesting(value: Any, source: str, depth: int = 1) -> None:
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if isinstance(inner, dict | list):
            if depth >= NESTING:
                raise nested_too_deeply(source)
            check_nesting(inner, source, depth + 1)


def check_unpacked(size: int, path: Path) -> None:
    if size > UNPACKED_BYTES and size > UNPACKED_RATIO * path.stat().st_size:
        raise UserError(
            f"{path} unpacks to more than {UNPACKED_BYTES // 2**20} MB and more than {UNPACKED_RATIO} times "
            "its size, which is the limit. If you trust it, save it as plain CSV or JSON Lines."
        )


def cell_too_long(where: str) -> UserError:
    return UserError(
        f"{where}: a cell has more than {CELL_CHARACTERS:,} characters, which is the limit. "
        "Shorten it, or look for a quote that is never closed."
    )


def row_too_long(where: str) -> UserError:
    return UserError(
        f"{where}: a row has more than {ROW_CHARACTERS:,} characters, which is the limit. "
        "Save the table with one example a line."
    )


def nested_too_deeply(where: str) -> UserError:
    return UserError(
        f"{where}: values are nested more than {NESTING} levels deep, which is the limit. "
        "Save flat records, each with a text and a label."
    )
