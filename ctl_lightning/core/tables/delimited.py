"""CSV, TSV and plain text."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import limits, streams
from ctl_lightning.core.tables.dialect import Dialect, sniff
from ctl_lightning.core.tables.grid import GridRow, rows_of_grid
from ctl_lightning.core.tables.rows import Form, Rows


def open_delimited(path: Path, encoding: str, expected: Sequence[str]) -> Rows:
    hint = re.fullmatch(
        r'"?sep=([^\r\n"])"?[,;\t]*\s*', next(streams.lines(path, encoding), ""), re.IGNORECASE
    )
    start = 1 if hint else 0

    def lines() -> Iterator[str]:
        return islice(streams.lines(path, encoding), start, None)

    if not any(line.strip() for line in islice(lines(), 100_000)):
        raise streams.empty(path)
    dialect = sniff(lines, streams.suffix(path), hint[1] if hint else None)
    form = Form(
        "delimited" if dialect.separator else "one column", encoding, dialect.separator, dialect.quote
    )
    return rows_of_grid(str(path), form, lambda: _grid(path, lines(), dialect, start), expected, unit="line")


def _grid(path: Path, lines: Iterator[str], dialect: Dialect, start: int) -> Iterator[GridRow]:
    line, size, number = "", 0, start + 1

    def watched() -> Iterator[str]:
        nonlocal line, size
        for line in lines:
            size += len(line)
            if size > limits.ROW_CHARACTERS:
                raise limits.row_too_long(f"{path}, line {number}")
            if len(line) > 2**20 and dialect.separator and (dialect.quote or "\n") not in line[:-1]:
                limits.check_columns(line.count(dialect.separator), path)
            yield line

    reader = dialect.reader(watched())
    usual_width, ragged, follows_gap = 0, 0, False
    while True:
        number, size = start + reader.line_num + 1, 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            is_one_line = number == start + reader.line_num
            cells = _mend(f"{path}, line {number}", line if is_one_line else None, dialect, str(error))
        limits.check_columns(len(cells), path)
        if "".join(cells).strip() and len(cells) < usual_width:
            is_footer = follows_gap or line.startswith("```")
            if not ragged and not is_footer and not line.endswith(("\r", "\n")):
                raise UserError(
                    f"{path} looks cut short: its last row, on line {number}, has {len(cells)} of "
                    f"{usual_width} cells. Copy the file again, or complete or delete that line."
                )
            ragged += 1
        elif len(cells) > usual_width:
            usual_width = len(cells)
        follows_gap = not cells
        yield number, cells


def _mend(where: str, line: str | None, dialect: Dialect, problem: str) -> list[str]:
    """Split a line such as `"Great" food,1`, typed into a file whose other quotes are regular."""
    if "field limit" in problem:
        raise limits.cell_too_long(where)
    if "end of data" in problem:
        raise UserError(
            f"{where}: a quote opens and is never closed, so the file may be cut short. "
            "Copy the file again, or close the quote."
        )
    if line is None or not dialect.quote or not dialect.separator:
        raise UserError(
            f"{where}: a quote opens and does not close at the end of a cell. "
            "Put the whole cell in quotes, and double the quotes inside it."
        )
    quote, edge = dialect.quote, re.escape(dialect.separator)
    cell = rf"{edge}(?: *{quote}((?:[^{quote}]|{quote * 2})*+){quote} *(?={edge}|$)|([^{edge}]*))"
    found = re.findall(cell, dialect.separator + line.rstrip("\r\n"))
    return [inside.replace(quote * 2, quote) or bare for inside, bare in found]
