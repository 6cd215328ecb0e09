"""Several labels for a text, from the file to the export."""

import csv
import json
import pickle
import random
import re

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer
from support import BUILT_IN, python, read_json, read_jsonl, table_fit, write_jsonl
from transformers import AutoTokenizer, pipeline

from ctl_lightning import Classifier, Example, UserError
from ctl_lightning.core.examples import LabelSet, label_counts
from ctl_lightning.core.splitting import hold_out
from ctl_lightning.tables import read_examples

WORDS = {"good": "great", "old": "stale", "raw": "sushi"}
ABLE = ["SFT0", "SFT", "SWA", "WISE", "Deconfound"]


def tagged(size, seed=0):
    rng, rows = random.Random(seed), {}
    while len(rows) < size:
        names = [name for name in WORDS if rng.random() < 0.4]
        words = [
            *rng.choices(["pizza", "was", "the", "very", "our"], k=5),
            *(WORDS[name] for name in names * 2),
        ]
        rows[" ".join(rng.sample(words, len(words)))] = names
    return list(rows), list(rows.values())


def names_read(path, **options):
    return [list(example.label.names) for example in read_examples(path, **options).examples]


@pytest.mark.parametrize(
    ("spell", "separator"),
    [
        (json.dumps, None),
        (str, None),
        (lambda names: str(np.array(names)), None),
        ("|".join, "|"),
        (" , ".join, ","),
    ],
)
def test_every_spelling_in_a_csv_file_reads_alike(tmp_path, spell, separator):
    texts, labels = tagged(40)
    pd.DataFrame({"text": texts, "tags": list(map(spell, labels))}).to_csv(tmp_path / "a.csv", index=False)
    assert names_read(tmp_path / "a.csv", label_separator=separator) == labels


def test_lists_in_json_and_parquet_and_lists_of_0_and_1(command, tmp_path):
    texts, labels = tagged(40)
    frame = pd.DataFrame({"body": texts, "tags": labels})
    frame.to_parquet(tmp_path / "a.parquet")
    assert names_read(tmp_path / "a.parquet") == labels
    path = write_jsonl(tmp_path / "a.jsonl", [*texts, "not labelled yet"], [*labels, None])
    summary = json.loads(command("inspect", path).out)
    assert summary["labels"] == {name: sum(name in own for own in labels) for name in WORDS}
    assert (summary["skipped"], [row["label"] for row in summary["examples"]]) == (1, labels[:5])
    hot = write_jsonl(tmp_path / "hot.jsonl", texts, MultiLabelBinarizer().fit_transform(labels).tolist())
    assert names_read(hot) == [[str(list(WORDS).index(name)) for name in own] for own in labels]


def test_a_label_of_one_row_is_named_as_a_likely_slip(tmp_path):
    texts, labels = tagged(30)
    path = write_jsonl(tmp_path / "a.jsonl", texts, [["good", "odl"], *labels[1:]])
    assert "Only one row has the label 'odl'." in read_examples(path).warnings


