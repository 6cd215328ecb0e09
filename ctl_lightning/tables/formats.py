"""Opens a file by what it holds, whatever its extension says."""

import re
from dataclasses import replace
from pathlib import Path

from ctl_lightning.core.errors import require
from ctl_lightning.tables.columnar import ARROW_MARKS, open_columnar
from ctl_lightning.tables.delimited import open_delimited, open_fasttext
from ctl_lightning.tables.file import ZIP, File
from ctl_lightning.tables.json_records import JSON_SUFFIXES, open_json
from ctl_lightning.tables.rows import Reading, Rows, empty
from ctl_lightning.tables.workbook import open_workbook

SUFFIXES = (".csv", ".tsv", ".txt", *JSON_SUFFIXES, ".xlsx", ".xls", ".ods", ".parquet", ".arrow", ".feather")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_NO_TABLES = {
    "version https://git-lfs": "a Git LFS pointer, not the data. Fetch it with `git lfs pull`",
    "<!doctype html|<html": "a web page, not a table. Download the raw file",
    r"<\?xml|%pdf-": "a document, not a table. Save it as CSV, JSON Lines or xlsx",
}


def open_file(path: Path, reading: Reading) -> Rows:
    file = File(path, reading.encoding)
    with file.open() as stream:
        mark = stream.read(8)
    if mark.startswith((ZIP, _OLD_OFFICE)):
        return open_workbook(file, reading)
    if mark.startswith(ARROW_MARKS):
        return open_columnar(file, mark, reading)
    with file.text() as text:
        head = text.read(2**18).lstrip("\ufeff").lstrip()
    if not head:
        raise empty(path)
    for start, kind in _NO_TABLES.items():
        require(not re.match(start, head, re.IGNORECASE), f"{path} is {kind}.")
    if file.suffix in JSON_SUFFIXES or re.match(r'(\[\s*)?\{\s*"[^"\n]*"\s*:', head):
        rows = open_json(file, head, reading)
    elif re.match(r"__label__[^\s,;|]+ ", head) and not reading.separator:
        rows = open_fasttext(file)
    else:
        rows = open_delimited(file, reading)
    return replace(rows, notes=rows.notes + file.notes())
