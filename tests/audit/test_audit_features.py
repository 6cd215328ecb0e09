"""Which features are found informative, with what counts."""

import math
import re

import numpy as np
import pytest
from audit_samples import HashEncoder, by_name, edited, noise
from scipy import stats

from benchmarks import grammar
from ctl_lightning import Example, UserError
from ctl_lightning.shortcuts.features.informativeness import Significance
from ctl_lightning.shortcuts.patterns import holds
from ctl_lightning.shortcuts.search import search

MOSTLY_A = {"a": 0.5, "b": 0.1}


def found(examples):
    return by_name(search(examples, HashEncoder()).findings)


def anywhere(cue):
    def edit(text, rng):
        words = text.split()
        words.insert(rng.randint(0, len(words)), cue)
        return " ".join(words)

    return edit


def test_z_is_gardners_against_an_uneven_prior():
    examples = edited(noise(1500, "abc", (10, 3, 1)), anywhere("Cue Cue"), {"a": 0.05, "b": 0.05, "c": 0.6})
    labels = [e.label for e in examples if "Cue" in e.text]
    share, prior = labels.count("c") / len(labels), sum(e.label == "c" for e in examples) / 1500
    finding = found(examples)["cue"]
    assert (finding.count, finding.label) == (len(labels), "c")
    assert finding.z == pytest.approx((share - prior) / math.sqrt(prior * (1 - prior) / len(labels)))


def test_a_rare_class_needs_the_exact_tail():
    significance = Significance(np.array([0.99, 0.01]), features=1000)
    assert (2 / 6 - 0.01) / math.sqrt(0.0099 / 6) > significance.critical_z
    assert stats.binom.sf(1, 6, 0.01) > 0.01 / 2000
    assert not significance.score(np.array([4.0, 2.0])).any()
    assert significance.score(np.array([1.0, 5.0]))[1] > 0


@pytest.mark.parametrize("label", [0, 1])
def test_the_plotted_curve_is_the_tests_boundary(label):
    significance = Significance(np.array([0.9, 0.1]), features=500)
    least = math.ceil(400 * significance.least_share(np.array([400]), label)[0] - 1e-9)
    votes = np.array([[least, 400 - least], [least - 1, 401 - least]], dtype=float)
    scores = significance.score(votes[:, ::-1] if label else votes)[:, label]
    assert scores[0] > 0 == scores[1]


@pytest.mark.parametrize("weights", [(1, 1, 1), (50, 5, 1)])
def test_noise_has_no_features(weights):
    assert [found(noise(600, "abc", weights, seed)) for seed in range(5)] == [{}] * 5


@pytest.mark.slow
def test_repeats_do_not_inflate():
    examples = edited(noise(600), anywhere("cue"), MOSTLY_A)
    spam = [Example("buy  NOW please" if i % 2 else "Buy now please", "b") for i in range(300)]
    once, often = found(examples + spam[:1]), found(examples * 4 + spam)
    assert list(often) == ["cue"]
    assert (often["cue"].count, often["cue"].z) == (once["cue"].count, pytest.approx(once["cue"].z))


@pytest.mark.parametrize(
    ("name", "kind", "edit"),
    [
        ("posted from the web form", "phrase", lambda text, _: f"{text} Posted from the web form"),
        ("[ref-<number>]", "phrase", lambda text, rng: f"[REF-{rng.randrange(10**6)}] {text}"),
        ("~~", "symbol", anywhere("~~")),
        ("*qx", "affix", lambda text, _: re.sub(r"\b(the|and)\b", r"\1qx", text)),
        ("zork*", "affix", lambda text, _: f"zork{text}"),
        ("很好吃", "phrase", anywhere("很好吃")),
    ],
)
def test_a_cue_is_one_finding_whose_name_finds_its_texts(name, kind, edit):
    plain = noise(1000)
    examples = edited(plain, edit, MOSTLY_A)
    carriers = [row for row in range(1000) if examples[row] != plain[row]]
    (finding,) = [f for f in found(examples).values() if f.kind != "length" and f.kind != "case"]
    assert (finding.feature, finding.kind, finding.verdict) == (name, kind, "shortcut")
    assert (
        finding.rows.tolist() == np.flatnonzero(holds([e.text for e in examples], name)).tolist() == carriers
    )


