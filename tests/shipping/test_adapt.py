import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from shipping_samples import labels, meals, texts, written
from support import REPOSITORY, assert_same_weights, read_json, read_jsonl

from ctl_lightning import Classifier

pytestmark = pytest.mark.slow
FIXTURES = REPOSITORY / "tests" / "fixtures"


@pytest.mark.parametrize(("agreement", "best"), [(0.9, 0.9), (0.5, 0.75), (0.1, 0.9)])
def test_it_reaches_the_best_accuracy_that_the_new_texts_allow(judge, agreement, best):
    new, other = meals(1500, agreement, seed=1), meals(1500, agreement, seed=2)
    adapted = judge.adapt(texts(new))
    assert adapted.score(texts(other), labels(other)) == approx(best, abs=0.03)
    assert judge.score(texts(other), labels(other)) == approx(0.75, abs=0.03)
    (pizza,) = (own for own in adapted.adaptation_["shortcuts"] if own["name"] == "pizza")
    assert pizza["now"]["labels"]["1"] == approx(agreement, abs=0.07)


def test_the_command_reads_no_label_and_trains_nothing(command, meal_runs, tmp_path):
    new = meals(600, 0.1, seed=1)
    files = (
        written(tmp_path / "a.jsonl", new),
        written(tmp_path / "b.jsonl", [e._replace(label="?") for e in new], "label"),
    )
    for file in files:
        out = command(
            "adapt", "--ckpt_path", meal_runs("cues"), "--input", file, "--output", tmp_path / file.stem
        ).out
    assert "pizza (reversed)" in out
    assert read_json(tmp_path / "a" / "adaptation.json") == read_json(tmp_path / "b" / "adaptation.json")
    assert_same_weights(meal_runs("cues") / "best.ckpt", tmp_path / "a" / "best.ckpt")

    command("predict", "--ckpt_path", tmp_path / "a", "--input", files[0], "--output", tmp_path / "out.jsonl")
    accuracy = np.mean(
        [row["prediction"] == e.label for row, e in zip(read_jsonl(tmp_path / "out.jsonl"), new, strict=True)]
    )
    assert accuracy > 0.86
    command(
        "test", "--ckpt_path", tmp_path / "a", "--data.test", written(tmp_path / "test.jsonl", new, "label")
    )
    (scores,) = read_json(next((tmp_path / "a").glob("results*.json")))["splits"].values()
    assert scores["accuracy"] == approx(accuracy, abs=0.01)


def test_an_answer_is_the_same_in_any_batch_and_adapting_starts_afresh(judge):
    new = texts(meals(400, 0.1, seed=1))
    adapted = judge.adapt(new)
    together = adapted.predict_proba(new)
    np.testing.assert_allclose(adapted.predict_proba(new[7:8]), together[7:8], atol=1e-5)
    twice = judge.adapt(texts(meals(400, 0.9, seed=3))).adapt(new)
    np.testing.assert_allclose(twice.predict_proba(new), together, atol=1e-6)
    assert not hasattr(judge, "adaptation_")


def test_few_texts_move_it_less(judge):
    new = texts(meals(1000, 0.1, seed=1))
    few, many = (
        np.abs(judge.adapt(own).predict_proba(new) - judge.predict_proba(new)).mean()
        for own in (new[:3], new)
    )
    assert few < many / 4


def test_a_run_with_no_shortcut_takes_the_class_shares(meal_runs):
    model = Classifier.load(meal_runs("nothing"))
    found = model.adapt(texts(meals(1500, 0.9, seed=1, share=0.9))).adaptation_
    assert found["labels"]["1"]["now"] == approx(0.9, abs=0.04)
    assert found["shortcuts"] == []


def test_an_invariance_does_not_come_back(meal_runs):
    adapted = Classifier.load(meal_runs("invariance")).adapt(texts(meals(600, 0.9, seed=1)))
    pizza, sushi = adapted.predict_proba(["the pizza was great", "the sushi was great"])
    np.testing.assert_allclose(pizza, sushi, atol=1e-6)


