"""A 0 or 1 for each label: in one cell, in a column each, or in Python."""

import json

import numpy as np
import pandas as pd
import pytest
from table_samples import REVIEWS, json_lines, read_pairs, save, save_workbook

from ctl_lightning.cli import main
from ctl_lightning.core.errors import UserError
from ctl_lightning.datamodules import TextTable
from ctl_lightning.tables import read_examples
from ctl_lightning.tables.arrays import as_labels, as_matrix, check_label_is_no_text

TEXTS = [text for text, _ in REVIEWS]
VECTORS = [[1, 0, 0], [0, 1, 1], [0, 0, 0], [1, 0, 1], [1, 0, 0]] * 6
POSITIONS = [("0",), ("1", "2"), (), ("0", "2"), ("0",)] * 6
NAMES = [("cold",), ("dear", "spam"), (), ("cold", "spam"), ("cold",)] * 6


def names(examples):
    return [example.label.names for example in examples]


@pytest.mark.parametrize(
    "spell",
    [
        tuple,
        np.array,
        lambda row: np.array(row, dtype=float),
        lambda row: np.array(row, dtype=bool),
        lambda row: list(np.array(row)),
        lambda row: json.dumps(list(map(bool, row))),
    ],
)
def test_vectors_as_python_and_numpy_print_them(tmp_path, spell):
    rows = [("text", "labels"), *zip(TEXTS, (str(spell(row)) for row in VECTORS), strict=True)]
    assert names(read_examples(save(tmp_path / "a.csv", rows)).examples) == POSITIONS


@pytest.mark.parametrize("spell", [tuple, list])
def test_names_in_brackets_are_a_list_even_of_one(tmp_path, spell):
    rows = [("text", "labels"), *((text, str(spell([label]))) for text, label in REVIEWS)]
    assert read_pairs(save(tmp_path / "a.csv", rows)) == REVIEWS


def test_lists_of_the_labels_own_numbers_are_no_vectors(tmp_path):
    for lists in ([[0, 3], [1, 2]], [[0, 1], 1, 0]):
        stored = [{"text": text, "label": own} for text, own in zip(TEXTS, lists, strict=False)]
        found = names(read_examples(save(tmp_path / "a.jsonl", json_lines(stored))).examples)
        assert found == [tuple(map(str, np.atleast_1d(own))) for own in lists]


@pytest.mark.parametrize(
    ("vector", "shown"),
    [([0, -1, 1], "'-1'"), ([0, None, 1], "'null'"), ([0, 0.5, 1], "'0.5'"), ([0, 1], "''")],
)
def test_a_label_that_was_not_judged_is_refused_with_its_place(tmp_path, vector, shown):
    vectors = [*VECTORS[:6], vector, *VECTORS[7:]]
    stored = [{"text": text, "labels": own} for text, own in zip(TEXTS, vectors, strict=True)]
    with pytest.raises(UserError, match=f"line 7: the label '.' has {shown}"):
        read_examples(save(tmp_path / "a.jsonl", json_lines(stored)))
    with pytest.raises(UserError, match=r"Row 6|Label 6|continuous"):
        as_labels(vectors, 30)


def by_column(spelled=(0, 1), rows=slice(None)):
    cells = [(text, *(spelled[flag] for flag in own)) for text, own in zip(TEXTS, VECTORS, strict=True)]
    return [("comment", "cold", "dear", "spam"), *cells[rows]]


@pytest.mark.parametrize("spelled", [(0, 1), (0.0, 1.0), (False, True), ("No", "Yes"), ("", "x"), ("", 1)])
@pytest.mark.parametrize("columns", ["[cold, Dear,'spam']", ["cold", "dear", "spam"], "[1, 2, 3]"])
def test_a_column_for_each_label(tmp_path, spelled, columns):
    table = read_examples(save(tmp_path / "a.csv", by_column(spelled)), label_column=columns)
    assert (names(table.examples), table.roles["label"]) == (NAMES, ["cold", "dear", "spam"])


@pytest.mark.parametrize("spelled", [(0, 1), ("", "x")])
def test_unasked_the_message_shows_the_list_even_if_one_name_is_familiar(tmp_path, spelled):
    with pytest.raises(UserError, match=r'--label_column "\[cold, dear, spam\]"'):
        read_examples(save(tmp_path / "a.csv", by_column(spelled)))


def test_a_column_that_is_surely_the_label_stays_it_beside_other_flags(tmp_path):
    rows = [("comment", "sentiment", "verified", "vine"), *by_column()[1:]]
    assert read_examples(save(tmp_path / "a.csv", rows)).labels == {"0": 12, "1": 18}


def test_a_row_of_blanks_is_unlabelled_and_a_single_blank_is_refused(tmp_path):
    rows = [*by_column(), ("Not yet labelled", None, None, None)]
    assert read_examples(save_workbook(tmp_path / "a.xlsx", A=rows), label_column=[1, 2, 3]).skipped == 1
    with pytest.raises(UserError, match="row 33: the label 'dear'"):
        read_examples(
            save_workbook(tmp_path / "b.xlsx", A=[*rows, ("Half", 1, None, 0)]), label_column=[1, 2, 3]
        )


def test_the_list_serves_inspect_and_every_split(tmp_path, capsys):
    train = str(save(tmp_path / "a.csv", by_column(rows=slice(20))))
    main(["inspect", train, "--label_column", "[cold, dear, spam]"])
    assert json.loads(capsys.readouterr().out)["labels"] == {"cold": 12, "dear": 4, "spam": 8}
    test = save(tmp_path / "b.csv", [row[::-1] for row in by_column(rows=slice(20, 21))])
    data = TextTable(train, test=str(test), label_column=["cold", "dear", "spam"])
    assert names(data.build_splits(0)["test"]) == [("cold",)]
    assert data.reading["label_column"] == ["cold", "dear", "spam"]
    save(test, [row[:3] for row in by_column()])
    with pytest.raises(UserError, match="only some"):
        data.build_splits(0)


@pytest.mark.parametrize("kind", [tuple, list, np.array])
def test_a_series_of_vectors_is_a_matrix(kind):
    series = pd.Series(list(map(kind, VECTORS)))
    classes, labels = as_labels(series, 30)
    assert [label.names for label in labels] == POSITIONS
    assert as_matrix(series, classes).tolist() == VECTORS


def test_a_matrix_follows_the_order_of_the_classes():
    classes = np.array(["cold", "dear", "spam"])
    assert as_matrix(pd.Series(NAMES), classes).tolist() == VECTORS
    assert as_matrix(pd.DataFrame(VECTORS, columns=classes)[classes[::-1]], classes).tolist() == VECTORS


def test_a_second_text_that_spells_the_label_is_refused():
    with pytest.raises(UserError, match="holds the labels"):
        check_label_is_no_text((TEXTS, [label for _, label in REVIEWS]), ["1", "0", "1"] * 10, is_named=True)
