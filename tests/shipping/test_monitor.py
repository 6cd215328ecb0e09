import numpy as np
import pytest
from pytest import approx
from shipping_samples import labels, meals, texts, written
from support import read_json, read_jsonl

from ctl_lightning import Classifier
from ctl_lightning.estimates.abstaining import threshold_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("agreement", [0.9, 0.5, 0.1])
def test_a_reference_sees_what_the_shortcut_costs(meal_runs, judge, agreement):
    model, new = Classifier.load(meal_runs("nothing")), meals(2000, agreement, seed=1)
    found, truth = model.monitor(texts(new), reference=judge), model.score(texts(new), labels(new))
    assert truth == approx(agreement, abs=0.03)
    assert found.accuracy["low"] < truth < found.accuracy["high"] < found.accuracy["low"] + 0.25
    assert not found.has_drifted
    assert str(found).startswith("The model still works") == (agreement == 0.9)


def test_the_command_writes_a_page_and_gates(command, meal_runs, tmp_path):
    new = [
        e._replace(text=f"{e.text} <b>") if row % 2 else e for row, e in enumerate(meals(300, 0.1, seed=1))
    ]
    run = checkpoint_alone(meal_runs("nothing"), tmp_path)
    words = ["monitor", "--ckpt_path", run, "--input", written(tmp_path / "new.jsonl", new), "--overwrite"]
    words += ["--reference", meal_runs("cues"), "--output", tmp_path / "out", "--min_accuracy"]
    assert "the texts have drifted" in command(*words, 0.01, code=1).err
    found, page = (
        read_json(tmp_path / "out" / "monitor.json"),
        (tmp_path / "out" / "monitor.html").read_text(),
    )
    assert (found["format"], found["rows"]) == (2, 300)
    assert {own["state"] for own in found["shortcuts"]} == {"reversed"}
    assert [own["text"] for own in found["to_label"]] == [
        new[own["row"] - 1].text for own in found["to_label"]
    ]
    assert "&lt;b&gt;" in page
    assert "great <b>" not in page


def checkpoint_alone(run, folder):
    (folder / "alone.ckpt").write_bytes((run / "best.ckpt").read_bytes())
    return folder / "alone.ckpt"


def test_a_new_domain_is_named_and_widens_the_interval(judge):
    usual, new = (judge.monitor(texts(meals(500, 0.9, 1, **own))) for own in ({}, {"filler": ["tasty"]}))
    assert new.has_drifted
    assert "more texts hold 'tasty'" in str(new)
    assert new.accuracy["low"] < usual.accuracy["low"] - 0.1


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_known_word_in_every_text_is_a_drift(judge):
    for count in range(100, 110):  # the sum of so many shares can round to over 1
        found = judge.monitor([f"{text} great" for text in texts(meals(count, 0.9, 1))])
        assert "more texts hold 'great'" in str(found)


def test_labels_overrule_an_estimate_that_cannot_see_the_change(judge):
    new = meals(1000, 0.9, seed=1)
    flipped = [1 - int(label) for label in labels(new)]
    truth = np.mean(judge.predict(texts(new)).astype(int) == flipped)
    assert judge.monitor(texts(new)).accuracy["estimate"] > 0.7
    assert judge.monitor(texts(new), flipped[:100] + [None] * 900).accuracy["estimate"] == approx(
        truth, abs=0.1
    )
    assert judge.monitor(texts(new), flipped).accuracy["estimate"] == approx(truth)


def test_one_text_gets_a_wide_interval(judge):
    accuracy = judge.monitor(["the pizza was great"]).accuracy
    assert accuracy["high"] - accuracy["low"] > 0.5


def test_a_threshold_meets_its_target_nine_times_in_ten():
    rng, met = np.random.default_rng(0), []
    for _ in range(200):
        confidences = rng.uniform(0.5, 1, 1000)
        threshold = threshold_for(0.85, confidences, rng.random(1000) < confidences, np.ones(1000))
        met.append(0.85 <= (threshold + 1) / 2 < 0.92)  # the mean of a uniform tail
    assert np.mean(met) >= 0.9


def test_predict_abstains_and_says_how_often(command, judge, tmp_path):
    new = meals(1000, 0.9, seed=1)
    adapted = judge.adapt(texts(new))
    adapted.save(tmp_path / "run")
    words = ["predict", "--ckpt_path", tmp_path / "run", "--input", written(tmp_path / "new.jsonl", new)]
    words += ["--output", tmp_path / "out.jsonl", "--overwrite", "--target_accuracy"]
    out = command(*words, 0.93).out
    answers = [row["prediction"] for row in read_jsonl(tmp_path / "out.jsonl")]
    hits = [answer == e.label for answer, e in zip(answers, new, strict=True) if answer]
    assert np.mean(hits) >= 0.92
    assert 400 < len(hits) < 950
    assert f"Answered {len(hits)} " in out
    assert adapted.predict(texts(new), target_accuracy=0.93).tolist() == answers
    assert "no text is answered" in command(*words, 0.9999).err
