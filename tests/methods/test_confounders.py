"""What is found in made-up corpora, with no model."""

import random

import numpy as np
import pytest
from scipy import sparse

from ctl_lightning import Example
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.evidence.hidden_groups import hidden_groups
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.search import search
from ctl_lightning.training.batch import Tokens


def corpus(tie, site_words, label_words, noise=0.0, size=3000):
    """Texts by words, with labels and sites. A text draws about so many words from its site and its label."""
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=size)
    sites = np.where(rng.random(size) < tie, truth, 1 - truth)

    def block(owner, words, per_text):
        leaning = np.where(np.arange(words) % 2 == owner[:, None], 0.9, 0.1)
        return rng.random((size, words)) < leaning * 2 * per_text / words

    blocks = [block(sites, 400, site_words), block(truth, 40, label_words), rng.random((size, 300)) < 0.04]
    labels = np.where(rng.random(size) < noise, 1 - truth, truth)
    return sparse.csr_array(np.hstack(blocks).astype(float)), labels, sites


def test_two_sites_are_found_also_in_rows_without_labels():
    words, labels, sites = corpus(tie=0.9, site_words=12, label_words=2)
    (group,) = hidden_groups(words, labels[:2500])
    is_right = (group.membership > 0.5) == sites
    assert is_right[2500:].mean() > 0.95
    assert is_right[sites != labels].mean() > 0.9
    assert all(column < 400 and column % 2 for column in group.words[0][:10])


@pytest.mark.parametrize(
    "settings",
    [
        {"tie": 1.0, "site_words": 12, "label_words": 2},
        {"tie": 1.0, "site_words": 12, "label_words": 2, "noise": 0.1},
        {"tie": 0.5, "site_words": 0, "label_words": 3, "noise": 0.1},
        {"tie": 0.5, "site_words": 12, "label_words": 2},
    ],
    ids=["topics", "topics with wrong labels", "wrong labels", "sites with no tie"],
)
def test_no_group_is_made_up(settings):
    assert hidden_groups(*corpus(**settings)[:2]) == []


class KnowsPlainWords:
    def __call__(self, words):
        return np.array([np.random.default_rng(list(word.encode())).normal(size=24) for word in words])

    def knows(self, words):
        return np.array([not word.endswith("yy") for word in words], dtype=bool)


def test_a_stray_word_does_not_shorten_an_affix():
    rng, rows = random.Random(0), [Example("way the wayyyy and", "b")]
    words = [
        *(a + b for a in ("ba", "ke", "mo", "ti") for b in ("la", "ne", "ri", "vo")),
        *["the", "and"] * 4,
    ]
    for label in "ab" * 200:
        suffix = "yyyyy" * (rng.random() < (0.9 if label == "b" else 0.1))
        drawn = rng.choices(words, k=15)
        rows.append(Example(" ".join(word + suffix * (word in ("the", "and")) for word in drawn), label))
    findings = search(rows, KnowsPlainWords()).findings
    assert [finding.feature for finding in findings if finding.kind == "affix"] == ["*yyyyy"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("don't", "I DON\u2019T"),
        ("istanbul", "\u0130STANBUL"),
        ("ref <number>", "Ref\n12"),
        ("<number>", "a 12"),
        ("*xxxxx", "theXXXXX"),
        ("zq*", "ZQthe"),
        ('"*ad*"', "an * AD *"),
        ("café", "CAFÉ"),
    ],
)
def test_the_quick_look_for_a_name_misses_no_spelling(name, text):
    assert patterns.holds([text, "nothing"], name).tolist() == [True, False]


def test_a_bag_counts_each_token_once():
    tokens = Tokens(np.array([1, 2, 1, 2, 3, 1, 2]), None, np.array([4, 1, 2]), pad_id=0)
    assert tokens.bag(4).toarray().tolist() == [[0, 1, 1, 0], [0, 0, 0, 1], [0, 1, 1, 0]]


def test_no_pair_of_neighbours_spans_two_texts():
    pairs = Corpus.build(["a b a b", "c", "a b"], np.zeros(3, int), 1).neighbours
    # With the edges, the first text has <a, ab, ba and b>, and shares all but ba with the third.
    assert (pairs @ pairs.T).toarray().tolist() == [[4, 0, 3], [0, 2, 0], [3, 0, 3]]


def test_one_strong_word_does_not_come_back_as_a_group():
    words, labels, sites = corpus(tie=0.9, site_words=0, label_words=2)
    assert hidden_groups(sparse.csr_array(sparse.hstack([words, *[sites[:, None]] * 4])), labels) == []
