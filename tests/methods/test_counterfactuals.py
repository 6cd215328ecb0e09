"""Copies with the label flipped."""

import random

import numpy as np
import pytest
from method_samples import TIED, Given, assert_equal, examples, fit, prepared
from support import assert_same_weights, read_json, table_fit, write_jsonl

from ctl_lightning import Example, UserError
from ctl_lightning.encoders.word_encoder import WordEncoder
from ctl_lightning.methods import SFT, Deconfound, Method
from ctl_lightning.shifts.lexicon import ADJECTIVES
from ctl_lightning.shortcuts.counterfactuals import request
from ctl_lightning.shortcuts.counterfactuals.copies import flipped_copies
from ctl_lightning.shortcuts.counterfactuals.opposites import Opposites
from ctl_lightning.shortcuts.counterfactuals.pair_file import opposites_text, read_opposites

PAIRS = [
    Opposites(bad, good, "0", "1") for bad, good in zip(ADJECTIVES[0][:3], ADJECTIVES[1][:3], strict=True)
]


@pytest.fixture
def pair_file(tmp_path):
    (tmp_path / "pairs.txt").write_text("".join(f"{pair.opposite}, {pair.word}\n" for pair in PAIRS))
    return str(tmp_path / "pairs.txt")


def flips(rows, is_checked=False):
    copies = flipped_copies([Example(*row) for row in rows], PAIRS, is_checked)
    return {rows[copy.row][0]: copy.example[:2] for copy in copies}


def test_a_copy_swaps_the_words_of_its_own_label_alone():
    rows = [("A Disappointing, AWFUL but great day", "0"), ("an amazing greatness", "1"), ("great", "0")]
    rows += [("an unappetizing one", "0"), ("awful", "2")]
    assert flips(rows) == {
        rows[0][0]: ("A Great, AMAZING but great day", "1"),
        rows[1][0]: ("an awful greatness", "0"),
        rows[3][0]: ("a delicious one", "1"),
    }


def test_negations_flip_only_where_they_go_with_a_label():
    denied = [(f"it isn't {n}, I can't and won't, never again", "0") for n in range(30)]
    praised = [(f"{n} was so great and amazing", "1") for n in range(30)]
    made = flips(denied + praised)
    assert made[denied[0][0]] == ("it is 0, I can and will, again", "1")
    forms = {made[text][0].partition(" ")[2] for text, _ in praised}
    assert forms == {"was not so great and awful", "was so disappointing and awful"}
    assert not flips(denied + [(text, "1") for text, _ in denied])


def test_a_copy_is_dropped_if_its_other_words_still_say_the_old_label():
    rows = [(f"{word} {n}", label) for n in range(20) for word, label in (("awful", "0"), ("amazing", "1"))]
    rest = "stale soggy bland greasy nasty dry dull poor bad vile"
    rows += [(f"{word} {n}", "0") for n in range(20) for word in rest.split()]
    rows += [(f"disappointing {rest}", "0")]
    assert (
        rows[-1][0] in flips(rows) and rows[-1][0] not in flips(rows, True) and "awful 1" in flips(rows, True)
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("own.csv", opposites_text(PAIRS[:1])),
        ("semicolons.csv", "\ufeffWord;Opposite;;\r\ndisappointing;great;;\r\n"),
        ("spaces.txt", "# mine\ndisappointing great\nunseen words\n"),
        ("mapping.yaml", "disappointing: great"),
        ("lists.json", '[["disappointing", "great"]]'),
    ],
)
def test_pairs_in_each_form_get_their_labels(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_opposites(tmp_path / name, examples(TIED)) == PAIRS[:1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no pairs"),
        ("good, bad, ugly", "is no pair"),
        ("good, bad, 1, zero", "two different labels"),
        ("# ctl-lightning opposites, format 2\ngood, bad", "format 2"),
    ],
)
def test_bad_pairs_are_refused(tmp_path, content, message):
    (tmp_path / "pairs.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_opposites(tmp_path / "pairs.csv", examples(TIED))


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("ture", "there is no file"),
        ({0: "bad"}, "two to 10"),
        ({0: "bad", 2: "good"}, "no label"),
        ({0: "a", 1: ""}, "no words"),
    ],
)
def test_bad_requests_are_refused(backbone, wanted, message):
    with pytest.raises(UserError, match=message):
        fit(
            Deconfound(backbone=backbone, audit_backbone=backbone, counterfactuals=wanted),
            Given(examples(TIED)),
        )


