"""From `monitor`'s rows to label, through a spreadsheet, to an adapted model; and the rules for answering."""

import csv
import random

import numpy as np
import pytest
from support import opinions, read_json, read_jsonl, write_jsonl

from ctl_lightning import Classifier, UserError
from ctl_lightning.estimates.centring import safe_shift

pytestmark = pytest.mark.slow


def traffic(size, seed):
    """A third is of a class that the model has never seen."""
    rng, (texts, labels) = random.Random(seed), opinions(size, seed)
    odd = [
        " ".join(rng.choices(["takeaway", "lunch", "menu", "counter", "chef"], k=6)) for _ in range(size // 2)
    ]
    return [*texts, *odd], [*(("bad", "good")[own] for own in labels), *["order"] * len(odd)]


def test_fifty_labels_teach_a_new_class(command, refusal, mixed_run, tmp_path):
    texts, truth = traffic(400, 5)
    texts[0] = "=" + texts[0]
    with (tmp_path / "new.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    command(
        "monitor", "--ckpt_path", mixed_run, "--input", tmp_path / "new.csv", "--output", tmp_path / "out"
    )
    found, path = read_json(tmp_path / "out" / "monitor.json"), tmp_path / "out" / "to-label.csv"
    assert found["drift"]["found"]
    assert found["accuracy"]["low"] < 2 / 3
    assert "takeaway" in " ".join(found["unfamiliar"][0]["examples"])
    rows = list(csv.DictReader(path.open()))
    assert [(int(row["id"]), row["label"]) for row in rows] == [(number, "") for number in range(600)]
    assert rows[0]["text"].startswith("'=")
    wanted = [number for number, row in enumerate(rows) if row["wanted"].lower() == "true"]
    assert len(wanted) == 50

    def filled(spell):
        with path.open("w", newline="") as file:
            cells = (
                [*list(row.values())[:2], spell(truth[n]) * (n in wanted), row["wanted"]]
                for n, row in enumerate(rows)
            )
            csv.writer(file).writerows([list(rows[0]), *cells])
        return ["--ckpt_path", mixed_run, "--input", path, "--label_column", "label"]

    assert "Did you mean" in refusal(
        "adapt", *filled(lambda own: own.replace("good", "goodd")), "--output", tmp_path / "no"
    )
    words = filled(lambda own: own if own == "order" else f" {own.upper()} ")
    before = path.read_bytes()
    command("monitor", *words, "--output", tmp_path / "out", "--overwrite")
    assert path.read_bytes() == before
    true = np.mean(Classifier.load(mixed_run).predict(texts) == np.array(truth))
    assert read_json(tmp_path / "out" / "monitor.json")["accuracy"]["estimate"] == pytest.approx(
        true, abs=0.12
    )
    assert "New labels: 'order'" in command("adapt", *words, "--output", tmp_path / "new").out
    model, (later, labels) = Classifier.load(tmp_path / "new"), traffic(200, 6)
    assert model.score(later, labels) > 0.85
    file = write_jsonl(tmp_path / "later.jsonl", later, labels)
    command("test", "--ckpt_path", tmp_path / "new", "--data", "TextTable", "--data.test", file)
    assert read_json(tmp_path / "new" / "results.json")["splits"]["test"]["accuracy"] == pytest.approx(
        model.score(later, labels)
    )
    assert model.monitor(later).accuracy["high"] > 0.85
    assert list(model.adapt(opinions(50)[0]).classes_) == ["bad", "good"]
    command("export", "--ckpt_path", tmp_path / "new", "--output", tmp_path / "model")
    assert len(read_json(tmp_path / "model" / "config.json")["id2label"]) == 3


def test_centring_finds_a_push_and_leaves_other_shares_alone():
    rng, even = np.random.default_rng(0), np.array([0.5, 0.5])

    def logits(share, push):
        margins = np.where(rng.random(2000) < share, 3.0, -3.0) + rng.normal(push, 1.5, 2000)
        return np.column_stack([-margins, margins]) / 2

    assert np.diff(safe_shift(logits(0.5, 2.0), even))[0] == pytest.approx(-1.0, abs=0.15)
    assert np.diff(safe_shift(logits(0.7, 0.0), even))[0] == pytest.approx(0, abs=0.15)
    assert safe_shift(logits(0.9, 0.0), even) is None


def test_several_labels_are_monitored_and_taught(mix):
    texts, labels = opinions(700)
    tags = [
        ["good"] * label + ["pizza"] * ("pizza" in text) for text, label in zip(texts, labels, strict=True)
    ]
    model = Classifier(method_args=mix).fit(texts[:300], tags[:300])
    found = model.monitor(texts[300:])
    assert found.accuracy["low"] <= model.score(texts[300:], tags[300:]) <= found.accuracy["high"]
    turned = [sorted({*own} ^ {"good"}) for own in tags[300:]]
    taught = model.adapt(texts[300:], y=turned[:200] + [None] * 200)
    assert taught.score(texts[500:], turned[200:]) > model.score(texts[500:], turned[200:]) + 0.2


def test_reject_turns_away_the_strange_and_its_share_of_the_ordinary(command, mixed_run, tmp_path):
    texts = traffic(1000, 7)[0]
    file = write_jsonl(tmp_path / "new.jsonl", [*texts, " "], ["x"] * 1501)
    command(
        "predict",
        "--ckpt_path",
        mixed_run,
        "--input",
        file,
        "--output",
        tmp_path / "out.jsonl",
        "--reject",
        0.05,
        "--top_k",
        2,
    )
    rows = read_jsonl(tmp_path / "out.jsonl")
    is_away = np.array([row["reason"] == "unfamiliar" for row in rows])
    assert 0.02 < is_away[:1000].mean() < 0.09
    assert is_away[1000:1500].mean() > 0.9
    assert rows[-1]["reason"] == "blank"
    assert [row["prediction"] for row in rows[:-1]] == list(
        Classifier.load(mixed_run).predict(texts, reject=0.05)
    )
    assert all(
        row["top_k"] == sorted(row["probabilities"], key=row["probabilities"].get, reverse=True)
        for row in rows[:-1]
    )


def test_thresholds_and_explaining_another_label(command, mixed_run, tmp_path):
    model, texts = Classifier.load(mixed_run), opinions(200, 8)[0]
    chances = model.predict_proba(texts)[:, 1]
    least = float(np.quantile(chances, 0.2)) + 1e-9
    assert list(model.predict(texts, thresholds={"good": least}) == "good") == list(chances >= least)
    with pytest.raises(UserError, match="Did you mean"):
        model.predict(texts, thresholds={"god": 0.3})
    file = write_jsonl(tmp_path / "one.jsonl", texts[1:2], ["good"])
    command(
        "explain",
        "--ckpt_path",
        mixed_run,
        "--input",
        file,
        "--label",
        "bad",
        "--output",
        tmp_path / "out.jsonl",
    )
    (found,) = read_jsonl(tmp_path / "out.jsonl")
    assert (found["label"], found["truth"], found["probability"]) == (
        "bad",
        "good",
        pytest.approx(1 - chances[1], abs=1e-5),
    )
    assert found["runner_up"] == ("bad" if chances[1] > 0.5 else "good")


def test_an_older_run_says_what_it_lacks():
    from support import REPOSITORY

    with pytest.raises(UserError, match="no summary of its texts' vectors"):
        Classifier.load(REPOSITORY / "tests" / "fixtures" / "format-4-runs" / "run").predict(
            ["a"], reject=0.05
        )
