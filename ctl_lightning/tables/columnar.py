"""Parquet and Arrow."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ctl_lightning.tables import limits
from ctl_lightning.tables.cells import pick
from ctl_lightning.tables.file import File
from ctl_lightning.tables.rows import Form, Reading, Row, Rows, distinct_names, empty

ARROW_MARKS = _PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1\x15", b"ARROW1\x00", b"\xff\xff\xff\xff"
_BATCH_ROWS = 64  # small, since a column of long, repeated texts unpacks to far more than the file states


def open_columnar(file: File, mark: bytes, reading: Reading) -> Rows:
    """`mark` is the file's first bytes."""
    from pyarrow import ArrowException, ipc, parquet

    form = Form("Parquet" if mark.startswith(_PARQUET) else "Arrow")
    stated = 0

    def batches() -> Iterator[Any]:
        nonlocal stated
        with file.open(f"{form.kind} file", ArrowException, OSError, ValueError) as stream:
            if form.kind == "Parquet":
                stored = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
                groups = map(stored.metadata.row_group, range(stored.num_row_groups))
                limits.check_unpacked(sum(group.total_byte_size for group in groups), file.path)
                stated, found = stored.metadata.num_rows, stored.iter_batches(_BATCH_ROWS, use_threads=False)
            elif mark.startswith(_ARROW_STREAM):
                found = ipc.open_stream(stream)
            else:
                stored = ipc.open_file(stream)
                found = map(stored.get_batch, range(stored.num_record_batches))
            size = 0
            for batch in found:
                size += batch.nbytes
                limits.check_unpacked(size, file.path)
                yield from (batch.slice(start, _BATCH_ROWS) for start in range(0, len(batch), _BATCH_ROWS))

    first = next(batches(), None)
    if first is None:
        raise empty(file.path)
    count = stated or sum(map(len, batches()))
    return rows_of_batches(str(file.path), form, first.schema, count, batches, reading)


def rows_of_batches(
    source: str, form: Form, schema: Any, count: int, batches: Callable[[], Iterable[Any]], reading: Reading
) -> Rows:
    """The `count` rows of Arrow batches, or as many as `reading.pool`, at random."""
    limits.COLUMNS.check(len(schema.names), source)
    columns, drawn, notes = distinct_names(schema.names), set(), []
    if reading.pool and count > reading.pool:
        drawn = set(random.Random(0).sample(range(count), reading.pool))
        notes.append(f"Read {len(drawn):,} of its {count:,} rows, at random. Set sample_pool to change that.")
    elif reading.is_limited:
        limits.EXAMPLES.check(count, source)

    def scan() -> Iterator[tuple[int, Row]]:
        start = 0
        for batch in batches():
            numbers: Any = range(start, start + len(batch))
            start += len(batch)
            if drawn:
                batch = batch.filter([number in drawn for number in numbers])
                numbers = sorted(drawn.intersection(numbers))
            values = [column.to_pylist() for column in batch.columns]
            for number, *cells in zip(numbers, *values, strict=True):
                yield number + 1, dict(zip(columns, cells, strict=True))

    stored = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    classes = [name for name in columns if pick(stored, f"info.features.{name}._type") == "ClassLabel"]
    return Rows(source, form, columns, scan, schema=schema, class_labels=classes, notes=notes)
