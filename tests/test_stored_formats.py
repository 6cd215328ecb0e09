"""What each release stored opens in this one, and gives the answers that it gave then."""

import csv
import shutil

import numpy as np
import onnxruntime
import pytest
from pytest import approx
from support import REPOSITORY, read_json
from transformers import AutoTokenizer, pipeline

from ctl_lightning import Classifier
from ctl_lightning.runs.load import load_model
from ctl_lightning.shortcuts.lists import read_shortcuts

RELEASES = sorted(path.parent for path in (REPOSITORY / "tests" / "fixtures").glob("*/answers.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def assert_answers(stored, name, predict, atol=1e-5):
    answers = read_json(stored / "answers.json")
    np.testing.assert_allclose(predict(answers["texts"]), answers[name], atol=atol)


def test_the_first_release_is_among_them():
    assert "format-1" in [path.name for path in RELEASES]


def test_a_list_of_format_2_keeps_its_meaning():
    listed = read_shortcuts(REPOSITORY / "tests" / "fixtures" / "format-2" / "shortcuts.txt")
    assert listed == ["pizza", "<length>", "<hidden group>"]


def test_a_deconfound_run_trains_on_with_the_erasing_that_it_stored(command, stored):
    before = load_model(stored / "run").tokenizer.state()
    assert "Epoch 3" in command("fit", "--ckpt_path", stored / "run", "--trainer.max_epochs", 3).err
    assert load_model(stored / "run" / "last.ckpt").tokenizer.state() == before


def test_a_run_predicts_and_scores_as_it_did(command, stored):
    assert_answers(stored, "run", Classifier.load(stored / "run").predict_proba)
    before = read_json(stored / "run" / "results.json")
    command("test", "--ckpt_path", stored / "run")
    after = read_json(stored / "run" / "results.json")
    assert after["data_fingerprint"] == before["data_fingerprint"]
    for name, scores in before["splits"].items():
        assert after["splits"][name]["loss"] == approx(scores["loss"], abs=1e-5)


def test_an_interrupted_run_finishes_as_it_would_have(command, stored):
    command("fit", "--ckpt_path", stored / "interrupted")
    resumed = Classifier.load(stored / "interrupted" / "last.ckpt")
    assert_answers(stored, "resumed", resumed.predict_proba, atol=1e-3)


def test_an_export_answers_as_its_run(stored):
    folder = stored / "export"
    tokenizer, session = (
        AutoTokenizer.from_pretrained(folder),
        onnxruntime.InferenceSession(folder / "model.onnx"),
    )
    settings = {"padding": True, "truncation": True, "return_tensors": "np"}
    assert_answers(stored, "run", lambda texts: session.run(None, dict(tokenizer(texts, **settings)))[0])
    classify = pipeline("text-classification", str(folder), truncation=True, top_k=None)

    def by_pipeline(texts):
        return [[e["score"] for e in sorted(answer, key=lambda e: e["label"])] for answer in classify(texts)]

    assert_answers(stored, "run", by_pipeline)


def test_a_benchmark_keeps_its_cells_and_its_summary(command, stored):
    def summary():
        with (stored / "benchmark" / "summary.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    before = summary()
    (stored / "benchmark" / "summary.csv").unlink()
    # The suite's backbone does not exist, so any cell that ran again would fail.
    command("benchmark", "--config", stored / "suite.yaml", "--output", stored / "benchmark")
    assert [{key: row[key] for key in before[0]} for row in summary()] == before
