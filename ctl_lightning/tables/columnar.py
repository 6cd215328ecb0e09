"""Parquet and Arrow."""

import json
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from ctl_lightning.tables import limits
from ctl_lightning.tables.file import File
from ctl_lightning.tables.rows import Form, Reading, Row, Rows, distinct_names

ARROW_MARKS = _PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PAR1\x15", b"ARROW1\x00", b"\xff\xff\xff\xff"
_BATCH_ROWS = 64  # small, since a column of long, repeated texts unpacks to far more than the file states


def open_columnar(file: File, mark: bytes, reading: Reading) -> Rows:
    from pyarrow import ArrowException, ipc, parquet

    form = Form("Parquet" if mark.startswith(_PARQUET) else "Arrow")

    def contents() -> Iterator[Any]:
        """The schema with the number of rows, and then the batches."""
        with file.open() as stream, file.failures(f"{form.kind} file", ArrowException, OSError, ValueError):
            if form.kind == "Parquet":
                stored = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
                groups = map(stored.metadata.row_group, range(stored.num_row_groups))
                limits.check_unpacked(sum(group.total_byte_size for group in groups), file.path)
                yield stored.schema_arrow, stored.metadata.num_rows
                batches = stored.iter_batches(_BATCH_ROWS, use_threads=False)
            elif mark.startswith(_ARROW_STREAM):
                yield (batches := ipc.open_stream(stream)).schema, None
            else:
                yield (stored := ipc.open_file(stream)).schema, None
                batches = map(stored.get_batch, range(stored.num_record_batches))
            size = 0
            for batch in batches:
                limits.check_unpacked(size := size + batch.nbytes, file.path)
                yield from (batch.slice(start, _BATCH_ROWS) for start in range(0, len(batch), _BATCH_ROWS))

    def batches() -> Iterator[Any]:
        return (batch for batch in contents() if not isinstance(batch, tuple))

    schema, count = next(contents())
    return rows_of_batches(str(file.path), form, schema, count or sum(map(len, batches())), batches, reading)


def rows_of_batches(
    source: str, form: Form, schema: Any, count: int, batches: Callable[[], Iterable[Any]], reading: Reading
) -> Rows:
    limits.check_columns(len(schema.names), source)
    columns = distinct_names(schema.names)
    drawn = (
        set(random.Random(0).sample(range(count), reading.pool))
        if reading.pool and count > reading.pool
        else None
    )
    if reading.is_limited and not drawn:
        limits.check_row_count(count, source)

    def scan() -> Iterator[tuple[int, Row]]:
        start = 0
        for batch in batches():
            numbers: Any = range(start, start := start + len(batch))
            if drawn:
                first, numbers = numbers.start, sorted(drawn.intersection(numbers))
                batch = batch.take([number - first for number in numbers]) if numbers else batch.slice(0, 0)
            values = [column.to_pylist() for column in batch.columns]
            for number, *cells in zip(numbers, *values, strict=True):
                yield number + 1, dict(zip(columns, cells, strict=True))

    notes = (
        [f"Read {len(drawn):,} of its {count:,} rows, at random. Set sample_pool to change that."]
        if drawn
        else []
    )
    return Rows(source, form, columns, scan, schema=schema, notes=notes)


def is_class_label(schema: Any, column: str) -> bool:
    """Whether `datasets` stored the column as a ClassLabel, in which -1 means unlabelled."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        return bool(
            json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["_type"] == "ClassLabel"
        )
    return False
