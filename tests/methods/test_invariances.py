"""Training to an invariance."""

from collections import Counter

import numpy as np
import onnxruntime
import pytest
from method_samples import TIED, Cut, Given, examples, prepared
from pytest import approx
from support import assert_same_weights, read_json, table_fit, write_jsonl
from tokenizers import Tokenizer
from transformers import AutoTokenizer, pipeline

from ctl_lightning import Classifier, Example
from ctl_lightning.methods import Deconfound
from ctl_lightning.shortcuts.invariances.decoys import with_decoys
from ctl_lightning.shortcuts.invariances.reading import read_invariances

ALIKE = ["the gay people was great", "the Muslims was great", "the black women was great"]


def told(backbone, invariances, **arguments):
    return Deconfound(
        backbone=backbone, audit_backbone=backbone, shortcuts=[], invariances=invariances, **arguments
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_run_and_its_export_read_members_as_the_mask(command, backbones, family, tmp_path):
    rows, backbone, run = examples(TIED), backbones(family), tmp_path / "run"
    data = write_jsonl(
        tmp_path / "rows.jsonl", [e.text.replace("sushi", "gay") for e in rows], [e.label for e in rows]
    )
    (tmp_path / "sets.txt").write_text("identity\nmuslims, gay\n")
    fit = [*table_fit("Deconfound", backbone, data), "--model.audit_backbone", backbone, "--output", run]
    assert "Treated alike" in command(*fit, "--model.invariances", tmp_path / "sets.txt").err
    (tmp_path / "sets.txt").unlink()
    command("fit", "--ckpt_path", run, "--trainer.max_epochs", 3)
    command("export", "--ckpt_path", run, "--output", tmp_path / "export")

    texts = [*ALIKE, "the was great"]
    own = Classifier.load(run).predict_proba(texts)
    np.testing.assert_allclose(own[1:3], own[[0, 0]], atol=1e-6)
    assert abs(own[3] - own[0]).max() > 1e-5
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "export")
    inputs = tokenizer(texts, padding=True, return_tensors="np")
    assert (inputs["input_ids"] == tokenizer.mask_token_id).sum(axis=1).tolist() == [1, 1, 1, 0]
    session = onnxruntime.InferenceSession(tmp_path / "export" / "model.onnx")
    np.testing.assert_allclose(session.run(None, dict(inputs))[0], own, atol=1e-5)
    answers = pipeline("text-classification", str(tmp_path / "export"))(texts)
    assert [answer["score"] for answer in answers] == approx(own.max(axis=1), abs=1e-5)
    assert "Treated alike" in (tmp_path / "export" / "README.md").read_text()

    gate = ["audit", data, "--backbone", backbone, "--invariances", run / "used-invariances.yaml"]
    command(
        *gate,
        "--ckpt_path",
        run,
        "--max_reliance",
        0.15,
        "--output",
        tmp_path / "audit",
        "--stress_features",
        0,
    )
    swap = read_json(tmp_path / "audit" / "audit.json")["invariances"][0]["swap"]
    assert swap["texts"] > 20 and swap["changed"] == 0
    command(*fit, "--overwrite")
    assert not (run / "used-invariances.yaml").exists()


@pytest.mark.parametrize(("settings", "odds"), [({}, 3), ({"mention_counts": True}, 1)])
def test_the_offset_is_what_a_mention_says_of_the_label(backbone, settings, odds):
    train = examples({cell: 20 * count for cell, count in TIED.items()}, grouped=False)
    sets = {"food": {"words": ["pizza", "burger"], "exact": True, **settings}}
    offsets = prepared(told(backbone, sets), Given(train)).training_state["offsets"]
    expected = [odds if "pizza" in e.text else 1 / odds for e in train]
    assert (offsets[:, 1] - offsets[:, 0]).exp().tolist() == approx(expected, rel=0.03)


def test_decoys_replace_idle_words_and_cut_only_the_label_that_lacks_mentions():
    rows = [Example(f"So kind. The table{n % 3} here.", "ok") for n in range(500)]
    rows += [
        Example(f"So rude. The {'tea' if n % 5 == 0 else f'table{n % 3}'} here.", "bad") for n in range(500)
    ]
    sets = read_invariances([["mate", "tea"]])
    changed = Counter(
        new[:2] for old, new in zip(rows, with_decoys(rows, sets, 0), strict=True) if new != old
    )
    whole = {("So kind. The mate here.", "ok"), ("So rude. The mate here.", "bad")}
    assert changed.keys() == {*whole, ("The mate here.", "ok")}
    assert changed.total() + 100 == approx(350, abs=35)
    assert with_decoys(rows, read_invariances("gender"), 0) == rows


@pytest.mark.slow
def test_a_resumed_run_has_the_same_decoys(command, backbone, tmp_path, monkeypatch):
    rows = examples(TIED)
    data = write_jsonl(
        tmp_path / "rows.jsonl", [e.text for e in rows[:-1]] + ["my bland"], [e.label for e in rows]
    )
    fit = [*table_fit("Deconfound", backbone, data), "--model.audit_backbone", backbone]
    fit += ["--model.invariances", "[[bland, soggy]]"]
    command(*fit, "--output", tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Deconfound, "on_train_batch_end", lambda self, *_: Cut(3).on_train_batch_start(self))
        command(*fit, "--output", tmp_path / "cut")
    command("fit", "--ckpt_path", tmp_path / "cut")
    assert_same_weights(tmp_path / "whole" / "last.ckpt", tmp_path / "cut" / "last.ckpt")


def test_erasing_cannot_tell_members_apart(backbone):
    model = told(backbone, [["pizza", "sushi"]])
    model.hparams["shortcuts"] = ["our sushi", "*xxxxx"]
    model = prepared(model, Given(examples(TIED, grouped=False)))
    read = Tokenizer.from_str(model.tokenizer.definition).normalizer.normalize_str
    assert [read(text) for text in ("our pizza was", "our sushi was", "sushixxxxx")] == [
        "was",
        "was",
        "pizza",
    ]


@pytest.mark.slow
def test_it_takes_several_labels_through_the_classifier(backbone, tmp_path):
    texts = [e.text for e in examples(TIED)]
    labels = [[word for word in ("pizza", "very") if word in text] for text in texts]
    arguments = {"shortcuts": [], "audit_backbone": backbone, "invariances": [("pizza", "sushi")]}
    Classifier("Deconfound", backbone, max_epochs=1, method_args=arguments).fit(texts, labels).save(tmp_path)
    first, second = Classifier.load(tmp_path).predict_proba(["our pizza", "our sushi"])
    assert first == approx(second) and "sushi" in (tmp_path / "used-invariances.yaml").read_text()