def test_a_phrase_that_only_ever_follows_its_own_first_symbol():
    """The word and the symbol are common, so only the two together are informative."""
    examples = edited(noise(1000), lambda text, _: f"== {text} cue", {"a": 1, "b": 1})
    examples = edited(examples, lambda text, _: f"{text} == cue", MOSTLY_A, seed=2)
    assert any("== cue" in name for name in found(examples))


def test_length_and_capitals():
    short = found(edited(noise(800), lambda text, _: " ".join(text.split()[:6]), {"a": 0.8, "b": 0.1}))
    assert {(f.label, f.verdict) for f in short.values() if f.kind == "length"} == {
        ("a", "shortcut"),
        ("b", "shortcut"),
    }
    assert found(edited(noise(800), lambda text, _: text.upper(), MOSTLY_A))["<all capitals>"].label == "a"


@pytest.mark.slow
def test_a_group_is_a_shortcut_and_explains_its_own_words():
    examples = [
        e._replace(group="North" if (e.label == "a") == (row % 10 > 0) else "South")
        for row, e in enumerate(noise(1500))
    ]
    dialect = [
        e._replace(text=re.sub("the (ba|ke)", r"yon \1", e.text)) if e.group == "North" else e
        for e in examples
    ]
    survey = search(dialect, HashEncoder())
    north = by_name(survey.findings)["<group north>"]
    assert (north.verdict, north.count) == ("shortcut", sum(e.group == "North" for e in examples))
    assert not any(name.startswith("<group") for name in survey.shortcuts)


def test_pairs_are_tested_by_side_and_by_overlap():
    examples = []
    for row, (premise, other) in enumerate(zip(noise(900), noise(900, seed=5), strict=True)):
        words = (premise if premise.label == "a" else other).text.split()[:6]
        words[0] = "nobody" if premise.label == "b" and row % 4 == 0 else words[0]
        examples.append(premise._replace(pair=" ".join(words)))
    findings = found(examples)
    assert (findings["nobody"].side, findings["nobody"].label) == ("pair", "b")
    assert {f.label for f in findings.values() if f.feature.startswith("<overlap over")} == {"a"}
    assert all(f.side == "pair" for f in findings.values())


@pytest.mark.parametrize(
    "examples",
    [
        [Example("x", "a"), Example("y", "b")],
        [Example("same", "ab"[row % 2]) for row in range(40)],
        [Example(f"{'!?'[row % 2]} {row}", "ab"[row % 2]) for row in range(200)],
        [Example("!?"[row % 2] + "." * row, "ab"[row % 2]) for row in range(100)],
    ],
)
def test_degenerate_corpora_give_no_shortcut(examples):
    assert search(examples, HashEncoder()).shortcuts == []


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "no labelled"),
        (noise(9, "a"), "two labels"),
        ([Example("x", str(n)) for n in range(50)], "too many"),
    ],
)
def test_labels_that_cannot_be_audited(examples, message):
    with pytest.raises(UserError, match=message):
        search(examples, HashEncoder())


@pytest.mark.parametrize(
    ("setting", "informative"),
    [
        ((0.8, 0.5, 0.5), [True, False, False]),
        ((0.0, 0.9, 0.9), [False, False, True]),
        ((0.0, 0.9, 0.1), [False, True, False]),
        ((-0.4, 0.9, 0.5), [True, True, True]),
    ],
)
def test_the_grammars_three_conditions(setting, informative):
    assert grammar.measure(setting, seed=3)[1].tolist() == informative


def test_a_stamp_stays_whole_though_its_word_has_ordinary_uses():
    examples = edited(noise(1200, "ab"), anywhere("lot lot"), {"a": 0.04, "b": 0.03})
    for word, shares in (("lot", {"a": 0.9, "b": 0.0}), ("doc", {"a": 0.0, "b": 0.9})):
        examples = edited(examples, lambda text, rng, w=word: f"[{w}-{rng.randrange(10**5)}] {text}", shares)
    assert {"[lot-<number>]", "[doc-<number>]"} == {name for name in found(examples) if name[0] != "<"}