def test_spellings_are_merged_within_a_list(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", list("wxyz"), [["a", "A "], ["b", "a"], "b", [1.0, "a"]])
    assert names_read(path) == [["a"], ["a", "b"], ["b"], ["1", "a"]]
    assert pickle.loads(pickle.dumps(read_examples(path).examples))[1].label.names == ("a", "b")


@pytest.mark.parametrize("seed", range(20))
def test_no_label_is_held_out_wholly(seed):
    rng = random.Random(seed)
    examples = [
        Example(str(n), LabelSet(map(str, rng.sample(range(30), rng.randrange(4))))) for n in range(40)
    ]
    kept, held = hold_out(examples, 0.3, seed)
    assert held and sorted(kept + held) == sorted(examples)
    assert label_counts(kept).keys() == label_counts(examples).keys()


@pytest.mark.slow
@pytest.mark.parametrize("method", ABLE)
def test_test_and_predict_agree_with_scikit_learn(command, sentence_encoder, method, tmp_path):
    train, run = write_jsonl(tmp_path / "train.jsonl", *tagged(400)), tmp_path / "run"
    texts, labels = tagged(80, seed=1)
    new = write_jsonl(tmp_path / "new.jsonl", texts, labels)
    command(*table_fit(method, sentence_encoder, train, 4), "--data.test", new, "--output", run)
    assert "micro-F1" in command("test", "--ckpt_path", run).out
    for name in ("out.jsonl", "out.csv"):
        command("predict", "--ckpt_path", run, "--input", new, "--output", tmp_path / name)
    rows, scores = read_jsonl(tmp_path / "out.jsonl"), read_json(run / "results.json")["splits"]["test"]
    predicted, matrix = (
        [row["prediction"] for row in rows],
        MultiLabelBinarizer(classes=list(WORDS)).fit_transform,
    )
    assert scores["f1"] == approx(f1_score(matrix(labels), matrix(predicted), average="macro"))
    assert scores["micro_f1"] == approx(f1_score(matrix(labels), matrix(predicted), average="micro"))
    assert scores["f1"] > 0.85
    for row in rows:
        assert row["prediction"] == [
            n for n, p in row["probabilities"].items() if p >= scores["classes"][n]["threshold"]
        ]
    with (tmp_path / "out.csv").open() as file:
        assert [json.loads(row["prediction"]) for row in csv.DictReader(file)] == predicted


@pytest.mark.parametrize("method", [name for name in BUILT_IN if name not in ABLE])
def test_the_other_methods_refuse_in_one_sentence(backbone, method):
    with pytest.raises(UserError, match=rf"^{method} takes one label a text[^.]*Deconfound\.$"):
        Classifier(method, backbone).fit(*tagged(30))


def test_a_model_of_one_label_is_not_scored_on_several(refusal, trained, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", ["good", "bad"], [[0], [0, 1]])
    assert "one label" in refusal(
        "test", "--ckpt_path", trained("SFT"), "--data", "TextTable", "--data.test", path
    )


@pytest.mark.slow
def test_the_classifier_follows_scikit_learn(sentence_encoder, tmp_path):
    (texts, labels), (new, truth) = tagged(90), tagged(40, seed=1)
    matrix, model = (
        MultiLabelBinarizer().fit_transform(labels),
        Classifier("SFT", backbone=sentence_encoder, max_epochs=2),
    )
    expected = model.fit(texts, labels).predict(new)
    assert model.classes_.tolist() == list(WORDS)
    assert (
        model.score(new, truth)
        == (expected == MultiLabelBinarizer().fit_transform(truth)).all(1).mean()
        > 0.5
    )
    for y in (
        matrix,
        sparse.csr_matrix(matrix),
        matrix.astype(bool).tolist(),
        pd.DataFrame(matrix, columns=list(WORDS)),
    ):
        np.testing.assert_array_equal(model.fit(texts, y).predict(new), expected)
    model.fit(texts, np.column_stack([np.zeros(90), matrix])).save(tmp_path)
    loaded = Classifier.load(tmp_path)
    assert loaded.classes_.tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(loaded.predict(new), np.column_stack([np.zeros(40), expected]))
    assert loaded.predict([]).shape == loaded.predict_proba([]).shape == (0, 4)
    assert cross_val_score(model, texts, matrix, cv=2, scoring="f1_micro", error_score="raise").min() > 0.7


@pytest.mark.slow
def test_the_export_gives_each_labels_probability_and_threshold(command, sentence_encoder, tmp_path):
    model, folder = (
        Classifier("SFT", backbone=sentence_encoder, max_epochs=2).fit(*tagged(400)),
        tmp_path / "export",
    )
    model.save(tmp_path / "run")
    command("export", "--ckpt_path", tmp_path / "run", "--output", folder)
    texts = tagged(9, seed=1)[0]
    expected = model.predict_proba(texts)
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, truncation=True, return_tensors="np")
    assert onnxruntime.InferenceSession(folder / "model.onnx").run(None, dict(inputs))[0] == approx(
        expected, abs=1e-5
    )
    for dtype, gap in (("float32", 1e-4), ("float16", 0.05)):
        answers = pipeline("text-classification", str(folder), dtype=dtype)(
            texts, truncation=True, top_k=None
        )
        by_label = [[e["score"] for e in sorted(answer, key=lambda e: e["label"])] for answer in answers]
        assert np.array(by_label) == approx(expected, abs=gap)
    recipe = re.search(r"(?s)```python\n(.*?)```", (folder / "README.md").read_text())[1]
    printed = python("-c", recipe.replace("a text", texts[0]), cwd=folder).out
    assert printed == f"{model.classes_[model.predict(texts)[0] > 0].tolist()}\n"
