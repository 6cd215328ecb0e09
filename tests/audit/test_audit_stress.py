"""Edits and stress tests, against models whose behaviour is known."""

import random

import numpy as np
import pytest
from audit_samples import HashEncoder, by_name, edited, noise

from ctl_lightning import Example
from ctl_lightning.shortcuts import edits
from ctl_lightning.shortcuts.invariances.reading import read_invariances
from ctl_lightning.shortcuts.search import search
from ctl_lightning.shortcuts.stress import StressTester


@pytest.fixture(scope="module")
def stamped():
    plain = noise(800)
    examples = edited(plain, lambda text, _: f"{text} alpha", {"a": 0.6, "b": 0.1})
    examples = edited(
        examples, lambda t, _: t if "alpha" in t else f"{t} omega", {"a": 0.2, "b": 0.7}, seed=2
    )
    return examples, search(examples, HashEncoder()).findings


def stress(stamped, rule):
    examples, findings = stamped
    tester = StressTester(examples, findings, lambda batch: [rule(e.text.split()) for e in batch], 50, seed=0)
    return tester.feature(by_name(findings)["alpha"])


def test_a_model_that_reads_only_the_cue(stamped):
    test = stress(stamped, lambda words: "a" if "alpha" in words else "b")
    assert (test.remove.texts, test.remove.share, test.insert.share, test.reliance) == (50, 1, 1, 1)
    assert test.remove_control.changed == test.insert_control.changed == 0
    flip = test.remove.flips[0]
    assert (flip.before, flip.was, flip.now) == (f"{flip.after} alpha", "a", "b")


def test_reliance_sees_what_only_a_swap_shows(stamped):
    test = stress(stamped, lambda words: "b" if "omega" in words else "a")
    assert (test.remove.share, test.swapped_for, test.swap.share, test.reliance) == (0, "omega", 1, 1)


def test_the_control_shows_a_model_that_any_edit_upsets(stamped):
    test = stress(stamped, lambda words: "ab"[len(words) % 2])
    assert test.remove.share == test.remove_control.share == test.insert_control.share == 1
    assert test.swap.share == 0


def test_an_invariance_swaps_both_texts_of_a_pair_alike():
    examples = [Example(f"Anna ran {n} laps", "a", "so anna ran") for n in range(9)] + [
        Example("Annals", "b", "x")
    ]
    seen = []

    def predict(batch):
        seen.extend(batch)
        return [str("Maria" in e.text) for e in batch]

    test = StressTester(examples, [], predict, 50, seed=0).invariance(read_invariances([["anna", "maria"]]))
    assert (test.swap.texts, test.swap.changed, test.control.changed) == (9, 9, 0)
    assert Example("Maria ran 0 laps", "a", "so maria ran") in seen
    assert len(seen) == len(set(seen))


@pytest.mark.parametrize(
    ("name", "donor", "expected"),
    [
        ("*xx", "Thexx dog andxx I", "thexx cat saw thexx bird"),
        ("[ref-<number>]", "[REF-12] a dog", "[REF-12] the cat saw the bird"),
        ("bye now", "a dog Bye now", "the cat saw the bird Bye now"),
    ],
)
def test_an_insertion_copies_the_donors_way(name, donor, expected):
    assert edits.insert("the cat saw the bird", name, donor, random.Random(0)) == expected


def test_the_control_drops_as_many_words_and_keeps_the_feature():
    results = [
        edits.remove_others("a b c to you d e", "to you", random.Random(seed), ["c"]) for seed in range(10)
    ]
    assert all("c to you" in text for text in results)
    assert np.unique([len(text.split()) for text in results]).tolist() == [5]
