import copy
import csv
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sklearn.base import clone
from support import (
    BUILT_IN,
    TEXTS,
    load_method,
    opinions,
    python,
    read_json,
    write_backbone,
    write_jsonl,
)

from ctl_lightning import Classifier, Example, UserError
from ctl_lightning.core import engines
from ctl_lightning.encoders.runtime import Runtime
from ctl_lightning.model import engine
from ctl_lightning.model.tasks import OneLabel, SeveralLabels
from ctl_lightning.runs.load import load_model

pytestmark = pytest.mark.slow
NEW, _ = opinions(300, seed=5)
KINDS = [
    ("bert", {}, False),
    ("bert", {"pooling": "mean"}, True),
    ("bert", {"long_texts": "windows", "max_length": 6}, False),
    ("roberta", {}, True),
    ("deberta-v2", {}, True),
    ("deberta-v2", {"pooling": "mean"}, False),
    ("distilbert", {"pooling": "mean"}, False),
]


def fitted(backbone, pairs=False, epochs=1, **arguments):
    texts, labels = opinions(200)
    model = Classifier("SFT", backbone, max_epochs=epochs, lr=5e-3, method_args=arguments, verbose=False)
    return model.fit([*zip(texts, reversed(texts), strict=True)] if pairs else texts, labels)


@pytest.fixture(scope="module")
def exact(backbone):
    return fitted(backbone, epochs=4)


@pytest.fixture
def fast(exact):
    return copy.copy(exact).set_params(engine="fast")


@pytest.mark.parametrize("method", BUILT_IN)
def test_the_model_answers_as_the_methods_own_forward(trained, method):
    module = load_method(trained(method))
    inputs = module.tokenize([Example(text, "0") for text in TEXTS]).batch(range(len(TEXTS))).inputs
    with torch.no_grad():
        expected = module(inputs).softmax(1)
    model = load_model(trained(method))
    np.testing.assert_allclose(model.predict_proba(TEXTS), expected, atol=1e-6)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(TEXTS), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["exact", "fast"])
@pytest.mark.parametrize("long_texts", ["truncate", "windows"])
def test_threads_get_the_serial_answers(backbone, name, long_texts):
    model = fitted(backbone, max_length=8, long_texts=long_texts).set_params(engine=name)
    calls = [[" ".join(NEW[start : start + 1 + start % 3]), "great"] for start in range(120)]
    expected = [model.predict_proba(texts) for texts in calls]
    with ThreadPoolExecutor(4) as pool:
        explained = pool.map(model.explain, calls[:10])
        np.testing.assert_allclose(list(pool.map(model.predict_proba, calls)), expected, atol=1e-6)
    assert len(list(explained)) == 10


def test_a_model_cannot_be_changed_and_unpickles_without_lightning(exact, tmp_path):
    model = exact.trained_
    for part, name in (
        (model, "task"),
        (model.task, "scale"),
        (model.record, "seed"),
        (model.members[0], "head"),
    ):
        with pytest.raises(AttributeError):
            setattr(part, name, None)
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    code = "import pickle, sys; m = pickle.load(open('model.pickle', 'rb')); "
    code += "print(m.predict_proba(['great'])[0, 1], 'lightning' in sys.modules)"
    answer, has_lightning = python("-c", code, cwd=tmp_path).out.split()
    assert (float(answer), has_lightning) == (pytest.approx(exact.predict_proba(["great"])[0, 1]), "False")


def test_python_cleans_a_text_as_a_file_is_cleaned(backbones):
    model = fitted(backbones("roberta"))
    np.testing.assert_array_equal(*model.predict_proba(["  cafe\u0301 ", "caf\u00e9"]))


