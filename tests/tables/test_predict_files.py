import csv
import gzip
import json
import tracemalloc
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
from openpyxl import load_workbook
from pyarrow import parquet
from table_samples import REVIEWS, delimited, json_lines, read_pairs, save, save_parquet, save_workbook

from ctl_lightning.core.errors import UserError
from ctl_lightning.deploy import predict
from ctl_lightning.deploy.predict import predict_file
from ctl_lightning.model.answers import Decider
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model, Outputs
from ctl_lightning.model.record import Record
from ctl_lightning.model.tasks import OneLabel


def answering(labels, probabilities, uses_pairs=False, columns=None):
    """An engine and a decider whose model is a function of the texts."""

    class Scripted(Model):
        def read(self, texts, *_):
            return Outputs(texts, np.zeros(0), np.zeros(0))

        def probabilities(self, outputs):
            return np.array(probabilities(outputs.texts.texts, outputs.texts.pairs))

    member = SimpleNamespace(
        max_length=9, batch_independent=False, tokenizer=SimpleNamespace(erases_wholly=lambda texts: [])
    )
    model = Scripted((member,), OneLabel(labels), Record(uses_pairs=uses_pairs, columns=columns or {}), {})
    return Engine(model), Decider(model)


def by_length(texts, pairs):
    lengths = (
        map(len, texts)
        if pairs is None
        else (len(a) + 100 * len(b) for a, b in zip(texts, pairs, strict=True))
    )
    return [(1 - 3 / (length + 3), 3 / (length + 3)) for length in lengths]


def label(source, output, columns=None, uses_pairs=False, **options):
    predictor = answering(["long", "short"], by_length, uses_pairs, columns or {})
    predict_file(source, output, lambda: predictor, **options)
    return read_back(output)


def read_back(path):
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        if ".json" in path.name:
            return json.load(file) if path.suffix == ".json" else list(map(json.loads, file))
        rows = csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ",")
        return [{name: cell or None for name, cell in row.items()} for row in rows]


ROWS = [("id", "text"), ("007", 'é, "b"\nc'), ("NA", None), ("3", "a"), ("4", "a")]
RECORDS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
INPUTS = {
    "in.csv": lambda path: save(path, delimited(ROWS, delimiter=";"), "utf-16"),
    "in.jsonl": lambda path: save(path, json_lines(RECORDS)),
    "in.xlsx": lambda path: save_workbook(path, Sheet=ROWS),
    "in.parquet": lambda path: save_parquet(path, RECORDS),
}


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "jsonl", "json", "xlsx", "parquet"])
@pytest.mark.parametrize("name", INPUTS)
def test_every_row_and_column_is_kept_in_order(tmp_path, monkeypatch, name, extension):
    monkeypatch.setattr(predict, "_CHUNK_ROWS", 3)
    rows = label(INPUTS[name](tmp_path / name), tmp_path / f"out.{extension}")
    assert [{key: row[key] or None for key in ROWS[0]} for row in rows] == RECORDS
    assert [row["prediction"] for row in rows] == ["long", None, "short", "short"]
    if "json" in extension:
        assert [row["probabilities"] for row in rows[1:3]] == [None, {"long": 0.25, "short": 0.75}]
    else:
        assert list(rows[0]) == ["id", "text", "prediction", "p_long", "p_short", "familiarity", "reason"]
        assert (float(rows[0]["p_short"]), rows[1]["p_short"]) == (pytest.approx(3 / 11, abs=1e-15), None)


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "in.txt",
            'Good, and warm\n"Fresh" it was not\n\nCold, late\n\n',
            ["Good, and warm", '"Fresh" it was not', None, "Cold, late"],
        ),
        ("in.txt", "Great\nFine, I guess", ["Great", "Fine, I guess"]),
        ("in.csv", 'text\n"Good, and warm"\ntext\n""\n', ["Good, and warm", "text", None]),
        ("in.csv", "Review\nGood, and warm\nCold, late\n", ["Good, and warm", "Cold, late"]),
        ("in.csv", "text,note\nGood,\n,\n\nBad,\n,\n", ["Good", None, "Bad"]),
        ("in.json", '["Good", null]', ["Good", None]),
    ],
)
def test_files_of_bare_texts(tmp_path, name, content, texts):
    rows = label(save(tmp_path / name, content), tmp_path / "out.csv")
    assert [next(iter(row.values())) for row in rows] == texts


