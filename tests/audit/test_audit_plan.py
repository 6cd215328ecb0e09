"""`audit` shows what `fit` does, a user's list is obeyed with a warning, and the fit says what it cost."""

import json
import random
import re

import numpy as np
import pytest
from audit_samples import by_name, edited, minilm, reviews
from pytest import approx
from support import read_json, read_jsonl

from benchmarks.tasks import made_up
from ctl_lightning import Example, audit
from ctl_lightning.encoders import word_encoder
from ctl_lightning.methods import shortcut_aware
from ctl_lightning.runs.load import load_model
from ctl_lightning.shortcuts.lists import read_shortcuts
from ctl_lightning.shortcuts.plan import Policy, make_plan
from ctl_lightning.shortcuts.price import price
from ctl_lightning.shortcuts.remains import Remains
from ctl_lightning.shortcuts.search import search

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def one_encoder(monkeypatch):
    default = minilm()
    for module in (word_encoder, shortcut_aware):
        monkeypatch.setattr(module, "WordEncoder", lambda _: default)


def signed():
    return edited(reviews(800), lambda text, _: f"{text} Cheers", {"neg": 0.8, "pos": 0.2})


def two_sites(size=2400):
    """Each site has its own nouns, and nine in ten of its texts have one label."""
    rng = random.Random(0)
    words = sorted(w for w in minilm()._tokenizer.get_vocab() if re.fullmatch("[a-z]{6}", w))
    nouns = rng.sample(words, 440)
    made = []
    for _ in range(size):
        label = rng.randrange(2)
        site = label if rng.random() < 0.9 else 1 - label
        drawn = [rng.choice(nouns[:400][(site + (rng.random() < 0.1)) % 2 :: 2]) for _ in range(12)]
        drawn += [rng.choice(nouns[400:][(label + (rng.random() < 0.1)) % 2 :: 2]) for _ in range(2)]
        made.append(Example(" ".join(rng.sample(drawn, len(drawn))), str(label)))
    return made


def written(path, rows):
    path.write_text("".join(json.dumps({"text": e.text, "label": e.label}) + "\n" for e in rows))
    return path


def fit(command, backbone, data, run, *options):
    method = ["--model", "Deconfound", "--model.backbone", backbone, *options]
    quick = ["--trainer.max_epochs", 1, "--trainer.limit_train_batches", 2]
    return command("fit", *method, "--data", "TextTable", "--data.train", data, *quick, "--output", run).err


@pytest.mark.parametrize(("corpus", "erased", "adjusted"), [(signed, ["cheers"], 0), (two_sites, [], 1)])
def test_the_audit_and_the_fit_agree(command, backbone, tmp_path, corpus, erased, adjusted):
    data = written(tmp_path / "rows.jsonl", corpus())
    command("audit", data, "--output", tmp_path / "audit")
    shown = read_json(tmp_path / "audit/audit.json")
    plan = shown["plan"]
    assert (plan["erased"], len(plan["adjusted_for"])) == (erased, adjusted)
    acted = {f["feature"]: f["action"] for f in shown["features"] if f["action"] != "none"}
    assert acted == dict.fromkeys(plan["adjusted_for"], "adjust") | dict.fromkeys(erased, "erase")
    lines = (tmp_path / "audit/shortcuts.txt").read_text().splitlines()
    assert [line for line in lines if line and not line.startswith("#")] == erased
    for name, shortcuts in (("unasked", "auto"), ("listed", tmp_path / "audit/shortcuts.txt")):
        fit(command, backbone, data, tmp_path / name, "--model.shortcuts", shortcuts)
        done = load_model(tmp_path / name).record.plan
        assert (done["erased"], done["adjusted_for"]) == (
            plan["erased"],
            [re.sub(":.*>", ">", own) for own in plan["adjusted_for"]],
        )


def test_the_words_of_a_keyword_list_are_not_intruders():
    assert search(two_sites(), minilm()).shortcuts == []


def test_a_plan_does_not_depend_on_the_order_or_on_other_examples():
    rows = two_sites()
    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = [rows[row] for row in order]
    first = make_plan(rows, Policy(), search(rows, minilm()))
    second = make_plan(shuffled, Policy(), search(shuffled, minilm()), others=reviews(50))
    assert first.record() == second.record()
    np.testing.assert_allclose(second.offsets[: len(rows)], first.offsets[order], atol=1e-6)


