"""Every command that takes a run, on every stored run of every release."""

import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from pytest import approx
from support import REPOSITORY, read_json, read_jsonl, review_rows, write_jsonl
from transformers import AutoTokenizer

from ctl_lightning import Classifier

FIXTURES = REPOSITORY / "tests" / "fixtures"
pytestmark = pytest.mark.slow


def stored_runs(*names):
    for path in sorted([*FIXTURES.glob("**/answers.json"), *FIXTURES.glob("*/adapted.json")]):
        for name in read_json(path):
            if (path.parent / name / "best.ckpt").exists() and name in (names or [name]):
                yield pytest.param((path, name), id=f"{path.relative_to(FIXTURES).parts[0]}-{name}")


class Stored:
    """A copy of a run, with a file of its texts and the answers that its release gave for them."""

    def __init__(self, release, answers, name):
        self.release, self.name, self.path = release, name, answers.parent / name
        stored = read_json(answers)
        rows = [row for row, text in enumerate(stored["texts"]) if text]
        self.texts = [stored["texts"][row] for row in rows]
        self.expected = np.array(stored[name])[rows]
        self.has_several = name in ("several", "few")
        self.labels = ["band", "pizza"] if self.has_several else ["0", "1"]
        write_jsonl(answers.with_name("new.jsonl"), self.texts, [None] * len(rows))
        self.options = ["--ckpt_path", self.path, "--input", answers.with_name("new.jsonl")]

    def assert_answers(self, probabilities):
        np.testing.assert_allclose(probabilities, self.expected, atol=1e-5, rtol=0)


@pytest.fixture(params=list(stored_runs()))
def run(request, tmp_path, monkeypatch):
    path, name = request.param
    release, *rest = path.relative_to(FIXTURES).parts
    monkeypatch.chdir(shutil.copytree(FIXTURES / release, tmp_path / "stored"))
    monkeypatch.syspath_prepend(REPOSITORY / "examples" / "plugin")
    return Stored(release, tmp_path.joinpath("stored", *rest), name)


def test_predict_explain_and_the_classifier(command, run):
    run.assert_answers(Classifier.load(run.path).predict_proba(run.texts))
    command("predict", *run.options, "--output", "out.jsonl")
    run.assert_answers([list(row["probabilities"].values()) for row in read_jsonl("out.jsonl")])
    command("explain", *run.options, "--output", "explained.jsonl")
    assert [row["probability"] for row in read_jsonl("explained.jsonl")] == approx(
        run.expected.max(1), abs=1e-5
    )


def test_test_and_report(command, run):
    first = run.labels[0]
    labels = [[first], run.labels] * 3 if run.has_several else [first] * 6
    write_jsonl(run.path / "test.jsonl", run.texts, labels[: len(run.texts)])
    given = ["--data.test", run.path / "test.jsonl"]
    data = ["--data", "TextTable", *given]
    command("test", "--ckpt_path", run.path, *data, "--output", "scores.json")
    scores = read_json("scores.json")["splits"]["test"]
    if not run.has_several:
        assert scores["loss"] == approx(-np.log(run.expected[:, 0]).mean(), abs=1e-5)
    command("report", run.path, shutil.copytree(run.path, "copy"), *given, "--output", "compared.json")
    compared = read_json("compared.json")["splits"]["test"]["runs"]["copy"]
    assert compared["accuracy"]["score"] == approx(scores["accuracy"])


def test_monitor_adapt_and_validate(command, refusal, run):
    names_data = (run.path / "config.yaml").exists()
    has_summary = not run.release.startswith(("format-1", "format-2", "format-3"))
    if names_data:
        assert "val_loss" in command("validate", "--ckpt_path", run.path).out
    if not (names_data or has_summary):
        assert refusal("monitor", *run.options, "--output", "checkup")
        return
    command("monitor", *run.options, "--output", "checkup")
    shares = [own["predicted"] for own in read_json("checkup/monitor.json")["labels"].values()]
    if not run.has_several:
        assert shares == approx(
            np.bincount(run.expected.argmax(1), minlength=run.expected.shape[1]) / len(run.texts)
        )
    command("adapt", *run.options, "--output", "again")
    assert Classifier.load("again").adaptation_["rows"] == len(run.texts)


def test_audit(command, run, backbone):
    texts, labels = zip(*(row.values() for row in review_rows("yelp", 10)), strict=True)
    write_jsonl(run.path / "audited.jsonl", texts, labels)
    command(
        "audit", run.path / "audited.jsonl", *run.options[:2], "--backbone", backbone, "--output", "audit"
    )
    assert read_json("audit/audit.json")["rows"] == 20


# Tracing takes seconds, and the other runs have the same parts.
@pytest.mark.parametrize("run", list(stored_runs("run", "several")), indirect=True)
def test_export(command, run):
    command("export", "--ckpt_path", run.path, "--output", "again")
    if (run.path / "results.json").exists():
        for scores in read_json(run.path / "results.json")["splits"].values():
            assert f"| {100 * scores['f1']:.1f} |" in Path("again/README.md").read_text("utf-8")
    stride = read_json("again/config.json")["ctl_lightning"]["window_stride"]
    windows = {"stride": stride, "return_overflowing_tokens": True} if stride is not None else {}
    tokenizer = AutoTokenizer.from_pretrained("again")
    inputs = tokenizer(run.texts, padding=True, truncation=True, return_tensors="np", **windows)
    run.assert_answers(onnxruntime.InferenceSession("again/model.onnx").run(None, dict(inputs))[0])
