"""CSV, TSV, plain text and fastText's lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice, product
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import limits, names
from ctl_lightning.tables.cells import as_number
from ctl_lightning.tables.file import File
from ctl_lightning.tables.grid import GridRow, rows_of_grid
from ctl_lightning.tables.rows import SEPARATORS, Form, Reading, Row, Rows

_SAMPLE_CHARACTERS = 100_000
_NO_SEPARATOR = "\udfff"  # no decoded file holds a lone surrogate


def open_delimited(file: File, reading: Reading) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    hint = re.fullmatch(r'"?sep=([^\r\n"])"?[,;\t]*\s*', next(file.lines()), re.IGNORECASE)
    start = int(bool(hint))
    form, dialect = _dialect(file, start, reading.separator or (hint and hint[1]))
    if reading.is_limited:
        limits.check_rows(lambda: filter(None, csv.reader(file.lines(), **dialect)), file.path)
    rows = rows_of_grid(str(file.path), form, lambda: _grid(file, dialect, start), reading.expected, "line")
    if "prediction" not in rows.columns:
        return rows
    # `predict` wrote it, and put an apostrophe before what a spreadsheet would run.
    return replace(
        rows, scan=lambda: ((n, {k: _unguarded(v) for k, v in row.items()}) for n, row in rows.scan())
    )


def open_fasttext(file: File) -> Rows:
    def scan() -> Iterator[tuple[int, Row]]:
        for number, line in enumerate(file.lines(), 1):
            text, *labelled = re.split(r"(?<!\S)__label__(\S+)", line)
            if line.strip():
                text = " ".join(filter(None, map(str.strip, [text, *labelled[1::2]])))
                yield number, {"label": labelled[0] if len(labelled) == 2 else labelled[::2], "text": text}

    return Rows(str(file.path), Form("fastText", file.encoding), ["label", "text"], scan, "line")


def _dialect(file: File, start: int, given: str | None) -> tuple[Form, dict[str, Any]]:
    from clevercsv import Detector

    top = _sample(islice(file.lines(), start, None))
    sample = "".join(top)
    if '"' not in sample:  # the first quote, however late, shows whether quotes wrap cells or are text
        sample += "".join(_sample(dropwhile(lambda line: '"' not in line, file.lines())))
    known = given or _evident_separator(top)
    candidates = [known] if known else [mark for mark in SEPARATORS if mark in sample] or [","]
    found = Detector().detect(sample.replace("\0", ""), delimiters=candidates)  # it stops at a NUL
    separator = known or (found and found.delimiter) or candidates[0]
    quote = found.quotechar if found else '"'
    if quote not in ('"', "'"):
        # The halves of a quoted text with a line break can pass for rows. Between tabs, they usually are.
        is_broken = separator != "\t" and re.search(r'(?m)(^|[,;|])"[^"]*\n[^"]*"([,;|]|\r?$)', sample)
        quote = '"' if is_broken else None
    is_escaped = found and found.escapechar == "\\" and '""' not in sample.replace('\\"', "")
    dialect: dict[str, Any] = _csv_options(separator, quote) | {
        "escapechar": "\\" if is_escaped else None,
        "skipinitialspace": sample.count(f'{separator} "') > sample.count(f'{separator}"'),
    }
    if known or not _is_one_column(list(filter(None, csv.reader(top, **dialect))), separator):
        return Form("delimited", file.encoding, separator, quote), dialect
    quote = '"' if file.suffix in (".csv", ".tsv") else None
    return Form("one column", file.encoding, None, quote), _csv_options(_NO_SEPARATOR, quote)


def _csv_options(separator: str, quote: str | None) -> dict[str, Any]:
    return {
        "delimiter": separator,
        "quotechar": quote,
        "quoting": csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
    }


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in lines:
        sample.append(line if len(line) < 20_000 else line[:5_000] + line[-5_000:])
        if (size := size + len(sample[-1])) > _SAMPLE_CHARACTERS:
            break
    return sample


def _evident_separator(top: list[str]) -> str | None:
    """Texts are full of commas, which mislead a statistic. They seldom hold tabs, and headers hold no prose."""
    for line, separator in product(top[:30], SEPARATORS):
        keys = {names.key(cell) for cell in line.split(separator, 100) if cell[:1] != " "}
        if keys & names.TEXT and keys & names.LABEL:
            return separator
    return "\t" if sum("\t" in line for line in top) > 0.9 * sum(map(bool, map(str.strip, top))) else None


def _is_one_column(rows: list[list[str]], separator: str) -> bool:
    """Whether these are whole texts, cut at their own commas."""
    split = [cells for cells in rows if len(cells) > 1]
    if any(sum(map(names.is_known, cells)) > 1 for cells in split[:30]):
        return False
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (1, 0)
    if width == 1 or count < len(rows) / 2 or separator == "\t":
        return width == 1 or count < len(rows) / 2
    if len(rows[0]) == 1 and names.is_known(rows[0][0].strip()):
        return True
    for ends in ([cells[side].strip() for cells in split] for side in (0, -1)):
        are_ids = all(as_number(end) is not None for end in ends[1:] or ends)
        if len(split) >= 0.9 * len(rows) and (are_ids or 1 < len(set(ends)) <= len(ends) / 2):
            return False
    return sum(all(cell.startswith(" ") for cell in cells[1:]) for cells in split) > len(split) / 2


def _grid(file: File, dialect: dict[str, Any], start: int) -> Iterator[GridRow]:
    line = ""
    reader = csv.reader(
        ((line := read) for read in islice(file.lines(), start, None)), strict=True, **dialect
    )
    usual_width, is_ragged, follows_gap = 0, False, False
    while True:
        number = start + reader.line_num + 1
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error as error:
            where = f"{file.path}, line {number}"
            if "field limit" in str(error):
                raise limits.cell_too_long(where) from error
            if "end of data" in str(error) or number < start + reader.line_num:
                raise UserError(
                    f"{where}: a quote opens and is never closed at the end of a cell. If the file is not cut "
                    "short, put the whole cell in quotes, and double the quotes inside it."
                ) from error
            cells = line.rstrip("\r\n").split(dialect["delimiter"])  # typed by hand, as in: "Great" food,1
        if len(cells) > usual_width:
            usual_width = len(cells)
            limits.check_columns(usual_width, file.path)
        elif len(cells) < usual_width and "".join(cells).strip():
            if not (is_ragged or follows_gap or line.startswith("```") or line.endswith(("\r", "\n"))):
                raise UserError(
                    f"{file.path} looks cut short: its last row, on line {number}, has {len(cells)} of "
                    f"{usual_width} cells. Copy the file again, or complete or delete that line."
                )
            is_ragged = True
        follows_gap = not cells
        yield number, cells


def _unguarded(cell: str | None) -> str | None:
    return cell[1:] if cell and re.match(r"'\s*[=+@-]", cell) else cell
