"""Turns a grid of cells, from a text file or a sheet, into rows with named columns."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.phrases import quoted
from ctl_lightning.tables import limits
from ctl_lightning.tables.cells import as_number, as_string, trimmed
from ctl_lightning.tables.file import suffix
from ctl_lightning.tables.header import find_header
from ctl_lightning.tables.rows import Form, Row, Rows, distinct_names, empty

GridRow = tuple[int, Sequence[Any]]
_SAMPLE_ROWS = 2_000
_SAMPLE_CELLS = 200_000


def rows_of_grid(
    source: str,
    form: Form,
    grid: Callable[[], Iterator[GridRow]],
    expected: Sequence[str],
    unit: str = "row",
    width: int | None = None,
) -> Rows:
    """Without a `width`, a row wider than the header is taken for a separator inside a text, and refused."""
    limits.check_columns(width or 0, source)
    numbers, sample, after_gap = _sample(grid())
    if not sample:
        raise empty(source)
    widest = max(map(len, sample))
    padded = [row + [""] * (widest - len(row)) for row in sample]
    is_plain_text = form.separator is None and suffix(source) in (".txt", ".text", "")
    header, first = find_header(padded, after_gap, expected, is_plain_text)

    if header is None:
        first = max(first, 0 if width else _count_title_lines(sample))
        header_cells, start = [], numbers[first] if first else 0
        titles = [""] * (width or Counter(map(len, sample[first:])).most_common(1)[0][0])
    else:
        start = numbers[header] + 1
        header_cells = next(
            [as_string(cell) for cell in cells] for n, cells in grid() if n == numbers[header]
        )
        titles = [""] * (width is None and _has_row_names(header_cells, sample[first:])) + header_cells
        titles += [""] * ((width or 0) - len(titles))
    columns = distinct_names(titles)
    left_out: Counter[str] = Counter()

    def scan() -> Iterator[tuple[int, Row]]:
        left_out.clear()
        left_out["above the table"] = first if header is None else header
        rows = (row for row in grid() if row[0] >= start)
        for number, cells in _without_gaps(
            _without_headers(rows, header_cells, left_out), len(columns), left_out
        ):
            if len(cells) > len(columns) and any(map(trimmed, cells[len(columns) :])):
                raise UserError(
                    f"{source}, {unit} {number} has {len(cells)} cells, but the table has {len(columns)} "
                    f"columns: {quoted(max(map(trimmed, cells[len(columns) :]), key=len))} is left over. "
                    f"Put double quotes around a text that contains {form.separator!r}, or set separator."
                )
            yield number, dict(zip(columns, [*cells, *[None] * (len(columns) - len(cells))], strict=False))

    form = replace(form, header=header is not None)
    return Rows(source, form, columns, scan, unit, titles if header_cells else None, left_out=left_out)


def _sample(grid: Iterator[GridRow]) -> tuple[list[int], list[list[str]], list[bool]]:
    numbers, rows, after_gap = [], [], []
    is_gap, size = False, 0
    for number, cells in islice(grid, 100_000):
        row = [trimmed(cell)[:200] for cell in cells]
        if any(row):
            numbers.append(number)
            rows.append(row)
            after_gap.append(is_gap)
            size = max(size, len(row))
            if len(rows) >= _SAMPLE_ROWS or size * len(rows) > _SAMPLE_CELLS:
                break
        is_gap = not any(row)
    return numbers, rows, after_gap


def _count_title_lines(sample: list[list[str]]) -> int:
    """A few opening lines with no separator, where every later line has one."""
    count = sum(len(row) == 1 for row in sample)
    return count if count < min(5, len(sample) / 2) and all(len(row) == 1 for row in sample[:count]) else 0


def _has_row_names(header: list[str], body: list[list[str]]) -> bool:
    """R numbers its rows, and gives that column no cell in the header."""
    return (
        all(len(row) == len(header) + 1 and as_number(row[0]) is not None for row in body)
        and any(row[-1] for row in body)
        and len({row[0] for row in body}) == len(body)
    )


def _without_headers(rows: Iterator[GridRow], header: list[str], left_out: Counter[str]) -> Iterator[GridRow]:
    """Files that were joined repeat their header. In one column, the same word could as well be a text."""
    named = [(position, trimmed(cell).casefold()) for position, cell in enumerate(header) if trimmed(cell)]
    for number, cells in rows:
        if (
            len(named) > 1
            and len(cells) > named[-1][0]
            and all(trimmed(cells[position]).casefold() == name for position, name in named)
        ):
            left_out["repeated header"] += 1
        else:
            yield number, cells


def _without_gaps(rows: Iterator[GridRow], width: int, left_out: Counter[str]) -> Iterator[GridRow]:
    """Blank cells amid the data are a row. An empty line is none, unless the table has a single column."""
    waiting = range(0)
    for number, cells in rows:
        if any(map(trimmed, cells)) or (width == 1 and cells):
            yield from ((blank, ()) for blank in waiting)
            waiting = range(0)
            yield number, cells
        elif len(cells) >= width or width == 1:
            first = waiting.start if waiting else number
            waiting = range(first, first + len(waiting) + 1)
        else:
            left_out["empty"] += 1
    left_out["empty"] += len(waiting)
