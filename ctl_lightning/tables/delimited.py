"""CSV, TSV and plain text: CleverCSV names the dialect, and `csv` splits."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import dropwhile, islice
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.formulas import unguarded
from ctl_lightning.tables import limits, names
from ctl_lightning.tables.file import File
from ctl_lightning.tables.grid import GridRow, rows_of_grid
from ctl_lightning.tables.profiles import Profile
from ctl_lightning.tables.rows import SEPARATORS, Form, Reading, Rows

_NO_SEPARATOR = "\udfff"  # no decoded file holds a lone surrogate
_WRITTEN_BY_US = ({"prediction"}, {"label", "wanted"}, {"suggested", "decision"})


def open_delimited(file: File, reading: Reading) -> Rows:
    """The rows of a text file, which may have a single column."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL.most))
    hint = re.findall(r'(?i)^"?sep=([^\r\n"])"?[,;\t]*\s*$', next(file.lines()))  # as Excel takes it
    form, dialect = _dialect(file, len(hint), reading.separator or "".join(hint))
    grid = partial(_grid, file, dialect, len(hint))
    if reading.is_limited:
        limits.check_rows((number for number, cells in grid() if cells), file.path)
    rows = rows_of_grid(str(file.path), form, grid, reading.expected, "line")
    if not any(own <= set(rows.columns) for own in _WRITTEN_BY_US):
        return rows
    return replace(rows, scan=lambda: ((number, _unguarded(row)) for number, row in rows.scan()))


def _dialect(file: File, start: int, given: str) -> tuple[Form, dict[str, Any]]:
    from clevercsv import Detector

    top = _sample(islice(file.lines(), start, None))
    sample = "".join(top)
    if '"' not in sample:  # the first quote, however late, shows whether quotes wrap cells or are text
        sample += "".join(_sample(dropwhile(lambda line: '"' not in line, file.lines())))
    # Texts are full of commas, which mislead a statistic, and a header is not.
    heading = [mark for line in top[:30] for mark in SEPARATORS if names.are_known(line.split(mark))]
    candidates = list(given) or heading[:1] or [mark for mark in SEPARATORS if mark in sample] or [","]
    found = Detector().detect(sample.replace("\0", ""), delimiters=candidates)  # it stops at a NUL
    separator = given or (found and found.delimiter) or candidates[0]
    dialect: dict[str, Any] = {"delimiter": separator, "quotechar": '"'}
    dialect["skipinitialspace"] = sample.count(f'{separator} "') > sample.count(f'{separator}"')
    if found and found.quotechar == "'":
        dialect["quotechar"] = "'"
    elif found and not found.quotechar and separator == "\t":  # between tabs, quotes are often just text
        dialect["quotechar"] = None
    if found and found.escapechar == "\\" and '""' not in sample.replace('\\"', ""):
        dialect["escapechar"] = "\\"
    if given or heading or not _is_one_column(list(filter(None, csv.reader(top, **dialect)))):
        return Form("delimited", file.encoding, separator, dialect["quotechar"]), dialect
    quote = '"' if file.suffix in (".csv", ".tsv") else None
    return Form("one column", file.encoding, None, quote), {"delimiter": _NO_SEPARATOR, "quotechar": quote}


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line if len(line) < 20_000 else line[:5_000] + line[-5_000:])
        size += len(sample[-1])
        if size > 100_000:
            break
    return sample


def _is_one_column(rows: list[list[str]]) -> bool:
    """Whether these are whole texts, cut at their own commas."""
    split = [cells for cells in rows if len(cells) > 1]
    if len(split) <= len(rows) / 2 or (len(rows[0]) == 1 and names.is_known(rows[0][0].strip())):
        return True
    ends = (Profile([(cells[side].strip(), len(cells[side])) for cells in split]) for side in (0, -1))
    if len(split) >= 0.9 * len(rows) and any(end.could_be_label or not end.could_be_text for end in ends):
        return False
    return sum(all(cell.startswith(" ") for cell in cells[1:]) for cells in split) > len(split) / 2


def _grid(file: File, dialect: dict[str, Any], start: int) -> Iterator[GridRow]:
    line, number, width = "", start + 1, 0
    lines = ((line := read) for read in islice(file.lines(), start, None))
    reader = csv.reader(lines, strict=True, **dialect)
    try:
        for cells in reader:
            if line[-1:] not in "\r\n" and line.strip() and len(cells) < width:
                raise UserError(f"{file.path} looks cut short. Copy it again, or complete line {number}.")
            width = len(cells)
            yield number, cells
            number = start + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.CELL.exceeded(f"{file.path}, line {number}") from error
        raise UserError(
            f"{file.path}, line {number}: a quote opens and is never closed at the end of a cell. If the file is not "
            "cut short, put the whole cell in quotes and double those inside it, or set --separator."
        ) from error


def _unguarded(row: dict[str, Any]) -> dict[str, Any]:
    """We put an apostrophe before what a spreadsheet would run."""
    return {name: cell and unguarded(cell) for name, cell in row.items()}
