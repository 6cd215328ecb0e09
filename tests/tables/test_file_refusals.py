import gzip
import json
import random
import zipfile

import pytest
from table_samples import (
    HEADER,
    REVIEWS,
    delimited,
    json_lines,
    read_pairs,
    records,
    save,
    save_parquet,
    save_workbook,
)

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import limits, read, read_examples

PLAIN = delimited([HEADER, *REVIEWS])
LINES = json_lines(records())
REFUSED = {
    "empty.csv": ("", "is empty"),
    "blank.csv": ("\ufeff\n \n", "is empty"),
    "header.csv": ("text,label\n", "is empty"),
    "empty.json": ("[]", "is empty"),
    "noise.csv": (random.Random(0).randbytes(4000), "binary"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "damaged or cut workbook"),
    "page.csv": ("<!DOCTYPE html>\n<html>", "web page"),
    "pointer.parquet": ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "cut.csv.gz": (gzip.compress(PLAIN.encode())[:-30], "damaged or cut archive"),
    "cut_in_quote.csv": (PLAIN + '"Good, and', "line 32: a quote opens and is never closed"),
    "cut_in_row.csv": (PLAIN + "Good and", "looks cut short"),
    "cut_in_letter.csv": ("label,text\na,é\nb,é".encode()[:-1], "line 3 is cut short, or is not utf-8"),
    "cut_utf16.csv": (PLAIN.encode("utf-16")[:-1], "cut short"),
    "cut.jsonl": (LINES[:-20], "line 30.*cut short"),
    "cut.json": (json.dumps(records())[:-1], "cut short"),
    "unquoted.csv": (PLAIN + "Good, and warm,pos\n", "line 32 has 3 cells"),
    "comment.jsonl": (LINES + "// the end\n", "line 31 is not valid JSON"),
    "number.jsonl": (LINES + "3\n", "line 31 is not a record"),
    "several.jsonl": (
        LINES + '{"text": "x", "label": [[0, 1], "b"]}',
        "line 31: 'label' holds several values",
    ),
    "two_lists.json": (json.dumps({"train": records(), "test": records()}), "more than one list"),
    "deep.jsonl": ('{"text": "x", "label": 1, "z": ' + "[" * 101 + "]" * 101 + "}", "nested more than 100"),
    "deeper.json": ("[" * 100_000, "nested more than 100"),
    "wide.csv": ("text,label" + ",x" * 10_000 + "\n", "more than 10,000 columns"),
    "wide.jsonl": (json.dumps(dict.fromkeys(range(10_001))), "more than 10,000 columns"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_the_message_names_the_file_and_the_cause(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_examples(save(tmp_path / name, content))


def test_cut_workbook_and_parquet(tmp_path):
    for path in (
        save_workbook(tmp_path / "a.xlsx", Sheet=REVIEWS),
        save_parquet(tmp_path / "a.parquet", records()),
    ):
        with pytest.raises(UserError, match="damaged or cut"):
            read_examples(save(path, path.read_bytes()[:-200]))


def test_an_archive_of_several_tables(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", PLAIN)
        archive.writestr("more.csv", PLAIN)
    with pytest.raises(UserError, match=r"data\.csv, more\.csv.*Unpack it"):
        read_examples(tmp_path / "data.zip")


@pytest.mark.slow
def test_a_very_long_text_is_read_and_a_longer_one_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.CELL, "most", 1_500_000)
    longest = "x" * limits.CELL.most
    assert read_pairs(save(tmp_path / "data.csv", f"{PLAIN}{longest},pos\n"))[-1] == (longest, "pos")
    for name, content in (
        ("a.csv", f"{PLAIN}x{longest},pos\n"),
        ("a.jsonl", json_lines(records([("x" + longest, "a")]))),
    ):
        with pytest.raises(UserError, match="more than 1,500,000 characters"):
            read_examples(save(tmp_path / name, content))


@pytest.mark.parametrize(("name", "start"), [("data.csv", PLAIN), ("data.jsonl", LINES + '{"text": "')])
def test_an_endless_row(tmp_path, monkeypatch, name, start):
    monkeypatch.setattr(limits.LINE, "most", 100_000)
    with pytest.raises(UserError, match="a row has more than 100,000"):
        read_examples(save(tmp_path / name, start + "x" * 1_000_000))


def test_files_that_unpack_to_too_much(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.UNPACKED, "most", 1)
    rows = [HEADER, *[("x" * 30_000, "pos")] * 100]
    for path in (
        save(tmp_path / "data.csv.gz", gzip.compress(delimited(rows).encode())),
        save_workbook(tmp_path / "data.xlsx", Sheet=rows),
        save_parquet(tmp_path / "data.parquet", records(rows)),
    ):
        with pytest.raises(UserError, match="unpacks to more than 1 MB"):
            read_examples(path)
    assert len(read_pairs(save(tmp_path / "data.csv", rows))) == 100


def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.EXAMPLES, "most", 29)
    with pytest.raises(UserError, match="more than 29 rows"):
        read_examples(save(tmp_path / "data.csv", PLAIN))


def test_too_many_rows_are_refused_before_any_is_made_an_example(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.EXAMPLES, "most", 20)
    monkeypatch.delattr(read.Collector, "read")
    for path in (
        save(tmp_path / "data.csv", PLAIN),
        save(tmp_path / "data.jsonl", LINES),
        save(tmp_path / "data.json", json.dumps(records())),
        save_parquet(tmp_path / "data.parquet", records()),
    ):
        with pytest.raises(UserError, match="more than 20 rows"):
            read_examples(path)


def test_line_breaks_in_texts_do_not_count_as_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.EXAMPLES, "most", 30)
    rows = [(text.replace(" ", "\n"), label) for text, label in REVIEWS]
    assert read_pairs(save(tmp_path / "data.csv", [HEADER, *rows])) == rows
