"""Parquet and Arrow."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import limits, streams
from ctl_lightning.core.tables.rows import Form, Row, Rows, distinct_names

BATCH_ROWS = 64  # small, since a column of long, repeated texts unpacks to far more than the file states


def open_parquet(path: Path) -> Rows:
    from pyarrow import parquet

    with _failures(path, "Parquet file"), parquet.ParquetFile(path) as file:
        schema = file.schema_arrow
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_unpacked(sum(group.total_byte_size for group in groups), path)

    def batches() -> Iterator[Any]:
        with (
            _failures(path, "Parquet file"),
            parquet.ParquetFile(path, buffer_size=streams.CHUNK, pre_buffer=False) as file,
        ):
            yield from _within_limit(file.iter_batches(BATCH_ROWS, use_threads=False), path)

    return rows_of_batches(str(path), Form("Parquet"), schema, batches)


def open_arrow(path: Path, is_stream: bool) -> Rows:
    from pyarrow import OSFile, ipc

    open_reader = ipc.open_stream if is_stream else ipc.open_file
    with _failures(path, "Arrow file"), OSFile(str(path)) as file:
        schema = open_reader(file).schema

    def batches() -> Iterator[Any]:
        with _failures(path, "Arrow file"), OSFile(str(path)) as file:
            reader = open_reader(file)
            stored = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
            for batch in _within_limit(stored, path):
                yield from (batch.slice(start, BATCH_ROWS) for start in range(0, len(batch), BATCH_ROWS))

    return rows_of_batches(str(path), Form("Arrow"), schema, batches)


def rows_of_batches(source: str, form: Form, schema: Any, batches: Callable[[], Iterable[Any]]) -> Rows:
    limits.check_columns(len(schema.names), source)
    columns = distinct_names(schema.names)

    def scan() -> Iterator[tuple[int, Row]]:
        number = 0
        for batch in batches():
            with _failures(Path(source), "table"):
                values = [column.to_pylist() for column in batch.columns]
            for cells in zip(*values, strict=True):
                number += 1
                yield number, dict(zip(columns, cells, strict=True))

    return Rows(source, form, columns, scan, schema=schema)


def is_class_label(schema: Any, column: str) -> bool:
    """Whether `datasets` stored the column as a ClassLabel, in which -1 means unlabelled."""
    try:
        return bool(
            json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["_type"] == "ClassLabel"
        )
    except (AttributeError, KeyError, TypeError, ValueError):
        return False


def _within_limit(batches: Iterable[Any], path: Path) -> Iterator[Any]:
    size = 0
    for batch in batches:
        size += batch.nbytes
        limits.check_unpacked(size, path)
        yield batch


@contextmanager
def _failures(path: Path, kind: str) -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except UserError:
        raise
    except (ArrowException, OSError, OverflowError, ValueError) as error:
        raise streams.damaged(path, kind, error) from error
