"""No gate passes without evidence, no group is guessed in silence, and no run holds a training word."""

import random

import numpy as np
import pytest
from scipy.stats import binomtest
from shipping_samples import labels, meals, texts, written
from sklearn.metrics import f1_score
from support import opinions, read_json, write_jsonl

from ctl_lightning import Classifier, UserError, audit
from ctl_lightning.shortcuts.counterfactuals.pair_file import opposites_text, read_opposites
from ctl_lightning.shortcuts.invariances.reading import built_in
from ctl_lightning.shortcuts.invariances.word_set import merged
from ctl_lightning.shortcuts.stress import Trial

pytestmark = pytest.mark.slow


def test_monitors_gate_needs_a_basis_and_the_low_end(command, refusal, meal_runs, tmp_path):
    def gate(run, examples, least, *columns, code):
        file = written(tmp_path / "new.jsonl", examples, *columns)
        words = ["--input", file, "--output", tmp_path / "out", "--overwrite", "--min_accuracy", least]
        return command("monitor", "--ckpt_path", meal_runs(run), *words, code=code).err

    assert "Nothing vouches" in gate("nothing", meals(500, 0.05, 1), 0.6, code=1)
    assert "is under 60.0%" in gate("nothing", meals(500, 0.05, 1), 0.6, "label", code=1)
    gate("nothing", meals(500, 0.9, 1), 0.6, "label", code=0)
    gate("cues", meals(500, 0.05, 1), 0.6, code=0)
    estimate = read_json(tmp_path / "out" / "monitor.json")["accuracy"]["estimate"]
    assert "may be as low as" in gate("cues", meals(500, 0.05, 1), estimate - 0.01, code=1)
    words = [
        "--input",
        tmp_path / "new.jsonl",
        "--output",
        tmp_path / "other",
        "--reference",
        meal_runs("nothing"),
    ]
    assert "a run of SFT" in refusal("monitor", "--ckpt_path", meal_runs("cues"), *words)


def test_the_audits_gate_fails_on_a_stamp_and_on_an_untested_invariance(backbone):
    plain, truth = opinions(300)
    rng = random.Random(0)
    stamped = [
        " ".join(rng.sample([*text.split(), "lisbon"], 8)) if label else text
        for text, label in zip(plain, truth, strict=True)
    ]

    class By:
        def __init__(self, word):
            self.predict = lambda texts: [int(word in text) for text in texts]

    assert any(
        "'lisbon'" in own
        for own in audit(stamped, truth, model=By("lisbon"), backbone=backbone).failures(0.2)
    )
    failures = audit(
        plain, truth, model=By("great"), backbone=backbone, invariances=[["tea", "coffee"]]
    ).failures(0.99)
    assert any("nothing tested it" in own for own in failures)
    assert Trial(0.05, 20, 1, []).high == pytest.approx(
        binomtest(1, 20, alternative="less").proportion_ci().high
    )


def test_a_new_class_counts_as_wrong_and_is_named(command, judge, meal_runs, tmp_path):
    new = meals(200, 0.5, 2)
    new[:50] = [example._replace(label="refund") for example in new[:50]]
    answers = judge.predict(texts(new))
    found = judge.monitor(texts(new), labels(new))
    assert found.accuracy["estimate"] == pytest.approx(np.mean(answers == np.array(labels(new))))
    assert "refund" in str(found)
    words = ["--data.test", written(tmp_path / "new.jsonl", new, "label"), "--output", tmp_path / "out.json"]
    assert "refund" in command("report", meal_runs("cues"), meal_runs("invariance"), *words).err


def test_runs_are_scored_over_the_same_classes():
    from ctl_lightning.study.comparison import compared

    truth, given = list("aabb"), {"old": list("aaba"), "new": list("aabc")}
    runs = {
        name: {"": {(str(row), None, truth[row], 1): own[row] for row in range(4)}}
        for name, own in given.items()
    }
    for name, own in compared(runs)["splits"][""]["runs"].items():
        assert own["f1"]["score"] == pytest.approx(
            f1_score(truth, given[name], labels=["a", "b"], average="macro")
        )


def test_explain_and_monitor_go_by_the_groups_and_an_unknown_one_is_refused(meal_runs):
    new = meals(600, 0.1, 3)
    groups = [example.group for example in new]
    model = Classifier.load(meal_runs("groups")).adapt(texts(new), groups)
    for group in ("pizza", "sushi"):
        assert model.explain(["was great"], [group])[0].probability == pytest.approx(
            model.predict_proba(["was great"], [group]).max()
        )
    share = model.monitor(texts(new), groups=groups).to_dict()["labels"]["1"]["predicted"]
    assert share == pytest.approx(np.mean(model.predict(texts(new), groups) == "1"))
    with pytest.raises(UserError, match="no group 'piza'"):
        model.predict(["was great"], ["piza"])


def test_no_run_or_export_holds_a_name_an_address_or_a_number(command, backbone, tmp_path):
    train, secrets = meals(1200, 0.9), ["kowalczyk", "zk@example.org", "5550199"]
    train[:6] = [example._replace(text=f"{example.text} {' '.join(secrets)}") for example in train[:6]]
    groups = [example.group for example in train]
    model = Classifier("Deconfound", backbone, max_epochs=1, method_args={"shortcuts": []}).fit(
        texts(train), labels(train), groups
    )
    model.adapt(texts(meals(300, 0.1, 1))).save(tmp_path / "run")
    command("export", "--ckpt_path", tmp_path / "run", "--output", tmp_path / "model")
    assert read_json(tmp_path / "model" / "shortcuts.json")["guesses"][0]["words"]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("*/*")).lower()
    assert [secret for secret in secrets if secret.encode() in stored] == []
    assert "base_model" not in (tmp_path / "model" / "README.md").read_text()


def test_an_opposite_is_no_formula_and_reads_back(tmp_path):
    from ctl_lightning import Example

    (tmp_path / "pairs.csv").write_text(opposites_text([["=1+1", "bad", "a", "b"]]))
    assert "\n'=1+1," in (tmp_path / "pairs.csv").read_text()
    assert read_opposites(tmp_path / "pairs.csv", [Example("x", "a"), Example("y", "b")])[0].word == "=1+1"


def test_every_group_is_read_alike_whatever_the_data_says_of_it():
    names = ["Muslims", "Jews", "Kurds", "Rohingyas", "Yazidis", "women"]
    assert len(set(merged([f"I like {name}." for name in names], built_in("identity")))) == 1


def test_reports_gate(command, backbone, tmp_path):
    train, truth = opinions(900)
    for name, given in {"old": truth[:300], "bad": [1 - own for own in truth[:300]]}.items():
        Classifier("SFT", backbone, max_epochs=4, lr=5e-3).fit(train[:300], given).save(tmp_path / name)
    Classifier.load(tmp_path / "old").save(tmp_path / "same")

    def gate(old, new, size, wanted, code):
        file = write_jsonl(tmp_path / "test.jsonl", train[-size:], truth[-size:])
        return command(
            "report", tmp_path / old, tmp_path / new, "--data.test", file, "--require", wanted, code=code
        )

    gate("old", "same", 600, "no_worse", 0)
    assert "More test texts" in gate("old", "same", 20, "no_worse", 1).err
    gate("old", "same", 600, "better", 1)
    gate("bad", "old", 600, "better", 0)
    said = gate("old", "bad", 600, "no_worse", 1)
    assert "worse on class 0" in said.err
    assert "newly wrong" in said.out
    assert train[-600] in said.out
