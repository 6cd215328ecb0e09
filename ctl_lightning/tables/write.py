"""Writes rows one at a time, in the format that the file's extension names."""

import csv
import gzip
import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.files import atomic_file
from ctl_lightning.core.formulas import no_formula
from ctl_lightning.tables import file as files
from ctl_lightning.tables.cells import as_string
from ctl_lightning.tables.json_records import JSON_SUFFIXES
from ctl_lightning.tables.rows import Form, Row, Rows

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f]")
_NOT_CHARACTERS = re.compile("[\ud800-\udfff\ufffe\uffff]")
_TYPES: dict[Any, str] = {frozenset({bool}): "bool", frozenset({int}): "int64"}
_TYPES |= {frozenset({float}): "double", frozenset({int, float}): "double"}
_TYPES |= {frozenset({datetime}): "timestamp[us]"}
Columns = dict[str, "OutputColumn"]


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
    """Refuses a name that does not say which format to write."""
    known = [*_SEPARATORS, *JSON_SUFFIXES, ".xlsx", ".parquet"]
    require(
        files.suffix(path.name) in known[:-2] or path.suffix.lower() in known,
        f"Cannot tell which format to write from the name {path.name}.{did_you_mean(path.suffix, known)} "
        "End it in .csv, .tsv, .json or .jsonl (each also with .gz), .xlsx or .parquet.",
    )


def check_fits(path: Path, count: int, row: Row, where: str) -> None:
    """Refuses the `count`th row if the output's format cannot hold it."""
    if path.suffix.lower() == ".xlsx":
        require(count < 2**20, f"An xlsx sheet holds {2**20:,} rows, and the input has more. Write CSV.")
        longest = max((len(_for_xml(as_string(cell))) for cell in row.values()), default=0)
        require(longest <= 32_767, f"{where} has a cell past the 32,767 letters that xlsx holds. Write CSV.")


def surveyed(rows: Rows, output: Path) -> tuple[Columns, int]:
    """The columns and the number of rows. It reads them all, so that a bad last row stops a job before it starts."""
    titles = rows.titles or rows.columns
    types = rows.schema.types if rows.schema is not None else [None] * len(titles)
    columns = {
        name: OutputColumn(title, arrow_type=arrow_type)
        for name, title, arrow_type in zip(rows.columns, titles, types, strict=True)
    }
    count = 0
    for count, (number, row) in enumerate(rows, 1):
        check_fits(output, count, row, rows.where(number))
        for name, cell in row.items():
            columns[name].observe(cell)
    return columns, count


def write_rows(
    path: Path, columns: Columns, rows: Iterable[Row], labels: Iterable[str] = (), like: Form | None = None
) -> None:
    """The file appears whole or not at all. JSON keeps each row's own keys, and ignores `columns`.

    A copy of the user's own table is written `like` it: with its separator and header, and no cell guarded.
    """
    suffix = files.suffix(path.name)
    with atomic_file(path) as scratch:
        if suffix == ".xlsx":
            return _write_workbook(scratch, columns, rows)
        if suffix == ".parquet":
            return _write_parquet(scratch, columns, rows)
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        # Half an emoji, which JSON can hold and UTF-8 cannot, goes out as the escape it came in as.
        with opener(scratch, "wt", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if suffix in JSON_SUFFIXES:
                return file.writelines(_json_lines(rows, as_list=suffix == ".json"))
            if like is None or like.separator is None:
                return csv.writer(file, delimiter=_SEPARATORS[suffix]).writerows(
                    _guarded(columns, rows, labels)
                )
            writer = csv.writer(file, delimiter=like.separator)
            writer.writerows([[column.title for column in columns.values()]] * like.header)
            writer.writerows(map(as_string, map(row.get, columns)) for row in rows)


def _json_lines(rows: Iterable[Row], as_list: bool) -> Iterator[str]:
    yield "[" * as_list
    for index, row in enumerate(rows):
        line = json.dumps({name: _finite(row[name]) for name in row}, ensure_ascii=False, default=as_string)
        # Some readers take these for line ends.
        line = line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        yield f"{',' * bool(index)}\n{line}" if as_list else f"{line}\n"
    yield "\n]\n" * as_list


def _finite(cell: Any) -> Any:
    """JSON and xlsx have no NaN or infinity."""
    return (as_string(cell) or None) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _guarded(columns: Columns, rows: Iterable[Row], labels: Iterable[str]) -> Iterator[list[str]]:
    # A label such as -neg calls nothing in a spreadsheet, and must equal itself when a program reads it back.
    plain = {label for label in labels if re.fullmatch(r"[=+@-][\w +-]*", label)}
    yield [no_formula(column.title) for column in columns.values()]
    for row in rows:
        yield [cell if cell in plain else no_formula(cell) for cell in map(as_string, map(row.get, columns))]


def _write_workbook(path: Path, columns: Columns, rows: Iterable[Row]) -> None:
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


def _write_parquet(path: Path, columns: Columns, rows: Iterable[Row]) -> None:
    from pyarrow import parquet, schema, table

    def stored(cell: Any, kind: Any) -> Any:
        if cell is not None and str(kind) == "string":
            return as_string(cell).encode("utf-8", "replace")
        return float(cell) if isinstance(cell, int) and str(kind) == "double" else cell

    # A column of mixed or nested values becomes text, which loses none of them.
    types = {n: own.arrow_type or _TYPES.get(frozenset(own.kinds), "string") for n, own in columns.items()}
    remaining = iter(rows)
    with parquet.ParquetWriter(path, schema(types)) as writer:
        while group := list(islice(remaining, 4096)):
            cells = {name: [stored(row.get(name), kind) for row in group] for name, kind in types.items()}
            writer.write_table(table(cells, schema=schema(types)))
