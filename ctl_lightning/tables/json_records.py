"""JSON Lines, and the shapes that a table takes in one JSON document."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.tables import limits
from ctl_lightning.tables.cells import as_list, paths, trimmed
from ctl_lightning.tables.file import File
from ctl_lightning.tables.grid import rows_of_grid
from ctl_lightning.tables.rows import Form, Reading, Row, Rows

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DECODER = json.JSONDecoder(strict=False)  # people leave tabs in their strings
_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|([][{}])')  # those outside strings


def open_json(file: File, head: str, reading: Reading) -> Rows:
    """`head` is the start of the file's text."""
    source, kind, unit, document = str(file.path), "JSON Lines", "line", None
    is_lines = file.suffix in (".jsonl", ".ndjson") and not head.startswith("[")
    with suppress(ValueError, RecursionError):  # people mix up the extensions, so a second value decides
        is_lines = is_lines or bool(head[_DECODER.raw_decode(head)[1] :].strip())
    if not is_lines:
        kind, unit, document = "JSON", "record", _document(file)

    def records() -> Iterator[tuple[int, Any]]:
        if document:
            return enumerate(document(), 1)
        return ((n, _parsed(line, source, n)) for n, line in enumerate(file.lines(), 1) if line.strip())

    def scan() -> Iterator[tuple[int, Row]]:
        for number, record in records():
            if not isinstance(record, dict | str | None):
                raise UserError(f"{source}, {unit} {number} is not a record with named fields. Correct it.")
            yield number, record if isinstance(record, dict) else {"text": record}

    if reading.is_limited:
        limits.check_rows(document() if document else filter(trimmed, file.lines()), file.path)
    form = Form(kind, file.encoding)
    if all(isinstance(record, list) for _, record in records()):
        return rows_of_grid(source, form, records, reading.expected, unit)
    columns: Row = {}
    for _, row in scan():  # a key may first appear in the last record
        columns |= row
        limits.COLUMNS.check(len(columns), source)
    return Rows(source, form, list(columns), scan, unit)


def _parsed(text: str, source: str, line: int = 1) -> Any:
    if text.count("[") + text.count("{") > limits.NESTING.most:
        steps = (1 if mark in "[{" else -1 for mark in _BRACKETS.findall(text) if mark)
        limits.NESTING.check(max(accumulate(steps, initial=0)), source)
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        where = f"{source}, line {line + getattr(error, 'lineno', 1) - 1}"
        raise UserError(f"{where} is not valid JSON, or is cut short. Correct or export it again.") from error


def _document(file: File) -> Callable[[], Iterable[Any]]:
    """A list of records is streamed. Other layouts are held whole, as is what only Python takes for JSON: NaN."""
    import ijson

    def streamed(parse: Callable[..., Iterator[Any]], *arguments: str) -> Iterator[Any]:
        with file.text() as text:
            as_utf8 = SimpleNamespace(read=lambda size: text.read(size).removeprefix("\ufeff").encode())
            yield from parse(as_utf8, *arguments, use_float=True, buf_size=4096)  # limits apply between reads

    lists = set()
    with suppress(ijson.JSONError):
        for path, event, _ in streamed(ijson.parse):
            if event in ("start_map", "start_array"):
                limits.NESTING.check(path.count(".") + 1, file.path)
                if path == "item" or (event == "start_map" and path.partition(".")[2] == "item"):
                    lists.add(path)
        if len(lists) == 1:
            return lambda: streamed(ijson.items, min(lists))
    with file.text() as text:
        records = _records_in(_parsed(text.read().removeprefix("\ufeff"), str(file.path)), str(file.path))
    return lambda: records


def _records_in(document: Any, source: str) -> list[Any]:
    """A list, alone or inside an object; a dictionary of lists; and the layouts of pandas' `to_json`."""
    if not isinstance(document, dict) or not document:
        return as_list(document)
    lists = [name for name, own in document.items() if isinstance(own, list) and any(paths(own, name))]
    require(len(lists) < 2, f"{source} holds more than one list of records: {lists}. Save each alone.")
    if lists:
        return list(document[lists[0]])
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if not all(isinstance(value, list | dict) for value in document.values()):
        return [document]
    parts = {name: own if isinstance(own, dict) else dict(enumerate(own)) for name, own in document.items()}
    inner = dict.fromkeys(key for part in parts.values() for key in part)
    is_by_column = len(inner) > len(parts) or all(str(key).isdigit() for key in inner)
    if is_by_column and not all(map(str.isdigit, parts)):
        require(len(set(map(len, parts.values()))) == 1, f"{source} has columns of unequal length. Mend it.")
        return [{name: part.get(key) for name, part in parts.items()} for key in inner]
    return [{"index": index, **record} for index, record in parts.items()]