def test_values_keep_their_types(tmp_path):
    nested = {"text": "half \ud83d", "tags": [1, {"a": None}], "n": 2**70}
    rows = label(save(tmp_path / "in.jsonl", json_lines([nested, {"text": "b"}])), tmp_path / "out.jsonl")
    assert [list(row.items())[:-4] for row in rows] == [list(nested.items()), [("text", "b")]]
    typed = {"text": "a", "when": datetime(2024, 5, 1, 12), "tags": [1, 2], "n": 3}
    rows = label(save_parquet(tmp_path / "in.parquet", [typed]), tmp_path / "out.parquet")
    assert list(rows[0].items())[:4] == list(typed.items())


def test_a_column_of_mixed_types_loses_nothing_in_parquet(tmp_path):
    source = save(tmp_path / "in.jsonl", json_lines({"text": "a", "id": value} for value in (1, "x", [2])))
    assert [row["id"] for row in label(source, tmp_path / "out.parquet")] == ["1", "x", "[2]"]


def test_formulas_stay_text(tmp_path):
    texts = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1"]
    source = save(tmp_path / "in.csv", [("text", "=A1"), *((text, "-1.5") for text in texts)])
    rows = label(source, tmp_path / "out.csv")
    assert [(row["text"], row["'=A1"]) for row in rows] == [(f"'{text}", "-1.5") for text in texts]
    assert [row["text"] for row in label(source, tmp_path / "out.xlsx")] == texts
    assert {cell.data_type for row in load_workbook(tmp_path / "out.xlsx").active["A:B"] for cell in row} == {
        "s"
    }


def test_columns_that_clash_with_ours_are_kept_under_new_names(tmp_path):
    source = save(
        tmp_path / "in.csv", [("text", "prediction", "input_prediction", "p_long"), ("a", "x", "y", "z")]
    )
    assert label(source, tmp_path / "out.csv") == [
        {"text": "a", "input_input_prediction": "x", "input_prediction": "y", "input_p_long": "z"}
        | {"prediction": "short", "p_long": "0.25", "p_short": "0.75", "familiarity": None, "reason": None}
    ]


def test_blank_and_repeated_titles_stay_as_they_were(tmp_path):
    label(save(tmp_path / "in.csv", ",text,n,n\n0,a,1,2\n"), tmp_path / "out.csv")
    assert (
        tmp_path / "out.csv"
    ).read_text() == ",text,n,n,prediction,p_long,p_short,familiarity,reason\n0,a,1,2,short,0.25,0.75,,\n"


def test_the_training_columns_are_the_first_guess(tmp_path):
    source = save(tmp_path / "in.csv", [("text", "Avis"), ("A longer text", "a")])
    assert label(source, tmp_path / "a.csv", {"text": "avis"})[0]["prediction"] == "short"
    assert label(source, tmp_path / "b.csv", {"text": "avis"}, text_column=0)[0]["prediction"] == "long"
    alone = save(tmp_path / "in.txt", "Mon avis\nBon\n")
    assert [row["Mon avis"] for row in label(alone, tmp_path / "c.csv", {"text": "Mon avis"})] == ["Bon"]


def test_a_position_from_training_is_not_trusted_blindly(tmp_path):
    source = save(tmp_path / "in.csv", [(text, index) for index, (text, _) in enumerate(REVIEWS)])
    assert {row["prediction"] for row in label(source, tmp_path / "out.csv", {"text": "1"})} == {"long"}


def test_pairs(tmp_path):
    source = save(tmp_path / "in.csv", [("hypothesis", "premise"), ("bb", "a")])
    rows = label(source, tmp_path / "out.csv", {"text": "text", "pair": "text_pair"}, uses_pairs=True)
    assert float(rows[0]["p_short"]) == 3 / 204
    with pytest.raises(UserError, match="trained on pairs"):
        label(save(tmp_path / "one.csv", ROWS), tmp_path / "a.csv", uses_pairs=True)
    with pytest.raises(UserError, match="trained on single texts"):
        label(source, tmp_path / "b.csv", pair_column="hypothesis")


