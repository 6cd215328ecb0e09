"""Where a feature stands: at a text's edge, apart from the prose, in markup, or where it breaks the flow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from ctl_lightning.shortcuts.features.corpus import EDGE, Corpus
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.patterns import TOKEN, fold

# HTML tags, raw or escaped; entities, whole or with the ampersand lost; addresses; backslash escapes.
MARKUP = regex.compile(
    r"</?[a-z][^<>]{0,300}>|&lt;/?[a-z].{0,300}?&gt;|&#?\w{2,8};|#\d{2,5};|\b(?:quot|amp|nbsp|apos);"
    r"|(?:https?://|www\.)\S+|\\[nrt](?=\\)|\\+[$\"']?"
)
FENCES = frozenset("()[]{}<>|:=-\u2013\u2014")
MOST_OCCURRENCES = 5000
# How many sightings of a word it takes before its own neighbours count as much as the corpus's.
SMOOTHING = 20


class Placement(NamedTuple):
    """Shares of a feature's occurrences, or of the part of them that carries its tie to the label.

    Attributes:
        markup: Inside HTML, an entity, an address or an escape.
        apart: With no word on either side, and a bracket, dash or the like around or in it.
        edge: Of the tie: first or last in the text.
        fit: Of the tie: log odds of its neighbours being its own, against its having been dropped between
            them. Real words score over 0 and words put in at random under 0.
        fit_error: The standard error of `fit`.
    """

    markup: float
    apart: float
    edge: float
    fit: float
    fit_error: float


def placements(corpus: Corpus, features: Sequence[Feature]) -> list[Placement]:
    in_markup = _markup_positions(corpus)
    is_fence = np.array([token in FENCES for token in corpus.vocabulary])
    is_hyphen = np.array([token == "-" for token in corpus.vocabulary])
    bigrams = _Bigrams(corpus)
    results = []
    for feature in features:
        starts = feature.starts[:: -(-len(feature.starts) // MOST_OCCURRENCES)]
        inside = starts[:, None] + np.arange(feature.width)
        own = corpus.tokens[inside]
        left, right = corpus.tokens[starts - 1], corpus.tokens[starts + feature.width]
        closed_left = ~corpus.is_word[left] | is_fence[own[:, 0]]
        closed_right = ~corpus.is_word[right] | is_fence[own[:, -1]]
        fenced = is_fence[left] | is_fence[right] | is_fence[own[:, 0]] | is_fence[own[:, -1]]
        fenced &= ~(is_hyphen[left] & is_hyphen[right])  # the middle of a compound

        # Uses that ignore the label cancel under these weights, so a cue shows through ordinary uses.
        texts = corpus.text_at[starts]
        tie = corpus.votes[texts, feature.label] - corpus.prior[feature.label]
        tie /= np.bincount(texts)[texts]
        tie /= max(tie.sum(), 1e-9)
        after_next = corpus.tokens[np.minimum(starts + feature.width + 1, len(corpus.tokens) - 1)]
        first = np.sum(tie * ((left == EDGE) | (~corpus.is_word[left] & (corpus.tokens[starts - 2] == EDGE))))
        last = np.sum(tie * ((right == EDGE) | (~corpus.is_word[right] & (after_next == EDGE))))
        fit = bigrams.pull(left, own[:, 0]) + bigrams.pull(own[:, -1], right) - bigrams.pull(left, right, 0)
        mean_fit = float(np.sum(tie * fit))
        results.append(
            Placement(
                markup=float(in_markup[inside].any(axis=1).mean()),
                apart=float(np.mean(closed_left & closed_right & fenced)),
                edge=float(max(first, last)),
                fit=mean_fit,
                fit_error=float(np.linalg.norm(tie * (fit - mean_fit))),
            )
        )
    return results


class _Bigrams:
    def __init__(self, corpus: Corpus) -> None:
        self.frequency = corpus.frequency
        self.total = len(corpus.tokens)
        ones = np.ones(self.total - 1, dtype=np.int32)
        self.counts = sparse.csr_array((ones, (corpus.tokens[:-1], corpus.tokens[1:])))
        self.counts.resize(len(self.frequency), len(self.frequency))

    def pull(self, first: np.ndarray, second: np.ndarray, own: int = 1) -> np.ndarray:
        """Pointwise mutual information of two tokens in a row, leaving out the `own` sighting."""
        rarer = np.minimum(self.frequency[first], self.frequency[second])
        expected = self.frequency[first] * (self.frequency[second] / self.total)
        trust = rarer / (rarer + SMOOTHING)
        return np.log(np.clip(trust * (self.counts[first, second] - own) / expected + 1 - trust, 0.2, 50))


def _markup_positions(corpus: Corpus) -> np.ndarray:
    in_markup = np.zeros(len(corpus.tokens), dtype=bool)
    for index, text in enumerate(map(fold, corpus.texts)):
        if any(sign in text for sign in ("<", ";", "\\", "://", "www.")):
            bounds = [bound for match in MARKUP.finditer(text) for bound in match.span()]
            if bounds:
                offsets = [match.start() for match in TOKEN.finditer(text)]
                inside = np.searchsorted(bounds, offsets, side="right") % 2 == 1
                in_markup[corpus.edges[index] + 1 : corpus.edges[index + 1]] = inside
    return in_markup