@pytest.mark.parametrize(("family", "arguments", "pairs"), KINDS)
def test_both_shorter_ways_follow_transformers(backbones, family, arguments, pairs):
    classifier = fitted(backbones(family), pairs, **arguments)
    model, light = classifier.model_, classifier.trained_
    texts = NEW[:40], NEW[40:80] if pairs else None
    inputs = model.tokenizer(*texts, 30).inputs(np.arange(40))
    rounded = Runtime(light.members[0].encoder)(inputs)

    model.encoder.packs = False
    np.testing.assert_allclose(light.predict_proba(*texts), model.predict_proba(*texts), atol=1e-5)
    with torch.no_grad():
        states, mask = model.encoder.model(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
    expected = (states * mask).sum(1) / mask.sum(1) if model.encoder.pooling == "mean" else states[:, 0]
    np.testing.assert_allclose(Runtime(light.members[0].encoder, is_int8=False)(inputs), expected, atol=1e-4)
    assert 0 < (rounded - expected).abs().mean() < 0.04 * expected.abs().mean()


def test_other_encoders_take_the_exact_engine(tmp_path, caplog):
    model = fitted(str(write_backbone(tmp_path, "bert", hidden_act="relu")))
    expected = model.predict_proba(NEW)
    np.testing.assert_array_equal(model.set_params(engine="fast").predict_proba(NEW), expected)
    assert "Using the exact engine" in caplog.text


@pytest.mark.parametrize("options", [[], ["--engine=fast"]])
def test_predict_imports_only_what_it_needs(trained, tmp_path, options):
    (tmp_path / "new.csv").write_text(f"text\n{TEXTS[0]}\n")
    words = ["--ckpt_path", trained("Deconfound"), "--input=new.csv", "--output=out.csv", *options]
    err = python("-X", "importtime", "-m", "ctl_lightning", "predict", *words, cwd=tmp_path).err
    imported = set(re.findall(r"\| +(\w+)$", err, re.MULTILINE))
    assert "torch" in imported
    assert not imported & {"lightning", "transformers", "sklearn", "torchmetrics", "pandas", "datasets"}


def test_the_fast_engine_is_close_and_says_how_close(exact, fast):
    assert not hasattr(fast, "agreement_")
    differences = np.abs(fast.predict_proba(NEW) - exact.predict_proba(NEW)).max(axis=1)
    assert 1e-5 < differences.max() < 0.05
    checked = [*range(16), *range(50, 300, 50)]
    assert fast.agreement_["texts"] == 300
    assert fast.agreement_["checked"] == len(checked)
    assert fast.agreement_["largest_difference"] == pytest.approx(differences[checked].max(), abs=1e-6)
    assert (fast.predict(NEW) == exact.predict(NEW)).all()


@pytest.mark.parametrize("threads", [1, 2])
def test_a_fast_answer_is_the_same_in_any_batch(fast, threads):
    alone, former = [fast.predict_proba([text])[0] for text in NEW[:60]], torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        np.testing.assert_allclose(fast.predict_proba(NEW)[:60], alone, atol=1e-6)
    finally:
        torch.set_num_threads(former)


def test_close_calls_get_the_exact_answer(exact, fast, monkeypatch):
    expected = exact.predict_proba(NEW)
    margins = np.abs(np.log(expected[:, 0] / expected[:, 1]))
    monkeypatch.setattr(engine, "_CLOSE_CALL", 0)
    first, second = (np.abs(np.diff(np.log(own.predict_proba(list(engine.GAUGE))))) for own in (fast, exact))
    monkeypatch.setattr(engine, "_CLOSE_CALL", np.median(margins) / np.sqrt(np.mean((first - second) ** 2)))
    differences, order = np.abs(fast.predict_proba(NEW) - expected).max(axis=1), margins.argsort()
    assert differences[order[:50]].max() < 1e-6 < differences[order[-50:]].max()


def test_margins_are_in_logits():
    assert OneLabel(list("abc")).margins(np.array([[0.2, 0.5, 0.3]])) == pytest.approx(np.log(5 / 3))
    several = SeveralLabels(list("ab"), thresholds=[0.2, 0.5])
    assert several.margins(np.array([[0.25, 0.9]])) == pytest.approx(np.log((1 / 3) / (1 / 4)))


def test_poor_agreement_is_warned_of_once(fast, monkeypatch, caplog):
    right = Runtime.__call__
    monkeypatch.setattr(engine, "_CLOSE_CALL", 0)
    monkeypatch.setattr(Runtime, "__call__", lambda *arguments: -right(*arguments))
    fast.predict(NEW)
    fast.predict(NEW)
    assert caplog.text.count("rounds badly") == 1


def test_the_engine_survives_pickling_and_cloning_and_is_chosen_on_loading(exact, fast, tmp_path):
    expected = fast.predict_proba(NEW)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fast)).predict_proba(NEW), expected)
    assert clone(fast).engine == "fast"
    fast.save(tmp_path)
    np.testing.assert_array_equal(Classifier.load(tmp_path, engine="fast").predict_proba(NEW), expected)
    np.testing.assert_array_equal(Classifier.load(tmp_path).predict_proba(NEW), exact.predict_proba(NEW))


def test_three_commands_take_the_engine_and_report_on_it(exact, command, tmp_path):
    exact.save(tmp_path / "run")
    write_jsonl(tmp_path / "new.jsonl", *opinions(300, seed=5))
    given = ["--ckpt_path", tmp_path / "run", "--input", tmp_path / "new.jsonl", "--engine=fast"]
    for verb, output in {"predict": "out.csv", "adapt": "adapted", "monitor": "checkup"}.items():
        assert "answer for 21 of 21 texts checked" in command(verb, *given, "--output", tmp_path / output).err
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == [*map(str, exact.predict(NEW))]
    assert read_json(tmp_path / "checkup/monitor.json")["rows"] == 300


def test_an_unknown_or_uninstalled_engine_is_refused(fast, monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="extra `fast`"):
        fast.predict(NEW)
    with pytest.raises(UserError, match="exact or fast, not 'int8'"):
        fast.set_params(engine="int8").predict(NEW)
