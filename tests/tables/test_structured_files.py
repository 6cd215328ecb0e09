import gzip
import json

import pytest
from table_samples import (
    HEADER,
    REVIEWS,
    json_lines,
    pairs,
    read_pairs,
    records,
    save,
    save_parquet,
    save_workbook,
)

from ctl_lightning.core.tables import read_examples

TEXTS, LABELS = map(list, zip(*REVIEWS, strict=True))
DOCUMENTS = {
    "records": records(),
    "wrapped": {"version": 1, "schema": {"fields": [{"name": "text"}]}, "data": records(), "end": True},
    "lists": {"text": TEXTS, "label": LABELS},
    "by column": {"text": dict(enumerate(TEXTS)), "label": dict(enumerate(LABELS))},
    "by index": dict(enumerate(records())),
    "split": {"columns": HEADER, "index": list(range(30)), "data": REVIEWS},
    "values": REVIEWS,
}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json_shapes(tmp_path, shape, indent):
    assert read_pairs(save(tmp_path / "data.json", json.dumps(DOCUMENTS[shape], indent=indent))) == REVIEWS


@pytest.mark.parametrize("name", ["data.jsonl", "data.json", "data.txt", "DATA.JSONL.GZ"])
@pytest.mark.parametrize(
    "content", [json_lines(records()).replace("\n", "\r\n\r\n"), json.dumps(records())], ids=["lines", "list"]
)
def test_json_is_known_under_any_name(tmp_path, name, content):
    stored = gzip.compress(content.encode()) if name.endswith("GZ") else "\ufeff" + content
    assert read_pairs(save(tmp_path / name, stored)) == REVIEWS


def test_json_values_survive_the_edges_of_the_buffer(tmp_path):
    rows = [("é" * (index * 37 % 900) + ' "x"', str(index % 3)) for index in range(600)] + [
        ("y" * 300_000, "1")
    ]
    stored = [{"text": text.strip(), "label": int(label), "weight": 1.25e-7} for text, label in rows]
    assert read_pairs(save(tmp_path / "data.json", json.dumps(stored))) == [(a.strip(), b) for a, b in rows]


def test_json_labels_and_missing_values(tmp_path):
    stored = [
        {"text": "half an emoji \ud83d", "label": True},
        {"label": False, "text": 12},
        {"text": "listed", "label": [True]},
        {"text": None, "label": True},
        {"text": "from pandas", "label": float("nan")},
        {"text": "no key"},
    ]
    table = read_examples(save(tmp_path / "data.jsonl", json_lines(stored)))
    assert pairs(table) == [("half an emoji ?", "true"), ("12", "false"), ("listed", "true")]
    assert table.skipped == 3


def test_a_workbook_as_people_keep_it(tmp_path):
    rows = [(None, text, float(label == "pos")) for text, label in REVIEWS]
    sheet = [
        (None, "Reviews of May"),
        (),
        (None, "Review", "Liked"),
        *rows[:9],
        (),
        (*rows[9], None, "check"),
        *rows[10:],
    ]
    path = save_workbook(tmp_path / "data.xlsx", Notes=[(f"Note {n}",) for n in range(50)], May=sheet)
    table = read_examples(path.rename(tmp_path / "renamed.csv"))
    assert pairs(table) == [(text, str(int(label == "pos"))) for text, label in REVIEWS]
    assert table.form.sheet == "May"
    assert "not 'Notes'" in table.warnings[0]


def test_workbook_texts_that_were_stored_as_something_else(tmp_path):
    rows = [HEADER, ("=) lovely", "007"), ("one_x000D_\ntwo", "007"), (42, "NA")]
    expected = [("=) lovely", "007"), ("one\r\ntwo", "007"), ("42", "NA")]
    assert read_pairs(save_workbook(tmp_path / "data.xlsx", Sheet=rows)) == expected


def test_the_sheet_named_for_a_split_is_preferred(tmp_path):
    path = save_workbook(tmp_path / "data.xlsx", test=[HEADER, *REVIEWS[:20]], train=[HEADER, *REVIEWS[20:]])
    assert (read_pairs(path), read_pairs(path, split="test")) == (REVIEWS[20:], REVIEWS[:20])


def test_parquet_and_arrow(tmp_path):
    import pyarrow
    from pyarrow import feather

    feather.write_feather(pyarrow.Table.from_pylist(records()), tmp_path / "data.arrow")
    assert read_pairs(tmp_path / "data.arrow") == REVIEWS
    assert read_pairs(save_parquet(tmp_path / "data.parquet", records())) == REVIEWS
