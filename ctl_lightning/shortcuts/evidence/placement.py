"""Where a feature stands: at a text's edge, apart from the prose, in markup, or where it breaks the flow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from ctl_lightning.shortcuts.features.affixes import stem
from ctl_lightning.shortcuts.features.bigrams import Bigrams
from ctl_lightning.shortcuts.features.corpus import EDGE, Corpus
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.patterns import TOKEN, fold, split_affix
from ctl_lightning.shortcuts.thresholds import NEARLY_ALL_USES

# HTML tags, raw or escaped; entities, whole or with the ampersand lost; backslash escapes.
MARKUP = regex.compile(
    r"</?[a-z][^<>]{0,300}>|&lt;/?[a-z].{0,300}?&gt;|&#?\w{2,8};|#\d{2,5};|\b(?:quot|amp|nbsp|apos);"
    r"|\\[nrt](?=\\)|\\+[$\"']?"
)
# Addresses, the tags around them, and what cleaning scripts put in their place.
LINK = regex.compile(
    r"(?:<|&lt;)a\s[^<>]{0,300}?(?:>|&gt;)|(?:<|&lt;)/a(?:>|&gt;)|(?:https?:|www\.)\S*|[<\[{]?\b(?:url|https?\w*)\b[>\]}]?"
    r"|(?<![\w.-])[\w.-]{1,60}\.(?:com|net|org|info|biz|io|ly|me|co|tv|be|gl|uk|de|ru|cn)\b\S*"
)
_MARKUP_SIGNS = regex.compile(r"[<;\\]")
_LINK_SIGNS = regex.compile(r"http|url|www\.|href|\w\.[a-z]{2}")
FENCES = frozenset("()[]{}<>|:=-\u2013\u2014")
MOST_OCCURRENCES = 5000


class Placement(NamedTuple):
    """Shares of a feature's occurrences, or of the part of them that carries its tie to the label.

    Attributes:
        markup: Inside HTML, an entity or an escape.
        link: Inside an address.
        repeated: Beside itself.
        apart: With no word on either side, and a bracket, dash or the like around or in it.
        edge: Of the tie: first or last in the text.
        fit: Of the tie: log odds of its neighbours being its own, against its having been dropped between
            them. Real words score over 0 and words put in at random under 0.
        fit_error: The standard error of `fit`.
        seam: Of the tie: log odds of its neighbours following each other. About 0 in texts with no word order.
        hosts: The two words that it nearly always follows, if there are such; for an affix, its commonest stems.
        free: Of the tie: before a word that is no function word, leaving out the commonest such word.
    """

    markup: float
    link: float
    repeated: float
    apart: float
    edge: float
    fit: float
    fit_error: float
    seam: float
    hosts: list[str]
    free: float


def placements(
    corpus: Corpus, features: Sequence[Feature], function_words: frozenset[str]
) -> list[Placement]:
    in_markup, in_link = _inside(corpus, MARKUP, _MARKUP_SIGNS), _inside(corpus, LINK, _LINK_SIGNS)
    is_fence = np.array([token in FENCES for token in corpus.vocabulary])
    names_things = corpus.is_word & [token not in function_words for token in corpus.vocabulary]
    # One number is too rare to have neighbours of its own, so all of one shape count together.
    size = len(corpus.vocabulary) - min(corpus.shapes.min(), 0)
    shapes = corpus.shapes % size
    pull = Bigrams(shapes, size).pull
    results = []
    for feature in features:
        starts = feature.starts[:: -(-len(feature.starts) // MOST_OCCURRENCES)]
        inside = starts[:, None] + np.arange(feature.width)
        own = corpus.tokens[inside]
        left, right = corpus.tokens[starts - 1], corpus.tokens[starts + feature.width]
        closed_left = ~corpus.is_word[left] | is_fence[own[:, 0]]
        closed_right = ~corpus.is_word[right] | is_fence[own[:, -1]]
        fenced = is_fence[left] | is_fence[right] | is_fence[own[:, 0]] | is_fence[own[:, -1]]

        # Uses that ignore the label cancel under these weights, so a cue shows through ordinary uses.
        texts = corpus.text_at[starts]
        tie = (corpus.votes[texts] - corpus.prior) @ feature.side
        tie /= np.bincount(texts)[texts]
        if tie.sum() < 2 * np.linalg.norm(tie):  # These uses have no tie to speak of.
            tie = np.ones(len(starts))
        tie /= tie.sum()
        after_next = corpus.tokens[np.minimum(starts + feature.width + 1, len(corpus.tokens) - 1)]
        first = np.sum(tie * ((left == EDGE) | (~corpus.is_word[left] & (corpus.tokens[starts - 2] == EDGE))))
        last = np.sum(tie * ((right == EDGE) | (~corpus.is_word[right] & (after_next == EDGE))))
        last_before, first_after = shapes[starts - 1], shapes[starts + feature.width]
        seam = pull(last_before, first_after)
        fit = pull(last_before, shapes[starts], 1) + pull(shapes[inside[:, -1]], first_after, 1) - seam
        before = np.bincount(left, tie * corpus.is_word[left])
        after = np.bincount(right, tie * names_things[right])
        if split_affix(feature.name):
            hosts = [stem(word, feature.name) for word in _commonest(corpus, np.bincount(own[:, 0]))]
        else:
            hosts = _commonest(corpus, before) if np.sort(before)[-2:].sum() >= NEARLY_ALL_USES else []
        mean_fit = float(np.sum(tie * fit))
        results.append(
            Placement(
                markup=float(in_markup[inside].any(axis=1).mean()),
                link=float(in_link[inside].any(axis=1).mean()),
                repeated=float(np.mean((left == own[:, -1]) | (right == own[:, 0]))),
                apart=float(np.mean(closed_left & closed_right & fenced)),
                edge=float(max(first, last)),
                fit=mean_fit,
                seam=float(tie @ seam),
                hosts=hosts,
                free=float(after.sum() - after.max()),
                fit_error=float(np.linalg.norm(tie * (fit - mean_fit))),
            )
        )
    return results


def _commonest(corpus: Corpus, weights: np.ndarray) -> list[str]:
    return [corpus.vocabulary[n] for n in np.argsort(-weights, kind="stable")[:2] if weights[n] > 0]


def _inside(corpus: Corpus, pattern: regex.Pattern[str], signs: regex.Pattern[str]) -> np.ndarray:
    """For each position, whether its token starts in a match. Only texts that show `signs` are searched."""
    inside = np.zeros(len(corpus.tokens), dtype=bool)
    for index, text in enumerate(map(fold, corpus.texts)):
        if signs.search(text) and (bounds := [b for match in pattern.finditer(text) for b in match.span()]):
            offsets = [match.start() for match in TOKEN.finditer(text)]
            own = slice(corpus.edges[index] + 1, corpus.edges[index + 1])
            inside[own] = np.searchsorted(bounds, offsets, "right") % 2
    return inside
