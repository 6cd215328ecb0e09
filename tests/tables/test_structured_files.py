import gzip
import json
import zipfile
from pathlib import Path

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

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import read_examples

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
    assert "Left out the sheet 'Notes'" in table.warnings[0]


def test_workbook_texts_that_were_stored_as_something_else(tmp_path):
    rows = [HEADER, ("one_x000D_\ntwo", "007"), (42, "NA")]
    expected = [("one\r\ntwo", "007"), ("42", "NA")]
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


def test_a_sheet_can_be_named(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", Long=[HEADER, *REVIEWS], **{"2020": [HEADER, *REVIEWS[:6]]})
    for sheet in ("2020", 2020, 1):
        table = read_examples(path, sheet=sheet)
        assert (pairs(table), table.warnings) == (REVIEWS[:6], [])
    assert read_pairs(path, sheet="LONG") == REVIEWS
    with pytest.raises(UserError, match=r"no sheet 'May'\. Set sheet to one of Long, 2020"):
        read_examples(path, sheet="May")


def test_an_open_document_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in (HEADER, *REVIEWS)
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "data.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="A">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read_pairs(tmp_path / "data.ods") == REVIEWS


def test_an_old_excel_workbook():
    assert read_pairs(Path(__file__).with_name("reviews.xls")) == REVIEWS


def test_json_that_python_wrote_with_nan(tmp_path):
    stored = [*records(), {"text": "a\tb", "label": float("nan")}]
    assert read_pairs(save(tmp_path / "data.json", json.dumps(stored, indent=1))) == REVIEWS


def test_a_nested_text_beats_a_column_that_only_looks_like_one(tmp_path):
    stored = [
        {
            "author": f"the writer of review number {n}",
            "post": {"body": text},
            "meta": {"gold": {"label": label}},
        }
        for n, (text, label) in enumerate(REVIEWS)
    ]
    for path in (
        save(tmp_path / "a.jsonl", json_lines(stored)),
        save_parquet(tmp_path / "a.parquet", stored),
    ):
        table = read_examples(path)
        assert (pairs(table), table.roles["text"], table.roles["label"]) == (
            REVIEWS,
            "post.body",
            "meta.gold.label",
        )
        assert "not 'author'" in table.warnings[0]


def test_a_nested_rival_is_named_and_can_be_chosen(tmp_path):
    stored = [{"text": "Title", "label": "x", "gold": record} for record in records()]
    path = save(tmp_path / "data.jsonl", json_lines(stored))
    warnings = " ".join(read_examples(path).warnings)
    assert "not 'gold.text'" in warnings
    assert "not 'gold.label'" in warnings
    assert read_pairs(path, text_column="gold.text", label_column="gold.label") == REVIEWS
    with pytest.raises(UserError, match=r"Did you mean gold\.label"):
        read_examples(path, label_column="gold.lable")
