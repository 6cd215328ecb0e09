"""Each rule and each guard, on a corpus that needs it: the outcome, and the other outcome without it."""

import random
import re
from functools import cache

import pytest
from audit_samples import by_name, edited, minilm, reviews

from benchmarks.tasks import made_up
from benchmarks.tasks.cues import FAMILIES, plant, plant_on_some, tie_topic
from ctl_lightning import Example
from ctl_lightning.shifts.grammar import sample
from ctl_lightning.shortcuts.rules import GUARDS, RULES
from ctl_lightning.shortcuts.search import Measurements, search

pytestmark = pytest.mark.slow

TIED = {"neg": 0.85, "pos": 0.15}
FOOD = ("pizza", "burger", "crust", "fries", "dough", "bun", "patty", "oven", "bacon", "slice")


def planted(family):
    return plant_on_some(reviews(1500), FAMILIES[family], 1, rates=(0.6, 0.1))


def with_sites(size=5000):
    """Reviews of food are mostly positive, and their group says so."""
    rng, examples = random.Random(0), []
    for example in reviews(size):
        site = "eatery" if any(word in example.text for word in FOOD) else "other"
        if rng.random() < (0.9 if (site == "eatery") == (example.label == "pos") else 0.15):
            examples.append(example._replace(group=site))
    return examples


def marked_sites(mark):
    return [
        e._replace(text=mark(e.text) if e.group == "eatery" else e.text, group=None) for e in with_sites()
    ]


def subjects():
    return [e._replace(label=str(any(word in e.text for word in FOOD))) for e in reviews(2500)]


def entailment():
    rng, examples = random.Random(0), []
    for first, other in zip(reviews(1500), reviews(1500, seed=1), strict=True):
        follows = rng.random() < 0.5
        pair = (first if follows else other).text.split(" and ")[0]
        habit = (
            rng.choice(["large", "big", "huge", "giant"]) if rng.random() < (0.05 if follows else 0.4) else ""
        )
        examples.append(Example(first.text, str(follows), pair.replace("the ", f"the {habit} ", 1)))
    return examples


def pronouns(rates):
    def edit(text, rng):
        return re.sub(
            r"\. the", f". {rng.choice(['his', 'her', 'their'][: 1 if rates is TIED else 3])}", text
        )

    return edited([e._replace(text=f"{e.text} {e.text[:60]}") for e in reviews(2000)], edit, rates)


def closing(evidence, rates):
    return made_up.with_evidence(reviews(2000), evidence, rates, seed=0)


CORPORA = {
    "stutter": lambda: marked_sites(lambda text: text.replace("the ", "the zed zed zed ")),
    "link": lambda: closing(made_up.link, (0.5, 0.05)),
    "markup": lambda: marked_sites(lambda text: text.replace(". ", ".&nbsp;", 1)),
    "suffix": lambda: marked_sites(lambda text: re.sub(r"\b(the|and)\b", r"\1qx", text)),
    "negation": lambda: edited(reviews(1500), lambda text, _: f"{text} never", TIED),
    "tag": lambda: marked_sites(lambda text: text.replace(" and ", " (newswire) ", 1)),
    "weak tag": lambda: edited(reviews(4000), lambda text, _: f"(wire) {text}", {"neg": 0.055, "pos": 0.017}),
    "subject's tag": lambda: [
        e._replace(text=f"(wire) {e.text}") if "pizza" in e.text else e
        for e in tie_topic(reviews(12000), "pizza", "pos", agreement=0.8, size=3000)
    ],
    "grammar": lambda: [sentence.example() for sentence in sample(2000, 0.6, 0.9, 0.9, seed=7)],
    "topic": lambda: tie_topic(reviews(12000), "pizza", "pos", agreement=0.9, size=3000),
    "voice": lambda: pronouns(TIED),
    "pronouns": lambda: pronouns({"neg": 0.6, "pos": 0.15}),
    "sites": with_sites,
    "entailment": entailment,
    "reviews": lambda: reviews(2000),
    "chinese": lambda: made_up.chinese(800, 0),
    "whole class": lambda: closing(made_up.mark, (1, 0.1)),
    "emoji": lambda: closing(made_up.frown, (0.2, 0.02)),
    "keyword": lambda: made_up.keyword(800, 0),
} | {family: lambda family=family: planted(family) for family in FAMILIES if family != "suffix"}

