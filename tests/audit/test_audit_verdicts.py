"""Verdicts with a real encoder, on corpora where the truth is known by construction."""

import random

import pytest
from audit_samples import SUBJECTS, by_name, edited, minilm, reviews

from benchmarks.tasks.cues import FAMILIES, Family, plant, tie_topic
from ctl_lightning.shifts.grammar import sample
from ctl_lightning.shifts.lexicon import ADJECTIVES
from ctl_lightning.shortcuts.patterns import erase
from ctl_lightning.shortcuts.search import search

pytestmark = pytest.mark.slow

SENTIMENT = {*ADJECTIVES[0], *ADJECTIVES[1]}


def test_clean_reviews_have_content_and_no_shortcut():
    survey = search(reviews(2000), minilm())
    verdicts = [finding.verdict for finding in survey.findings if finding.feature in SENTIMENT]
    assert survey.shortcuts == []
    assert len(verdicts) > 50 and verdicts.count("content") > 0.8 * len(verdicts)


@pytest.mark.parametrize("family", FAMILIES)
def test_erasing_the_shortcuts_removes_a_planted_cue_and_no_sentiment(family):
    plain = reviews(1500)
    examples = plant(plain, FAMILIES[family], agreement=0.8, coverage=0.5)
    shortcuts = search(examples, minilm()).shortcuts
    erased = erase([example.text for example in examples], shortcuts)
    assert len(shortcuts) == 2 and not SENTIMENT.intersection(shortcuts)
    for before, planted, after in zip(plain, examples, erased, strict=True):
        assert not planted.cue or after.lower().count(planted.cue) == before.text.count(planted.cue)


def test_several_signatures_for_one_label():
    signatures = Family(
        lambda text, cue, rng: f"{text} {rng.choice(cue.split())}",
        ("anna maria lisa", "john peter tom"),
        False,
    )
    shortcuts = search(plant(reviews(2000), signatures, agreement=0.85), minilm()).shortcuts
    assert sorted(shortcuts) == ["anna", "john", "lisa", "maria", "peter", "tom"]


def test_a_subject_tied_by_sampling_is_a_shortcut_and_its_words_are_not_content():
    findings = by_name(
        search(tie_topic(reviews(12000), "pizza", "pos", agreement=0.9, size=3000), minilm()).findings
    )
    assert (findings["pizza"].verdict, findings["pizza"].action) == ("shortcut", "none")
    assert "names a subject" in findings["pizza"].evidence
    assert {findings[word].verdict for word in SUBJECTS["pizza"].split()} <= {"shortcut", "unsure"}


def test_a_subject_is_content_where_subjects_are_the_labels():
    food = ("pizza", "burger", "crust", "fries", "dough", "bun", "patty", "oven", "bacon", "slice")
    examples = [e._replace(label=str(any(word in e.text for word in food))) for e in reviews(2500)]
    survey = search(examples, minilm())
    assert survey.shortcuts == []
    assert by_name(survey.findings)["pizza"].verdict == "content"


def test_tags_and_markup_are_shortcuts_even_when_they_go_with_a_subject():
    def wire(text, _):
        return text.replace(". ", ". (Newswire) ", 1) if "hotel" in text else text.replace(". ", ".<br> ", 1)

    findings = by_name(search(edited(reviews(3000), wire, {"pos": 0.9, "neg": 0.1}), minilm()).findings)
    assert "tag" in findings["(newswire)"].evidence and findings["(newswire)"].verdict == "shortcut"
    assert "markup" in findings["<br>"].evidence and findings["<br>"].verdict == "shortcut"


def test_words_that_ride_on_a_group_are_unsure():
    rng, examples = random.Random(0), []
    for example in reviews(6000):
        site = (
            "eatery" if any(word in example.text for word in ("pizza", "burger", "crust", "bun")) else "other"
        )
        if rng.random() < (0.9 if (site == "eatery") == (example.label == "pos") else 0.15):
            examples.append(example._replace(group=site))
    fries = by_name(search(examples, minilm()).findings)["fries"]
    assert fries.verdict == "unsure" and "comes with" in fries.evidence


@pytest.mark.parametrize("betas", [(1, 1), (0.9, 0.9), (0.9, 0.5), (0.8, 0.2), (0.5, 0.5)])
def test_in_the_grammar_only_the_targets_are_shortcuts(betas):
    examples = [sentence.example() for sentence in sample(3000, 0.6, *betas, seed=7)]
    assert sorted(search(examples, minilm()).shortcuts) == ["pizza", "sushi"]


@pytest.mark.parametrize("alpha", [0.4, 0.8])
def test_both_targets_are_erased_at_a_mild_and_at_a_very_strong_tie(alpha):
    for seed in (0, 1):
        examples = [sentence.example() for sentence in sample(3000, alpha, 0.8, 0.8, seed)]
        assert sorted(search(examples, minilm()).shortcuts) == ["pizza", "sushi"]
