"""Tables for the tests to read, written with nothing but the standard library."""

import csv
import io
import json

from ctl_lightning.tables import read_examples

DISHES = ("soup", "steak", "salad", "pizza", "curry", "bread", "coffee", "cake", "pasta", "fish")
REVIEWS = [
    (f"The {dish} was {opinion}", label)
    for dish in DISHES
    for opinion, label in (
        ("a delight, and warm.", "pos"),
        ('a "joke"; never again.', "neg"),
        ("just what we'd hoped for!", "pos"),
    )
]
HEADER = ("text", "label")


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def records(rows=REVIEWS):
    return [{"text": text, "label": label} for text, label in rows]


def save(path, content, encoding="utf-8"):
    """`content` is bytes, text, or rows to write as CSV."""
    if not isinstance(content, str | bytes):
        content = delimited(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def save_workbook(path, **sheets):
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def save_parquet(path, rows):
    import pyarrow
    from pyarrow import parquet

    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    return path


def pairs(table):
    return [(example.text, example.label) for example in table.examples]


def read_pairs(path, **columns):
    return pairs(read_examples(path, **columns))