@pytest.mark.parametrize("is_given", [True, False])
def test_groups_are_read_or_guessed(meal_runs, is_given):
    new = meals(1500, 0.1, seed=1)
    groups = [e.group for e in new] if is_given else None
    adapted = Classifier.load(meal_runs("groups")).adapt(texts(new), groups)
    assert np.mean(adapted.predict(texts(new), groups) == labels(new)) > 0.85


def test_on_texts_of_another_kind_it_reads_no_cue_and_with_few_it_declines(judge):
    new = meals(500, 0.1, filler=["not", "tasty", "stale"])
    adapted = judge.adapt(texts(new))
    assert "ties" not in adapted.adaptation_["steps"]
    assert adapted.score(texts(new), labels(new)) > judge.score(texts(new), labels(new)) - 0.02
    adapted = judge.adapt(texts(new[:60]))
    assert not adapted.adaptation_["adapted"]
    np.testing.assert_array_equal(adapted.predict_proba(texts(new)), judge.predict_proba(texts(new)))


@pytest.mark.parametrize("name", ["cues", "groups"])
def test_the_cards_recipe_gives_the_adapted_answers(command, meal_runs, name, tmp_path, monkeypatch):
    new = texts(meals(500, 0.1, seed=1))
    adapted = Classifier.load(meal_runs(name)).adapt(new)
    adapted.save(tmp_path / "run")
    command("export", "--ckpt_path", tmp_path / "run", "--output", tmp_path / "export")
    monkeypatch.chdir(tmp_path / "export")
    np.testing.assert_allclose(by_recipe(new[:20]), adapted.predict_proba(new[:20]), atol=1e-5)


def by_recipe(new):
    graph, recipe = re.findall(r"```python\n(.*?)```", Path("README.md").read_text("utf-8"), re.S)[:2]
    for_all = {}
    exec(graph.replace('["a text"]', repr(new)) + recipe, for_all)
    return [*map(for_all["adapted"], for_all["probabilities"], new)]


def test_an_adapted_run_and_its_export_of_format_4_keep_their_answers(monkeypatch):
    answers = read_json(FIXTURES / "format-4" / "adapted.json")
    model = Classifier.load(FIXTURES / "format-4" / "adapted")
    np.testing.assert_allclose(model.predict_proba(answers["texts"]), answers["adapted"], atol=1e-5)
    assert model.monitor(answers["texts"]).accuracy["validation"] == approx(answers["validation"])
    monkeypatch.chdir(FIXTURES / "format-4" / "export")
    np.testing.assert_allclose(by_recipe(answers["texts"]), answers["adapted"], atol=1e-5)


def test_a_run_of_the_first_release_needs_its_data(command, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-1", tmp_path / "old"))
    words = ["adapt", "--input", "reviews.csv", "--overwrite", "--output", "new", "--ckpt_path"]
    command(*words, "models/SWA")
    assert Classifier.load("new").adaptation_["rows"] == 80
    assert "does not name its data" in refusal(*words, "models/classifier")
    words[2] = shutil.move("reviews.csv", "moved.csv")
    assert "reviews.csv" in refusal(*words, "models/SWA")


def test_a_checkpoint_holds_no_training_text(meal_runs):
    stored = torch.load(meal_runs("groups") / "best.ckpt", weights_only=True)["ctl_lightning"]["record"]
    assert "pizza" in str(stored["snapshot"])
    assert not re.search(r"(was|the|very) (great|awful)", str(stored["snapshot"]))


def test_mistakes(refusal, meal_runs, tmp_path):
    run, file = meal_runs("cues"), written(tmp_path / "new.jsonl", meals(5, 0.5), "group")
    assert "stays as it is" in refusal(
        "adapt", "--ckpt_path", run, "--input", file, "--output", run, "--overwrite"
    )
    words = ["adapt", "--output", tmp_path / "new", "--input", file, "--ckpt_path"]
    assert "fit it again" in refusal(*words, FIXTURES / "format-3" / "models" / "several")
    assert "no use of groups" in refusal(*words, run, "--group_column", "group")
    assert not (tmp_path / "new").exists()
