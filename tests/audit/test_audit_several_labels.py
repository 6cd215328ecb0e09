"""With several labels, each is audited against the rest."""

import json
import random

import numpy as np
import pytest
from audit_samples import HashEncoder, noise, reviews
from support import read_json, read_jsonl, write_jsonl

from ctl_lightning import Classifier, audit
from ctl_lightning.core.examples import LabelSet
from ctl_lightning.shortcuts import by_label, cue_model
from ctl_lightning.shortcuts.plan import Policy


def with_a_cue(size):
    """`pos` follows the adjectives and `hotel` the subject. A hashtag goes with nine in ten of `pos`."""
    rng, texts, labels = random.Random(0), [], []
    for text, label, *_ in reviews(size):
        texts.append(text + " #xq7" * ((label == "pos") == (rng.random() < 0.9)))
        labels.append(["pos"] * (label == "pos") + ["hotel"] * ("hotel" in text))
    return texts, labels


@pytest.mark.parametrize("name", ["a", "!a"])
def test_each_label_has_its_own_offset(name):
    rng, examples = random.Random(0), []
    for example in noise(800):
        has_cue = rng.random() < 0.5
        names = [name] * (has_cue == (rng.random() < 0.9)) + ["z"] * (rng.random() < 0.5)
        examples.append(example._replace(text=example.text + " cue" * has_cue, label=LabelSet(names)))
    logits = cue_model.as_logits(by_label.make_plan(examples, Policy(["cue"], offset="all"), None).offsets)
    sign = np.array([1 if example.text.endswith("cue") else -1 for example in examples])
    np.testing.assert_allclose(logits[:, 0] * sign, np.log(9), atol=0.45)
    np.testing.assert_allclose(logits[:, 1], 0, atol=0.25)


def test_labels_that_have_nothing_to_do_with_the_texts_give_no_finding():
    rng = random.Random(0)
    examples = [e._replace(label=LabelSet(rng.sample("abcd", rng.randrange(3)))) for e in noise(600)]
    assert by_label.search(examples, HashEncoder()).findings == []


@pytest.mark.slow
def test_the_cue_of_one_label_is_found_reported_and_erased(command, sentence_encoder, tmp_path):
    texts, labels = with_a_cue(1500)
    path, folder = write_jsonl(tmp_path / "data.jsonl", texts, labels), tmp_path / "audit"
    model = Classifier("Deconfound", sentence_encoder, max_epochs=1).fit(texts, labels)
    model.save(tmp_path / "run")
    stress = ["--ckpt_path", tmp_path / "run", "--stress_texts", 20]
    command("audit", path, "--output", folder, "--write_erased", *stress)
    found = read_json(folder / "audit.json")
    (cue,) = [feature for feature in found["features"] if feature["action"] == "erase"]
    assert ("xq7" in cue["feature"], cue["label"], cue["reliance"]) == (True, "pos", 0)
    assert ("hotel", "hotel") in [(feature["feature"], feature["label"]) for feature in found["features"]]
    assert found["plan"]["erased"] == model.model_.record.plan["erased"] == audit(texts, labels).shortcuts
    assert [row["label"] for row in read_jsonl(folder / "erased.jsonl")] == list(map(sorted, labels))
    assert "xq7" not in json.dumps(read_jsonl(folder / "erased.jsonl"))
    np.testing.assert_allclose(*model.predict_proba(["the pizza was great. #xq7", "the pizza was great."]))
