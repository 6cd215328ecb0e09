"""Writes rows one at a time, in the format that the file's extension names."""

import csv
import gzip
import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ctl_lightning.core.errors import UserError, did_you_mean
from ctl_lightning.core.files import atomic_file
from ctl_lightning.tables import file as files
from ctl_lightning.tables.cells import as_number, as_string
from ctl_lightning.tables.json_records import JSON_SUFFIXES
from ctl_lightning.tables.rows import Row

SHEET_ROWS = 1_048_576
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_PACKED_SUFFIXES = (".xlsx", ".parquet")
_SHEET_CELL_CHARACTERS = 32_767
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f]")
_NOT_CHARACTERS = re.compile("[\ud800-\udfff\ufffe\uffff]")
_ROW_GROUP = 4096


@dataclass
class OutputColumn:
    """`kinds` are the types of the column's values; they decide its Parquet type, unless one is given."""

    title: str
    kinds: set[type] = field(default_factory=set)
    arrow_type: Any = None

    def observe(self, cell: Any) -> None:
        if cell is not None:
            self.kinds.add(str if isinstance(cell, int) and abs(cell) >= 2**63 else type(cell))


def check_extension(path: Path) -> None:
    suffix, known = files.suffix(path.name), [*_SEPARATORS, *JSON_SUFFIXES, *_PACKED_SUFFIXES]
    if suffix not in known or (suffix in _PACKED_SUFFIXES and path.suffix.lower() == ".gz"):
        raise UserError(
            f"Cannot tell which format to write from the name {path.name}.{did_you_mean(path.suffix, known)} "
            "End it in .csv, .tsv, .json or .jsonl (each also with .gz), .xlsx or .parquet."
        )


def check_fits(path: Path, count: int, row: Row, where: str) -> None:
    """Refuses the `count`th row if the output's format cannot hold it."""
    if path.suffix.lower() != ".xlsx":
        return
    if count >= SHEET_ROWS:
        raise UserError(
            f"An xlsx sheet holds {SHEET_ROWS:,} rows, and the input has more. Write CSV instead."
        )
    if any(len(_for_xml(as_string(cell))) > _SHEET_CELL_CHARACTERS for cell in row.values()):
        raise UserError(
            f"{where} has a cell longer than the {_SHEET_CELL_CHARACTERS:,} characters that xlsx holds. "
            "Write CSV, JSON Lines or Parquet instead."
        )


def write_rows(
    path: Path, columns: dict[str, OutputColumn], rows: Iterable[Row], labels: Iterable[str] = ()
) -> None:
    """The file appears whole or not at all. JSON keeps each row's own keys, and ignores `columns`."""
    suffix = files.suffix(path.name)
    with atomic_file(path) as scratch:
        if suffix == ".xlsx":
            _write_workbook(scratch, columns, rows)
        elif suffix == ".parquet":
            _write_parquet(scratch, columns, rows)
        else:
            opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
            # Half an emoji, which JSON can hold and UTF-8 cannot, goes out as the escape it came in as.
            with opener(scratch, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if suffix in JSON_SUFFIXES:
                    _write_json(file, rows, as_list=suffix == ".json")
                else:
                    _write_delimited(file, _SEPARATORS[suffix], columns, rows, labels)


def _write_json(file: IO[str], rows: Iterable[Row], as_list: bool) -> None:
    file.write("[" if as_list else "")
    for index, row in enumerate(rows):
        record = {name: _finite(cell) for name, cell in row.items()}
        line = json.dumps(record, ensure_ascii=False, default=as_string)
        # Some readers take these for line ends.
        line = line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        file.write(f"{',' if index else ''}\n{line}" if as_list else f"{line}\n")
    file.write("\n]\n" if as_list else "")


def _finite(cell: Any) -> Any:
    """JSON and xlsx have no NaN or infinity."""
    return (as_string(cell) or None) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _write_delimited(
    file: IO[str],
    separator: str,
    columns: dict[str, OutputColumn],
    rows: Iterable[Row],
    labels: Iterable[str],
) -> None:
    # A label such as -neg calls nothing in a spreadsheet, and must equal itself when a program reads it back.
    plain = {label for label in labels if re.fullmatch(r"[=+@-][\w +-]*", label)}
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(_no_formula(column.title) for column in columns.values())
    for row in rows:
        cells = (as_string(row.get(name)) for name in columns)
        writer.writerow(cell if cell in plain else _no_formula(cell) for cell in cells)


def _no_formula(text: str) -> str:
    """A spreadsheet would run the text as a formula; after an apostrophe it stays text."""
    bare = text.strip()
    return f"'{text}" if len(bare) > 1 and bare[0] in "=+-@" and as_number(bare) is None else text


def _write_workbook(path: Path, columns: dict[str, OutputColumn], rows: Iterable[Row]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def stored(value: Any) -> Any:
        value = _finite(value)
        is_exact_number = isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)
        is_local_time = isinstance(value, date | time) and getattr(value, "tzinfo", None) is None
        if value is None or is_exact_number or is_local_time:
            return value
        cell = WriteOnlyCell(sheet, _for_xml(as_string(value)))
        cell.data_type = "s"  # or "=1+1" would be a formula, and "#N/A" an error
        return cell

    try:
        sheet.append([stored(column.title) for column in columns.values()])
        for row in rows:
            sheet.append([stored(row.get(name)) for name in columns])
    except BaseException:
        sheet.close()
        raise
    book.save(path)


def _for_xml(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", _NOT_CHARACTERS.sub("\ufffd", text))


def _write_parquet(path: Path, columns: dict[str, OutputColumn], rows: Iterable[Row]) -> None:
    import pyarrow
    from pyarrow import parquet

    schema = pyarrow.schema(
        {name: column.arrow_type or _arrow_type(column.kinds) for name, column in columns.items()}
    )

    def stored(cell: Any, arrow_type: Any) -> Any:
        if cell is not None and arrow_type == pyarrow.string():
            return as_string(cell).encode("utf-8", "replace")
        return float(cell) if isinstance(cell, int) and arrow_type == pyarrow.float64() else cell

    remaining = iter(rows)
    with parquet.ParquetWriter(path, schema) as writer:
        while group := list(islice(remaining, _ROW_GROUP)):
            cells = {
                name: [stored(row.get(name), arrow_type) for row in group]
                for name, arrow_type in zip(schema.names, schema.types, strict=True)
            }
            writer.write_table(pyarrow.table(cells, schema=schema))


def _arrow_type(kinds: set[type]) -> Any:
    """A column of mixed or nested values becomes text, which loses none of them."""
    import pyarrow

    by_kinds = {
        frozenset({bool}): pyarrow.bool_(),
        frozenset({int}): pyarrow.int64(),
        frozenset({float}): pyarrow.float64(),
        frozenset({int, float}): pyarrow.float64(),
        frozenset({datetime}): pyarrow.timestamp("us"),
    }
    return by_kinds.get(frozenset(kinds), pyarrow.string())
