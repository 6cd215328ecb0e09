"""JSON Lines, and the shapes that a table takes in one JSON document."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.tables import limits
from ctl_lightning.tables.file import File
from ctl_lightning.tables.grid import rows_of_grid
from ctl_lightning.tables.rows import Form, Reading, Row, Rows, empty

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DECODER = json.JSONDecoder(strict=False)  # people leave tabs in their strings


def open_json(file: File, head: str, reading: Reading) -> Rows:
    is_lines, source = _is_lines(head, file.suffix), str(file.path)
    form, unit = Form("JSON Lines" if is_lines else "JSON", file.encoding), "line" if is_lines else "record"
    document = None if is_lines else _document(file)

    def records() -> Iterator[tuple[int, Any]]:
        if document:
            return enumerate(document(), 1)
        numbered = ((number, line.strip().rstrip(",")) for number, line in enumerate(file.lines(), 1))
        return ((number, _parsed(line, source, number)) for number, line in numbered if line)

    def scan() -> Iterator[tuple[int, Row]]:
        for number, record in records():
            if not isinstance(record, dict | str | None):
                example = '{"text": "...", "label": "..."}'
                raise UserError(
                    f"{source}, {unit} {number} is not a record such as {example}. Correct or delete it."
                )
            yield number, record if isinstance(record, dict) else {"text": record}

    def grid() -> Iterator[tuple[int, list[Any]]]:
        return ((number, cells if isinstance(cells, list) else [cells]) for number, cells in records())

    if reading.is_limited:
        limits.check_rows(document or (lambda: filter(str.strip, file.lines())), file.path)
    if isinstance(next(records(), (0, None))[1], list):
        return rows_of_grid(
            source, form, grid, reading.expected, unit, max(len(cells) for _, cells in grid())
        )
    columns: Row = {}
    for _, row in scan():  # a key may first appear in the last record
        columns |= row
        limits.check_columns(len(columns), source)
    if not columns:
        raise empty(source)
    return Rows(source, form, list(columns), scan, unit)


def _is_lines(head: str, suffix: str) -> bool:
    """The content decides where it can, since people mix up the two extensions."""
    if re.match(r"\[\s*\{|[\[{]\s*[\r\n]", head):
        return False
    with suppress(ValueError, RecursionError):
        if head[_DECODER.raw_decode(head)[1] :].strip():
            return True
    return suffix in (".jsonl", ".ndjson") and not head.startswith("[")


def _parsed(text: str, source: str, line: int = 1) -> Any:
    try:
        value = _DECODER.decode(text)
    except RecursionError as error:
        raise limits.nested_too_deeply(source) from error
    except ValueError as error:
        line += getattr(error, "lineno", 1) - 1
        raise UserError(
            f"{source}, line {line} is not valid JSON, or the file is cut short ({getattr(error, 'msg', error)}). "
            "Correct it, or export it again."
        ) from error
    if text.count("[") + text.count("{") > limits.NESTING:
        limits.check_nesting(value, source)
    return value


def _document(file: File) -> Callable[[], Iterable[Any]]:
    """A list of records is streamed. Other layouts are held whole, as is what only Python takes for JSON: NaN."""
    import ijson

    def streamed(parse: Callable[..., Iterator[Any]], *arguments: str) -> Iterator[Any]:
        with file.text() as text:
            as_utf8 = SimpleNamespace(read=lambda size: text.read(size).removeprefix("\ufeff").encode())
            yield from parse(as_utf8, *arguments, use_float=True, multiple_values=True)

    lists, objects = set(), 0
    with suppress(ijson.JSONError):
        for path, event, _ in streamed(ijson.parse):
            if event in ("start_map", "start_array"):
                if path.count(".") >= limits.NESTING:
                    raise limits.nested_too_deeply(str(file.path))
                objects += path == "" and event == "start_map"
                if path == "item" or (event == "start_map" and path.partition(".")[2] == "item"):
                    lists.add(path)
        if objects > 1 or len(lists) == 1:
            return lambda: streamed(ijson.items, "" if objects > 1 else min(lists))
    with file.text() as text:
        records = _records_in(_parsed(text.read().removeprefix("\ufeff"), str(file.path)), str(file.path))
    return lambda: records


def _records_in(document: Any, source: str) -> list[Any]:
    """A list, alone or inside an object; a dictionary of lists; and the layouts of pandas' `to_json`."""
    if not isinstance(document, dict) or not document:
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = [
        name for name, own in document.items() if isinstance(own, list) and {*map(type, own[:1])} == {dict}
    ]
    require(len(lists) < 2, f"{source} holds more than one list of records: {lists}. Save each alone.")
    if lists:
        return list(document[lists[0]])
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if all(isinstance(value, list) for value in values):
        require(
            len(set(map(len, values))) == 1, f"{source} has columns of different lengths. Save it as records."
        )
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    if not all(isinstance(value, dict) for value in values):
        return [document]
    is_by_column = len(values[0]) > len(document) or all(map(str.isdigit, values[0]))
    if is_by_column and not all(map(str.isdigit, document)):
        indices = dict.fromkeys(index for value in values for index in value)
        return [{name: value.get(index) for name, value in document.items()} for index in indices]
    return [{"index": index, **record} for index, record in document.items()]