def made_up(own_words, seed=0):
    """Each label's words among a thousand others that the encoder knows."""
    encoder, rng = WordEncoder(), random.Random(seed)
    filler = encoder.words_by_nearness(["the"])[5000:15000:10]
    labels = [rng.choice(list(own_words)) for _ in range(1500)]
    texts = (
        " ".join(["it was the", *rng.choices(filler, k=5), *rng.choices(own_words[label], k=2)])
        for label in labels
    )
    return [*map(Example, texts, labels)], encoder


@pytest.mark.slow
@pytest.mark.parametrize("wanted", [True, {"down": "fall lower", "up": ["rise", "higher"]}])
def test_opposites_come_from_the_data_and_a_topic_stays_out(wanted):
    up = "increased rose higher gained larger improved stronger profit faster more expanded rising growth sushi"
    down = (
        "decreased fell lower lost smaller worsened weaker loss slower fewer reduced falling decline guitar"
    )
    rows, encoder = made_up({"up": up.split(), "down": down.split(), "flat": ["table", "chair", "sofa"]})
    pairs = {frozenset([p[::2], p[1::2]]) for p in request.found_opposites(wanted, rows, encoder)}
    for high, low in (("increased", "decreased"), ("larger", "smaller"), ("stronger", "weaker")):
        assert {(high, "up"), (low, "down")} in pairs
    assert not any(("sushi", "up") in pair and ("guitar", "down") in pair for pair in pairs)


@pytest.mark.slow
def test_topics_have_no_opposites():
    food = "pizza cheese oven recipe soup garlic butter dinner salad bread onion rice"
    cars = "engine tire brake truck highway diesel garage sedan wheel driver fuel traffic"
    assert request.found_opposites(True, *made_up({"food": food.split(), "cars": cars.split()})) == []


def test_where_flips_make_no_sense_it_says_so_and_is_sft(backbone, caplog):
    train = [e._replace(pair="our lunch") for e in examples(TIED, grouped=False)]
    ours = Deconfound(backbone=backbone, shortcuts=[], counterfactuals=True)
    assert_equal(*(fit(model, Given(train))["state_dict"] for model in (ours, SFT(backbone=backbone))))
    assert "Training without counterfactuals: the label of a pair" in caplog.text


def test_copies_are_trained_on_alone_and_reverse_their_originals_offsets(backbone, pair_file):
    train, val = examples(TIED, grouped=False), examples(TIED, 1, grouped=False)
    model = Deconfound(backbone=backbone, shortcuts=["pizza"], offset="all", counterfactuals=pair_file)
    model = prepared(model, Given(train, val))
    assert model.val_set.examples == val and model.train_set.examples[:64] == train
    rows, offsets = [copy.row for copy in model.copies], model.training_state["offsets"]
    assert len(rows) > 60 and offsets.min() < -0.5
    assert (model.train_set.labels[64:] == 1 - model.train_set.labels[rows]).all()
    assert (offsets[64:] == offsets[rows].flip(1)).all()


@pytest.mark.slow
def test_a_cue_that_settles_the_label_stops_counting(backbone, pair_file):
    data = Given(examples({(0, 0): 100, (1, 1): 100}, grouped=False), batch_size=20)
    test = examples({(0, 1): 50, (1, 0): 50}, seed=2)

    def accuracy(model):
        model = Method.from_checkpoint(fit(model, data, max_epochs=5))
        return np.mean(model.predict_proba([e.text for e in test]).argmax(1) == [int(e.label) for e in test])

    assert accuracy(SFT(backbone=backbone, lr=1e-2)) < 0.5
    assert accuracy(Deconfound(backbone=backbone, lr=1e-2, shortcuts=[], counterfactuals=pair_file)) > 0.9


@pytest.mark.slow
def test_a_run_stores_its_pairs_and_they_train_the_same_model(command, backbone, pair_file, tmp_path):
    rows = examples(TIED)
    data = write_jsonl(tmp_path / "rows.jsonl", [e.text for e in rows], [e.label for e in rows])
    first, second, begin = tmp_path / "first", tmp_path / "second", table_fit("Deconfound", backbone, data)
    assert (
        "great/disappointing" in command(*begin, "--model.counterfactuals", pair_file, "--output", first).err
    )
    command(*begin, "--model.counterfactuals", first / "used-opposites.csv", "--output", second)
    (first / "used-opposites.csv").unlink()
    for run in (first, second):
        command("fit", "--ckpt_path", run, "--trainer.max_epochs", 3)
    assert_same_weights(first / "last.ckpt", second / "last.ckpt")
    command("test", "--ckpt_path", first)
    results = read_json(first / "results.json")
    assert results["splits"]["val"]["n"] == 6 and results["counterfactuals"]["copies"] > 50
