"""Finds the header of a grid of cells, from a text file or a sheet, and gives rows with named columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import limits, names
from ctl_lightning.tables.cells import as_string, trimmed
from ctl_lightning.tables.file import suffix
from ctl_lightning.tables.rows import Form, Row, Rows, distinct_names, empty

GridRow = tuple[int, Sequence[Any]]
Grid = Callable[[], Iterator[GridRow]]
Sample = dict[int, list[str]]  #: the first rows that are not blank, trimmed, by their numbers
_FIGURES = re.compile(r"[+-]?\.?\d[\d\s:/.,TZe+-]{0,40}$")  # a number, a date or a time
_PROSE = re.compile(r"[.!。]$|^.{101}")
_NO_NAME = re.compile(r"[.!。]$|^.{51}|^(\S+\s+){4}")


def rows_of_grid(source: str, form: Form, grid: Grid, expected: Sequence[str], unit: str = "row") -> Rows:
    """In a text file, a row wider than the header is taken for a separator inside a text, and refused."""
    sample = _sample(grid(), source)
    header = _find_header(sample, expected, not form.separator and suffix(source) in (".txt", ".text", ""))
    titles = [""] * Counter(map(len, sample.values())).most_common(1)[0][0]
    if header:
        titles = next(list(map(as_string, cells)) for number, cells in grid() if number == header)
    if form.kind not in ("delimited", "one column"):
        titles += [""] * (max(len(cells) for _, cells in grid()) - len(titles))
    limits.COLUMNS.check(len(titles), source)
    columns = distinct_names(titles)
    named = {name: trimmed(name).casefold() for name in columns if name in titles}
    left_out: Counter[str] = Counter()

    def scan() -> Iterator[tuple[int, Row]]:
        left_out.clear()
        left_out["above the table"] = sum(number < header for number in sample)
        waiting = 0  # blank cells are a row only if more data follows
        for number, cells in (row for row in grid() if row[0] > header):
            row = dict(zip_longest(columns, cells[: len(columns)]))
            if len(cells) > len(columns) and any(map(trimmed, cells[len(columns) :])):
                raise UserError(
                    f"{source}, {unit} {number} has {len(cells)} cells, but the table has {len(columns)} columns. "
                    f"Put double quotes around a text that contains {form.separator!r}, or set --separator."
                )
            # Files that were joined repeat their header. In one column, the same word could as well be a text.
            if len(named) > 1 and all(trimmed(row[name]).casefold() == named[name] for name in named):
                left_out["repeated header"] += 1
            elif any(map(trimmed, cells)) or len(cells) == len(columns) == 1:
                for blank in range(number - waiting, number):
                    yield blank, dict.fromkeys(columns)
                waiting = 0
                yield number, row
            elif len(cells) >= len(columns) or len(columns) == 1:
                waiting += 1

    form = replace(form, header=bool(header))
    return Rows(source, form, columns, scan, unit, titles if form.header else None, left_out=left_out)


def _sample(grid: Iterator[GridRow], source: str) -> Sample:
    sample, widest = {}, 0
    for number, cells in islice(grid, 100_000):
        limits.COLUMNS.check(len(cells), source)
        if any(map(trimmed, cells)):
            sample[number] = [trimmed(cell)[:200] for cell in cells]
            widest = max(widest, len(cells))
        if len(sample) >= 2_000 or widest * len(sample) > 200_000:
            break
    if not sample:
        raise empty(source)
    return sample


def _find_header(sample: Sample, expected: Sequence[str], is_plain_text: bool) -> int:
    """The header's number, or 0. The user gave the `expected` names. Plain text seldom heads a single column."""
    wanted = set(map(names.key, expected))
    # A repeated header must not pass for a class.
    distinct = sorted({tuple(row): number for number, row in reversed(sample.items())}.values())
    rows = {number: [cell for cell in enumerate(sample[number]) if cell[1]] for number in distinct}
    counts = Counter((at, cell.casefold()) for row in rows.values() for at, cell in row)
    filled = Counter(at for row in rows.values() for at, _ in row)
    if len(filled) == 1:
        return _over_one_column({number: row[0][1] for number, row in rows.items()}, wanted, is_plain_text)
    used = {at for at in filled if filled[at] > len(rows) / 2}
    named = set(sorted(used)[len(used) > 2 :])  # an index, which comes first, may lack a name
    all_names = [not any(map(_NO_NAME.search, sample[number])) for number in rows]
    # A row of data has a number, or a value that recurs in its column.
    is_data = [any(counts[at, c.casefold()] > 1 or _FIGURES.match(c) for at, c in r) for r in rows.values()]
    ranks: dict[int, tuple[int, bool]] = {}
    follows_text = False
    for index, (number, row) in enumerate(list(rows.items())[:30]):
        if index == 0 and row[1:] and all(cell == str(at) for at, (_, cell) in enumerate(row)):
            return number  # how pandas names the columns that have no names
        if len(row) == 1 and len(used) > 1 + (row[0][0] > 0):
            continue  # a title
        lone = [cell for at, cell in row if counts[at, cell.casefold()] == 1]
        keys, is_full = set(map(names.key, lone)), named <= dict(row).keys()
        has_both_roles = bool(keys & names.TEXT and keys & names.LABEL)
        score = sum(map(names.is_known, lone)) + 2 * len(keys & wanted) + has_both_roles
        # Unfamiliar names show by breaking a pattern that all later rows keep, or by standing above sentences.
        stands_out = len(rows) > 5 and all(is_data[index + 1 :]) and not any(map(_PROSE.search, lone))
        is_likely = stands_out or (all_names[index] and sum(all_names) < 1 + len(rows) / 2)
        if score > 1 or (not (is_data[index] or follows_text) and (score or (is_likely and is_full))):
            ranks[number] = (score + (bool(ranks) and number - 1 not in sample), stands_out)
        follows_text |= is_full and not (all_names[index] and any(is_data))
        if all(is_data[index : index + 4]):  # a lone number, as in "Rows, 1000", does not start the data
            break
    return max(ranks, key=ranks.__getitem__, default=0)


def _over_one_column(cells: dict[int, str], wanted: set[str], is_plain_text: bool) -> int:
    for number, cell in list(cells.items())[:5]:
        is_familiar = names.is_known(cell) and not _NO_NAME.search(cell) and number - 1 not in cells
        if is_familiar or names.key(cell) in {"text", *wanted}:
            return number
    first, *others = cells.values()
    is_only_word = len(others) > 2 and sum(" " in cell for cell in others) >= 0.9 * len(others)
    is_name = (" " not in first and ("_" in first or is_only_word)) or names.ends_in(first, {"text"})
    return min(cells) if is_name and not is_plain_text and not _NO_NAME.search(first) else 0
