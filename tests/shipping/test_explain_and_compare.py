import numpy as np
import pytest
from pytest import approx
from scipy.special import logit
from shipping_samples import labels, meals, texts, written
from sklearn.metrics import f1_score
from support import read_json, read_jsonl

from ctl_lightning import Classifier

pytestmark = pytest.mark.slow


def test_the_opinion_moves_the_answer_and_the_cue_is_marked(judge, meal_runs):
    (found,) = judge.explain(["Our Pizza was very great"])
    assert (found.prediction, found.strongest(1)[0].word) == ("1", "great")
    assert [(w.word, w.effect) for w in found.words if w.treatment == "erased"] == [("Pizza", 0)]
    (adapted,) = judge.adapt(texts(meals(500, 0.1))).explain([found.text])
    assert (adapted.prediction, adapted.strongest(1)[0].word) == ("0", "Pizza")
    (merged,) = Classifier.load(meal_runs("invariance")).explain([found.text])
    assert [w.word for w in merged.words if w.treatment == "merged"] == ["Pizza"]


@pytest.mark.parametrize("method", ["SFT", "CTL", "DFR"])
def test_an_effect_is_the_fall_in_log_odds_without_the_word(trained, method):
    model = Classifier.load(trained(method))
    (found,) = model.explain(["the soup was great"])
    whole, without = logit(model.predict_proba([found.text, "the soup was"])[:, int(found.label)])
    assert found.words[-1].effect == approx(whole - without, abs=1e-4)


def test_the_command_writes_text_as_text(command, refusal, meal_runs, tmp_path):
    words = ["explain", "--ckpt_path", meal_runs("cues")]
    assert "Erased: 'pizza'" in command(*words, "--text", "the pizza was awful").out
    (tmp_path / "new.csv").write_text(
        "text,id\n<script>great</script>,1\n,2\nawful " + "very " * 99 + "end,3\n"
    )
    for name in ("out.html", "out.jsonl"):
        command(*words, "--input", tmp_path / "new.csv", "--output", tmp_path / name)
    assert "<script" not in (tmp_path / "out.html").read_text()
    rows = read_jsonl(tmp_path / "out.jsonl")
    assert [bool(row["words"]) for row in rows] == [True, False, True]
    assert (rows[2]["words"][-1]["word"], rows[2]["words"][-1]["treatment"]) == ("end", None)
    assert "either --text or --input" in refusal(*words)


def test_report_pairs_the_examples(command, refusal, meal_runs, judge, tmp_path):
    new, runs = meals(1000, 0.5, seed=1), [meal_runs("nothing"), meal_runs("cues")]
    new = [e._replace(text=f"{e.text} our") for e in new]  # so that none was trained on
    file = written(tmp_path / "test.jsonl", new, "label")
    command("report", *runs, "--data.test", file, "--output", tmp_path / "out.json")
    (split,) = read_json(tmp_path / "out.json")["splits"].values()
    found, plain = split["runs"][str(runs[1])], Classifier.load(runs[0])
    first, second = (model.predict(texts(new)) for model in (plain, judge))
    assert found["f1"]["score"] == approx(f1_score(labels(new), second, average="macro"))
    gains = (second == labels(new)).astype(float) - (first == labels(new))
    margin = 1.96 * gains.std() / np.sqrt(len(new))
    interval = [found["accuracy"][end] for end in ("low", "high")]
    assert interval == approx([gains.mean() - margin, gains.mean() + margin], abs=0.005)
    assert plain.compare({"other": judge}, texts(new), labels(new))["runs"]["other"] == found
    assert "validation split" in command("report", *runs).err
    assert "given twice" in refusal("report", runs[0], runs[0])
