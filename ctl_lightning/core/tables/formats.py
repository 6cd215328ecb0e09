"""Opens a file by what it holds, whatever its extension says."""

from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import streams
from ctl_lightning.core.tables.columnar import open_arrow, open_parquet
from ctl_lightning.core.tables.delimited import open_delimited
from ctl_lightning.core.tables.encoding import detect_encoding
from ctl_lightning.core.tables.json_records import is_json, open_json
from ctl_lightning.core.tables.rows import Rows
from ctl_lightning.core.tables.workbook import open_workbook

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet", ".arrow", ".feather")

_ZIP, _PARQUET, _ARROW_FILE, _ARROW_STREAM = b"PK\x03\x04", b"PAR1\x15", b"ARROW1\x00", b"\xff\xff\xff\xff"
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as xlsx or CSV, with no password",
    b"%PDF-": "a PDF, not a table. Export the data as CSV or xlsx",
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or pack it with gzip",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    b"<!DOCTYPE html": "a web page, not a table. Download the raw file",
    b"<!doctype html": "a web page, not a table. Download the raw file",
    b"<html": "a web page, not a table. Download the raw file",
    b"<?xml": "XML, not a table. Save it as CSV, JSON Lines or xlsx",
}


def open_file(path: Path, expected: Sequence[str] = (), split: str = "train") -> Rows:
    """`expected` are column names that the caller hopes to find, which helps to find the header."""
    with streams.open_bytes(path) as file:
        head = file.read(64)
    if not head:
        raise streams.empty(path)
    for mark, kind in _OTHER_KINDS.items():
        if head.lstrip().startswith(mark):
            raise UserError(f"{path} is {kind}.")
    if head.startswith((_ZIP, _PARQUET, _ARROW_FILE, _ARROW_STREAM)):
        if streams.is_gzip(path):
            raise UserError(f"{path} holds a file that is packed already. Unpack it with gunzip.")
        if head.startswith(_ZIP):
            return open_workbook(path, expected, split)
        return open_parquet(path) if head.startswith(_PARQUET) else open_arrow(path, head[0] == 0xFF)
    encoding, notes = detect_encoding(path)
    rows = (open_json if is_json(path, encoding) else open_delimited)(path, encoding, expected)
    rows.notes.extend(notes)
    return rows