@pytest.mark.parametrize(
    ("content", "output", "options", "message"),
    [
        (ROWS, "in.csv", {}, "exists already"),
        (ROWS, "old.csv", {}, "exists already"),
        (ROWS, "out.xls", {}, "Did you mean .xlsx"),
        (ROWS, "old.csv/out.csv", {}, "is a file, not a folder"),
        (ROWS, ".", {}, "is a folder"),
        (ROWS, "out.csv", {"text_column": "body"}, "no column 'body'"),
        ([("id", "n"), (1, 2)], "out.csv", {}, "no column that holds text"),
        ([*ROWS, *[("5", "a")] * 3000, ("6", "a", "b")], "out.csv", {}, "has 3 cells"),
        ([*ROWS, ("5", "a" * 40_000)], "out.xlsx", {}, "that xlsx holds"),
    ],
)
def test_mistakes_are_refused_before_the_model_loads(tmp_path, content, output, options, message):
    save(tmp_path / "old.csv", "old")
    with pytest.raises(UserError, match=message):
        predict_file(save(tmp_path / "in.csv", content), tmp_path / output, pytest.fail, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "old.csv"]


def test_the_input_may_be_overwritten_when_asked(tmp_path):
    source = save(tmp_path / "in.csv", ROWS)
    assert [row["id"] for row in label(source, source, overwrite=True)] == ["007", "NA", "3", "4"]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("in.xlsx", lambda path: save_workbook(path, Data=ROWS, Notes=[("=1+1",)])),
        ("in.csv", lambda path: save(path, [("Our texts",), (), *ROWS])),
        ("in.json", lambda path: save(path, json.dumps({"version": 2, "data": RECORDS}))),
    ],
)
def test_an_input_that_holds_more_than_rows_is_not_overwritten(tmp_path, name, write):
    before = write(tmp_path / name).read_bytes()
    with pytest.raises(UserError, match="would lose all but its rows"):
        label(tmp_path / name, tmp_path / name, overwrite=True)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("labels", [["-neg", "+pos"], ["=cmd|x", "@SUM(A1)"]])
def test_predictions_read_back_as_they_were(tmp_path, labels):
    source = save(tmp_path / "in.csv", [("text",), ("@anna it was late",), ("a",)])
    predict_file(source, tmp_path / "out.csv", lambda: answering(labels, by_length))
    rows = read_pairs(tmp_path / "out.csv", label_column="prediction")
    assert rows == [("@anna it was late", labels[0]), ("a", labels[1])]
    guard = "" if "-neg" in labels else "'"
    assert [row["prediction"] for row in read_back(tmp_path / "out.csv")] == [guard + name for name in labels]


def test_a_nested_text_is_labelled_and_the_record_kept(tmp_path):
    stored = {"id": 1, "post": {"said": "a", "seen": 3}}
    rows = label(
        save(tmp_path / "in.jsonl", json_lines([stored])), tmp_path / "out.jsonl", {"text": "post.said"}
    )
    assert rows == [
        stored
        | {
            "prediction": "short",
            "probabilities": {"long": 0.25, "short": 0.75},
            "familiarity": None,
            "reason": None,
        }
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_an_interruption_leaves_the_old_output(tmp_path, name):
    def interrupted(texts, pairs):
        raise KeyboardInterrupt

    source, output = save(tmp_path / "in.csv", ROWS), save(tmp_path / name, "old")
    with pytest.raises(KeyboardInterrupt):
        predict_file(source, output, lambda: answering(["a", "b"], interrupted), overwrite=True)
    assert (output.read_text(), set(tmp_path.iterdir())) == ("old", {source, output})


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl", "in.json"])
@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(predict, "_CHUNK_CHARACTERS", 100_000)
    rows = [{"text": f"{index} " + "word " * 4000} for index in range(1000)]
    content = {".csv": delimited([("text",), *(row.values() for row in rows)]), ".jsonl": json_lines(rows)}
    source = save(tmp_path / name, content.get(name[2:], json.dumps(rows)))
    tracemalloc.start()
    try:
        count = predict_file(source, tmp_path / "out.json", lambda: answering(["a", "b"], by_length))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count.total() == 1000
    assert peak < source.stat().st_size / 3