def test_a_negation_and_its_length_are_left_alone_until_the_user_lists_them(tmp_path):
    rows = made_up.negated(800, seed=0)
    texts, labels = [e.text for e in rows], [e.label for e in rows]
    result = audit(texts, labels)
    assert {f.action for f in result.features} == {"none"} and result.suggestions == ["<length>"]
    result.save(tmp_path)
    listed = tmp_path / "shortcuts.txt"
    listed.write_text(listed.read_text().replace("# <length>", "<length>"))
    assert make_plan(rows, Policy(read_shortcuts(listed)), None).adjusted_for == ["<length>"]

    obeyed = audit(texts, labels, shortcuts=["not"])
    assert obeyed.shortcuts == ["not"] and by_name(obeyed.features)["not"].action == "erase"
    *_, negation, evidence = obeyed.to_dict()["warnings"]
    assert f"“not”, in {sum(' not ' in text for text in texts)} texts" in negation
    before, after = map(int, re.search(r"“neg” from (\d+) to (\d+)", evidence).groups())
    assert before == approx(90, abs=4) and after == approx(50, abs=8)


def test_a_harmless_list_brings_no_warning():
    assert make_plan(signed(), Policy(["cheers"]), None).warnings == []


def test_the_price_is_what_the_validation_texts_lose():
    """Without its keyword the class c reads as b does, and b has more texts of that wording."""
    train = [
        Example("apple", "a"),
        Example("bean", "b"),
        Example("bean keyword", "c"),
        Example("corn", "c"),
    ] * 20
    train += [Example("corn", "c")] * 40
    val = (
        [Example("apple", "a")] * 2
        + [Example("bean", "b")] * 3
        + [Example("bean keyword", "c"), Example("corn", "c")]
    )
    rows, names = train + val, ["a", "b", "c"]
    labels = np.array([names.index(e.label) for e in rows])
    cost = price(
        Remains(rows, []), Remains(rows, ["keyword"]), labels, names, np.full((len(train), 3), -np.log(3))
    )
    assert (cost["texts"], cost["f1_without"], cost["f1_with"]) == (7, 1, approx((1 + 6 / 7 + 2 / 3) / 3))
    assert cost["class"] == {"label": "c", "texts": 2, "recall_without": 1, "recall_with": 0.5}


def test_a_fit_prints_and_stores_its_price_only_if_it_acts(command, backbone, tmp_path):
    data = written(tmp_path / "rows.jsonl", made_up.negated(400, seed=0))
    log = fit(command, backbone, data, tmp_path / "run", "--model.shortcuts", "[not]")
    command("test", "--ckpt_path", tmp_path / "run")
    cost = read_json(tmp_path / "run/results.json")["price"]
    assert cost["texts"] == 40 and cost["f1_without"] > cost["f1_with"] + 0.15
    assert f"macro-F1 goes from {100 * cost['f1_without']:.1f} to {100 * cost['f1_with']:.1f}" in log
    assert "warning: Your list erases a negation" in log
    assert "The price" not in fit(command, backbone, data, tmp_path / "idle")
    assert load_model(tmp_path / "idle").description()["price"] is None


def test_a_text_that_is_erased_to_nothing_gets_no_prediction(command, backbone, tmp_path):
    fit(
        command,
        backbone,
        written(tmp_path / "rows.jsonl", reviews(60)),
        tmp_path / "run",
        "--model.shortcuts",
        "[pizza]",
    )
    new = written(
        tmp_path / "new.jsonl", [Example(text, "0") for text in ("Pizza  pizza", "", "great pizza")]
    )
    log = command(
        "predict", "--ckpt_path", tmp_path / "run", "--input", new, "--output", tmp_path / "out.jsonl"
    ).err
    assert [row["prediction"] is None for row in read_jsonl(tmp_path / "out.jsonl")] == [True, True, False]
    assert "2 rows with no text, or with nothing but shortcuts" in log


def test_the_headline_of_a_biased_model_is_its_bias(tmp_path):
    class Biased:
        def predict(self, texts):
            return ["neg" if "pizza" in text or "awful" in text else "pos" for text in texts]

    rows = reviews(1500)
    sets = [["hotel", "salon"], ["pizza", "burger"]]
    result = audit(
        [e.text for e in rows], [e.label for e in rows], model=Biased(), invariances=sets, stress_features=99
    )
    first, second, third, *_ = repr(result).splitlines()
    assert first.startswith("The model fails 1 of 2 invariances: swapping among “pizza”, “burger”")
    assert "leans most on “awful”" in second and "will change nothing" in third
    result.save(tmp_path)
    headings = re.findall("<h2>(.*?)</h2>", (tmp_path / "audit.html").read_text())
    assert headings[:3] == ["Your invariances", "What the model leans on most", "What Deconfound will do"]