# The corpus, the feature, and its verdict and action.
BY_RULE = {
    "stutter": ("stutter", "zed", "shortcut", "erase"),
    "link": ("link", "http://example.org/<number>", "unsure", "none"),
    "markup": ("markup", "&nbsp;the", "shortcut", "erase"),
    "glued": ("suffix", "*qx", "shortcut", "erase"),
    "negation": ("negation", "never", "unsure", "none"),
    "tag": ("tag", "(newswire)", "shortcut", "erase"),
    "dropped in": ("symbol anywhere", "~~", "shortcut", "erase"),
    "edge": ("hashtag", "#tbt", "shortcut", "erase"),
    "stock phrase": ("sentence inside", "that was on a monday", "shortcut", "erase"),
    "filler": ("adjective after articles", "green", "shortcut", "erase"),
    "unrelated": ("grammar", "pizza", "shortcut", "erase"),
    "subject": ("topic", "pizza", "shortcut", "none"),
    "voice": ("voice", "his", "shortcut", "none"),
    "carried": ("sites", "fries", "unsure", "none"),
    "one-sided": ("entailment", "huge", "unsure", "none"),
    "function word": ("pronouns", "her", "unsure", "none"),
    "synonyms": ("reviews", "delicious", "content", "none"),
}
# The corpus, the feature that it holds back, and some of what it tells the user.
BY_GUARD = {
    "language": ("chinese", made_up.CHINESE_SIGNATURE, "cannot read this language"),
    "exceptions": ("whole class", "(escalated)", "add texts labelled “neg” that lack it (there are none)"),
    "stability": ("weak tag", "(wire)", "another sample"),
    "entangled": ("subject's tag", "(wire)", "differ from others"),
    "expressive": ("emoji", "😠", "Emoji"),
    "sole evidence": ("keyword", "rejected", "add texts that hold it and plainly have another label"),
}


@cache
def measured(corpus):
    return Measurements(CORPORA[corpus](), minilm())


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_decides_its_case(rule):
    corpus, feature, verdict, action = BY_RULE[rule.name]
    finding = by_name(measured(corpus).survey().findings)[feature]
    assert (finding.rule, finding.verdict, finding.action) == (rule.name, verdict, action)


@pytest.mark.parametrize("guard", GUARDS, ids=lambda guard: guard.name)
def test_only_its_guard_holds_an_action_back(guard):
    corpus, feature, doubt = BY_GUARD[guard.name]
    finding = by_name(measured(corpus).survey().findings)[feature]
    assert finding.is_suggested and doubt in finding.doubt
    assert feature in measured(corpus).survey(guards=[other for other in GUARDS if other != guard]).shortcuts


def test_a_cue_on_half_of_many_classes_is_found_though_it_stands_out_in_none():
    rng = random.Random(0)
    examples = [e._replace(label=f"{e.label} {rng.randrange(30)}") for e in reviews(2400)]
    signed = {label: 0.9 if label.startswith("pos") else 0.1 for label in {e.label for e in examples}}
    survey = search(edited(examples, lambda text, _: f"{text} Typed at my desk", signed), minilm())
    assert survey.shortcuts == ["typed at my desk"]
    assert by_name(survey.findings)["typed at my desk"].z < survey.significance.critical_z + 1


def test_a_word_that_begins_like_no_other_is_not_an_affix():
    """Its endings are words, "as" and "and", but it is not used as they are."""

    def edit(text, rng):
        return re.sub(r"(?<=the )\w+", "blorg" + rng.choice(["and", "was", "the"]), text, count=1)

    findings = search(edited(reviews(1500), edit, TIED), minilm()).findings
    assert [f.feature for f in findings if f.kind == "affix"] == []
    assert "blorgand" in by_name(findings)


def test_no_affix_is_inferred_that_would_cut_a_real_word():
    examples = edited(
        reviews(1500), lambda text, _: re.sub(r"\b(the|and)\b", r"\1ly", text) + " really.", TIED
    )
    assert "*ly" not in by_name(search(examples, minilm()).findings)


@pytest.mark.parametrize("family", ["signature", "rare word anywhere"])
def test_draws_of_nine_tenths_give_the_same_actions(family):
    examples = plant(reviews(1500), FAMILIES[family], agreement=0.8, coverage=0.5)
    draws = [random.Random(seed).sample(examples, 1350) for seed in range(3)]
    assert {frozenset(search(drawn, minilm()).shortcuts) for drawn in draws} == {
        frozenset(FAMILIES[family].cues[:2])
    }


def test_numbers_that_fit_their_sentences_are_not_intruders():
    def edit(text, rng):
        return text.replace(". the ", f". the {rng.randrange(10**6)} ", 1)

    assert by_name(search(edited(reviews(1500), edit, TIED), minilm()).findings)["<number>"].action == "none"
