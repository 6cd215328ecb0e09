"""JSON Lines, and the shapes that a table takes in one JSON document."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import limits, streams
from ctl_lightning.core.tables.grid import rows_of_grid
from ctl_lightning.core.tables.json_stream import JsonStream
from ctl_lightning.core.tables.rows import Form, Row, Rows

LINES_SUFFIXES = (".jsonl", ".ndjson")


def is_json(path: Path, encoding: str) -> bool:
    if streams.suffix(path) in (".json", *LINES_SUFFIXES):
        return True
    with streams.open_text(path, encoding) as file:
        return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', file.read(1000)))


def open_json(path: Path, encoding: str, expected: Sequence[str]) -> Rows:
    is_lines = _is_lines(path, encoding)
    form = Form("JSON Lines" if is_lines else "JSON", encoding)
    unit = "line" if is_lines else "record"

    def records() -> Iterator[tuple[int, Any]]:
        with streams.open_text(path, encoding, newline=None) as file:
            stream = JsonStream(file, str(path))
            if not is_lines:
                yield from enumerate(_documents(stream), 1)
            while stream.peek():
                yield stream.line, stream.value()
                stream.take(",")

    def scan() -> Iterator[tuple[int, Row]]:
        for number, record in records():
            if not isinstance(record, dict | str | None):
                raise UserError(
                    f'{path}, {unit} {number} is not a record such as {{"text": "...", "label": "..."}}. '
                    "Correct or delete it."
                )
            yield number, record if isinstance(record, dict) else {"text": record}

    if isinstance(next(records(), (0, None))[1], list):

        def grid() -> Iterator[tuple[int, list[Any]]]:
            return ((number, cells if isinstance(cells, list) else [cells]) for number, cells in records())

        width = max(len(cells) for _, cells in grid())
        limits.check_columns(width, path)
        return rows_of_grid(str(path), form, grid, expected, unit, width)
    columns: dict[str, None] = {}
    for _, row in scan():  # a key may first appear in the last record
        columns.update(dict.fromkeys(row))
        limits.check_columns(len(columns), path)
    if not columns:
        raise streams.empty(path)
    return Rows(str(path), form, list(columns), scan, unit)


def _is_lines(path: Path, encoding: str) -> bool:
    """The content decides where it can, since people mix up the two extensions."""
    with streams.open_text(path, encoding) as file:
        head = file.read(2**16).lstrip()
    if re.match(r"\[\s*\{", head):
        return False
    try:
        _, end = json.JSONDecoder(strict=False).raw_decode(head)
    except (ValueError, RecursionError):
        end = len(head)
    return bool(head[end:].strip()) or (streams.suffix(path) in LINES_SUFFIXES and not head.startswith("["))


def _documents(stream: JsonStream) -> Iterator[Any]:
    while opening := stream.peek():
        if opening == "[":
            yield from (stream.value() for _ in stream.items("[", "]"))
        elif opening == "{":
            yield from _records_in_object(stream)
        else:
            yield stream.value()


def _records_in_object(stream: JsonStream) -> Iterator[Any]:
    fields: dict[str, Any] = {}
    streamed = None
    for _ in stream.items("{", "}"):
        name = str(stream.value())
        stream.expect(":")
        if not stream.opens_list_of_objects():
            fields[name] = stream.value()
        elif streamed is None:  # {"data": [{...}, {...}]}
            streamed = name
            yield from (stream.value() for _ in stream.items("[", "]"))
        else:
            raise UserError(
                f"{stream.source} holds more than one list of records ({streamed!r} and {name!r}). "
                "Save each in a file of its own."
            )
    if streamed is None:
        yield from _records_in_fields(fields, stream.source)


def _records_in_fields(fields: dict[str, Any], source: str) -> Iterator[Any]:
    """The layouts of pandas' `to_json`, and a dictionary of lists."""
    values = list(fields.values())
    if isinstance(fields.get("columns"), list) and isinstance(fields.get("data"), list):
        yield fields["columns"]
        yield from fields["data"]
    elif values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise UserError(f"{source} has columns of different lengths. Save it with one record an example.")
        yield from (dict(zip(fields, cells, strict=True)) for cells in zip(*values, strict=True))
    elif values and all(isinstance(value, dict) for value in values):
        is_by_column = len(values[0]) > len(fields) or all(index.isdigit() for index in values[0])
        if is_by_column and not all(name.isdigit() for name in fields):
            indices = dict.fromkeys(index for value in values for index in value)
            yield from ({name: value.get(index) for name, value in fields.items()} for index in indices)
        else:
            yield from ({"index": index, **record} for index, record in fields.items())
    else:
        yield fields
