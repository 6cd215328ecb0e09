"""What each release stored opens in this one, and gives the answers that it gave then."""

import csv
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from pytest import approx
from support import REPOSITORY, read_json, small_fit, write_backbone
from transformers import AutoTokenizer, pipeline

from ctl_lightning import Classifier, Example
from ctl_lightning.methods import SFT
from ctl_lightning.runs.load import load_model
from ctl_lightning.shortcuts.counterfactuals.pair_file import read_opposites
from ctl_lightning.shortcuts.invariances.reading import read_invariances
from ctl_lightning.shortcuts.invariances.word_set import merged
from ctl_lightning.shortcuts.lists import read_shortcuts
from ctl_lightning.study.benchmark.suite import read_suite

RELEASES = sorted(path.parent for path in (REPOSITORY / "tests" / "fixtures").glob("*/suite.yaml"))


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


def test_a_runs_lists_of_format_1_keep_their_meaning():
    folder = REPOSITORY / "tests" / "fixtures" / "lists-1"
    sets = read_invariances(folder / "used-invariances.yaml")
    assert merged(["an Asian, black folks, black tea, mate"], sets) == ["a <mask>, <mask>, black tea, tea"]
    assert [own.mention_counts for own in sets] == [False, True]
    assert read_opposites(folder / "used-opposites.csv", [Example("", "0"), Example("", "1")]) == [
        ("awful", "great", "0", "1")
    ]


@pytest.mark.slow
def test_a_deconfound_run_trains_on_with_the_erasing_that_it_stored(command, stored):
    before = load_model(stored / "run").members[0].tokenizer.state()
    assert "Epoch 3" in command("fit", "--ckpt_path", stored / "run", "--trainer.max_epochs", 3).err
    assert load_model(stored / "run" / "last.ckpt").members[0].tokenizer.state() == before


def test_a_run_predicts_and_scores_as_it_did(command, stored):
    assert_answers(stored, "run", Classifier.load(stored / "run").predict_proba)
    before = read_json(stored / "run" / "results.json")
    command("test", "--ckpt_path", stored / "run")
    after = read_json(stored / "run" / "results.json")
    assert after["data_fingerprint"] == before["data_fingerprint"]
    for name, scores in before["splits"].items():
        assert after["splits"][name]["loss"] == approx(scores["loss"], abs=1e-5)


@pytest.mark.slow
def test_an_interrupted_run_finishes_as_it_would_have(command, stored):
    command("fit", "--ckpt_path", stored / "interrupted")
    resumed = Classifier.load(stored / "interrupted" / "last.ckpt")
    assert_answers(stored, "resumed", resumed.predict_proba, atol=1e-3)


@pytest.mark.slow
def test_the_command_that_began_a_run_still_resumes_it(command, stored):
    command(*small_fit("CTL", "fixtures/tiny-bert"), "--output", stored / "interrupted", "--resume")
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


@pytest.mark.slow
def test_a_benchmark_keeps_its_cells_and_its_summary(command, stored):
    def summary():
        with (stored / "benchmark" / "summary.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    before = summary()
    (stored / "benchmark" / "summary.csv").unlink()
    # The suite's backbone does not exist, so any cell that ran again would fail.
    command("benchmark", "--config", stored / "suite.yaml", "--output", stored / "benchmark")
    assert [{key: row[key] for key in before[0]} for row in summary()] == before


@pytest.mark.parametrize("name", ["classifier", "plugin", "SWA", "JTT"])
def test_a_model_keeps_its_answers(stored, name, monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "examples" / "plugin")
    model = Classifier.load(stored / "models" / name)
    assert_answers(stored / "models", name, model.predict_proba)
    assert model.classes_.tolist() == ([0, 1] if name == "classifier" else ["0", "1"])


@pytest.mark.parametrize("name", ["several", "few"])
def test_a_model_of_several_labels_keeps_its_answers_and_thresholds(name):
    folder = REPOSITORY / "tests" / "fixtures" / "format-3" / "models"
    model = Classifier.load(folder / name)
    assert_answers(folder, name, model.predict_proba)
    stored = torch.load(folder / name / "best.ckpt", weights_only=True)["ctl_lightning"]["backbone"]["task"]
    texts = read_json(folder / "answers.json")["texts"]
    assert (model.predict(texts) == (model.predict_proba(texts) >= stored["thresholds"])).all()


def test_a_run_on_a_file_scores_the_rows_that_it_held_out(command, stored, monkeypatch):
    monkeypatch.chdir(stored)
    before = read_json("models/SWA/results.json")
    command("test", "--ckpt_path", "models/SWA")
    after = read_json("models/SWA/results.json")
    assert after["data_fingerprint"] == before["data_fingerprint"]
    assert after["splits"]["test"]["loss"] == approx(before["splits"]["test"]["loss"], abs=1e-5)


@pytest.mark.parametrize("method", ["SWA", "JTT"])
@pytest.mark.slow
def test_a_stored_config_trains_the_same_model_under_other_defaults(command, stored, method, monkeypatch):
    monkeypatch.chdir(stored)
    backbone = write_backbone(stored / "backbone", "bert")
    command(
        "fit", "--config", f"models/{method}/config.yaml", "--model.backbone", backbone, "--output", "again"
    )
    assert_answers(stored / "models", method, Classifier.load("again").predict_proba, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "setting"), [("SWA", "start_share: 0.05"), ("JTT", "upweight: 20.0")], ids=["SWA", "JTT"]
)
def test_a_config_of_format_1_has_the_defaults_of_its_time(command, tmp_path, method, setting):
    def printed(head):
        (tmp_path / "config.yaml").write_text(f"{head}model: {{class_path: {method}}}")
        return command(
            "fit", "--config", tmp_path / "config.yaml", "--data", "GrammarShift", "--print_config"
        ).out

    assert setting in printed("format: 1\n")
    assert setting not in printed("")


class WithFixedArguments(SFT):
    def __init__(self, backbone: str = "", lr: float = 0.1):
        super().__init__(backbone, lr)


def test_an_old_config_suits_a_method_that_takes_none_of_the_newer_arguments(command, tmp_path):
    (tmp_path / "config.yaml").write_text(f"format: 1\nmodel: {__name__}.WithFixedArguments")
    out = command("fit", "--config", tmp_path / "config.yaml", "--data", "GrammarShift", "--print_config").out
    assert "lr: 0.1" in out


def test_a_suite_of_format_1_has_the_defaults_of_its_time(tmp_path):
    def arguments(head):
        suite = "seeds: [1]\nmethods: {SWA: SWA, JTT: JTT}\ndata: {g: GrammarShift}\nmodel: {first_epochs: 1}"
        (tmp_path / "suite.yaml").write_text(head + suite)
        return [entry.init_args for entry in read_suite(str(tmp_path / "suite.yaml")).methods.values()]

    former = {"pooling": "pooler", "head_start": "random", "calibrate": False, "long_texts": "truncate"}
    assert arguments("format: 1\n") == [former | {"start_share": 0.05}, former | {"upweight": 20}]
    assert arguments("format: 2\n") == [former, former]
    assert arguments("") == [{}, {}]
