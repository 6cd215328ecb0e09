"""From thousands of overlapping informative n-grams to one feature for each thing that was found.

The strongest candidate grows to the whole phrase that it belongs to, and claims those tokens. A weaker
candidate survives only if it is still informative on the tokens that nothing has claimed.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ctl_lightning.shortcuts.features.candidates import Candidates
from ctl_lightning.shortcuts.features.corpus import EDGE, Corpus, shape
from ctl_lightning.shortcuts.features.informativeness import Significance, best_side
from ctl_lightning.shortcuts.patterns import TOKEN, fold, phrase_name, split_affix

SAME_NEIGHBOUR, USUAL_NEIGHBOUR = 0.95, 0.8
VERY_STRONG = 0.5  # a correlation with the label
LONGEST_PHRASE = 40
SENTENCE_MARKS = frozenset(".,!?\u3002\uff0c\uff01\uff1f")
COMMON_WORDS = 30
# A longer or vaguer candidate has to beat the plain word by this much to be reported in its place.
HANDICAP = 0.95
FAR_WEAKER = 0.75


@dataclass(frozen=True)
class Feature:
    """An informative word, phrase or affix.

    Attributes:
        starts: Where each occurrence begins. For a part of a longer feature, only those outside it.
        width: Its number of tokens.
        texts: The distinct texts that hold it.
        scores: Its z for each class.
        side: For each class, whether the feature goes with it. With two classes, that is `label` alone.
    """

    name: str
    starts: np.ndarray
    width: int
    texts: np.ndarray
    scores: np.ndarray
    side: np.ndarray

    @property
    def label(self) -> int:
        """The class that it predicts most surely."""
        return int(self.scores.argmax())

    @property
    def positions(self) -> np.ndarray:
        """Occurrences by tokens."""
        return self.starts[:, None] + np.arange(self.width)


def merge(corpus: Corpus, families: list[Candidates], significance: Significance) -> list[Feature]:
    """The informative features, strongest first."""
    phrases = _Phrases(corpus)
    queue = []
    for family in families:
        # A correlation: z alone would put a common cue behind the phrases that it makes with rarer words.
        strength = best_side(family.votes, corpus.prior)[1] * significance.score(family.votes).any(axis=1)
        strength /= np.sqrt((len(corpus) - family.votes.sum(axis=1)).clip(min=1))
        informative = np.flatnonzero(strength)
        for index, starts in zip(informative, family.occurrences(informative), strict=True):
            if family.affix:
                queue.append((strength[index] / HANDICAP, family, starts))
            elif not (
                phrases.has_loose_mark(starts[0], family.width)
                or phrases.crosses_bracket(starts[0], family.width)
            ):
                extra = family.width - 1 + phrases.numbers_vary(starts, family.width)
                queue.append((strength[index] * HANDICAP**extra, family, starts))
    queue.sort(key=lambda entry: -entry[0])

    claimed = np.zeros(len(corpus.tokens), dtype=np.float32)  # by a feature of this strength
    features: dict[str, Feature] = {}
    for priority, family, starts in queue:
        width, name = family.width, family.affix
        free = starts[~claimed[starts[:, None] + np.arange(width)].any(axis=1)]
        if not significance.score(corpus.votes_at(free)).any():
            continue
        if not name:
            grown, longer = _grown(phrases, starts, width, significance)
            # A site's own word follows its marker everywhere, yet the two are not one phrase.
            if np.median(claimed[grown[:, None] + np.arange(longer)].max(axis=1)) < priority / FAR_WEAKER:
                starts, width = grown, longer
            name = phrases.name(starts, width)
        votes = corpus.votes_at(starts)
        z = significance.score(votes)
        if z.any() and name not in features:
            side = best_side(votes, corpus.prior)[0]
            features[name] = Feature(name, starts, width, corpus.texts_at(starts), z, side)
            claimed[features[name].positions] = np.maximum(claimed[features[name].positions], priority)
    for name in [name for name in features if _is_bare_host(corpus, name, features, significance)]:
        del features[name]
    return sorted(
        _without_parts(corpus, features.values(), significance), key=lambda f: (-f.scores.max(), f.name)
    )


def _grown(
    phrases: "_Phrases", starts: np.ndarray, width: int, significance: Significance
) -> tuple[np.ndarray, int]:
    """A very strong word may shed its ordinary uses, if they say nothing: "[lot-12]" is not held back by "a lot"."""
    corpus, texts = phrases.corpus, phrases.corpus.texts_at(starts)
    strict = phrases.grow(starts, width, SAME_NEIGHBOUR)
    z = best_side(corpus.votes[texts].sum(axis=0), corpus.prior)[1]
    if z < VERY_STRONG * np.sqrt(len(corpus) - len(texts)):
        return strict
    loose = phrases.grow(starts, width, USUAL_NEIGHBOUR)
    shed = np.setdiff1d(texts, corpus.texts_at(loose[0]))
    is_silent = len(shed) and not significance.score(corpus.votes[shed].sum(axis=0)).any()
    return loose if loose[1] > strict[1] and is_silent else strict


def _is_bare_host(
    corpus: Corpus, name: str, features: dict[str, Feature], significance: Significance
) -> bool:
    """Whether a word predicts a label only by lacking an affix, as `the` does beside `thexxxxx`."""
    glued = [affix.replace("*", name) for affix in features if split_affix(affix)]
    if not glued:
        return False
    columns = [number for number, word in enumerate(corpus.vocabulary) if word in glued]
    either_way = np.union1d(features[name].texts, corpus.words[:, columns].nonzero()[0])
    return (
        bool(columns) and not significance.score(corpus.votes[either_way].sum(axis=0))[features[name].label]
    )


def _without_parts(
    corpus: Corpus, features: Iterable[Feature], significance: Significance
) -> Iterator[Feature]:
    """Drop a part that got in ahead of its phrase, and that says nothing outside it."""
    widest = np.zeros(len(corpus.tokens), dtype=np.int8)
    for feature in sorted(features, key=lambda feature: -feature.width):
        outside = feature.starts[(widest[feature.positions] <= feature.width).any(axis=1)]
        mostly_outside = 2 * len(outside) > len(feature.starts)
        if mostly_outside or significance.score(corpus.votes_at(outside)).any():
            widest[feature.positions] = np.maximum(widest[feature.positions], feature.width)
            yield feature if mostly_outside else replace(feature, starts=outside)


class _Phrases:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.is_mark = np.array([token in SENTENCE_MARKS for token in corpus.vocabulary])
        self.is_common = np.zeros(len(corpus.vocabulary), dtype=bool)
        self.is_common[np.argsort(-corpus.frequency * corpus.is_word)[:COMMON_WORDS]] = True

    def has_loose_mark(self, start: int, width: int) -> bool:
        """A sentence mark or hyphen beside a word says where the word stands, and is no part of a phrase."""
        return self._is_loose(start, width, 1) or self._is_loose(start + width - 1, width, -1)

    def _is_loose(self, end: int, width: int, inwards: int) -> bool:
        tokens = self.corpus.tokens[end + inwards * np.arange(width)]
        if width > 1 and self.corpus.vocabulary[tokens[0]] == "-":
            return bool(self.corpus.is_word[tokens[1]])
        return bool(self.is_mark[tokens[0]] and not self.is_mark[tokens].all())

    def crosses_bracket(self, start: int, width: int) -> bool:
        """Whether the phrase joins a bracket to a word outside it."""
        tokens = self.corpus.tokens[start : start + width]
        return any(
            (self.corpus.is_word[left] and self.corpus.vocabulary[right] in ("(", "[", "<"))
            or (self.corpus.vocabulary[left] in (")", "]", ">") and self.corpus.is_word[right])
            for left, right in pairwise(tokens)
        )

    def numbers_vary(self, starts: np.ndarray, width: int) -> bool:
        tokens = self.corpus.tokens[starts[:, None] + np.arange(width)]
        return bool((tokens != tokens[0]).any())

    def grow(self, seed_starts: np.ndarray, seed_width: int, least_share: float) -> tuple[np.ndarray, int]:
        """Take in the tokens that stand beside `least_share` of the occurrences."""
        starts, width = seed_starts, seed_width
        symbol = self.corpus.tokens[starts[0]]
        opens_run = self.corpus.tokens[starts - 1] != symbol
        if not self.corpus.is_word[symbol] and opens_run.any():  # A run such as *** grows from its start.
            starts = starts[opens_run]
        for leftwards in (True, False):
            while width < LONGEST_PHRASE:
                beside = self.corpus.shapes[starts - 1 if leftwards else starts + width]
                usual = np.partition(beside, len(beside) // 2)[len(beside) // 2]  # A majority is the median.
                if usual == EDGE or np.mean(beside == usual) < least_share:
                    break
                grown = starts[beside == usual] - leftwards
                if self.crosses_bracket(grown[0], width + 1):
                    break
                starts, width = grown, width + 1
        while self.has_loose_mark(starts[0], width):
            starts, width = starts + self._is_loose(starts[0], width, 1), width - 1
        if seed_width == 1 and width == 2:
            pair = self.corpus.tokens[starts[0] : starts[0] + 2]
            added = pair[1] if pair[0] == self.corpus.tokens[seed_starts[0]] else pair[0]
            if self.is_common[added] and self.corpus.is_word[pair].all():
                return seed_starts, seed_width  # "pizza", not "the pizza"
        return (seed_starts, seed_width) if width <= seed_width else (starts, width)

    def name(self, starts: np.ndarray, width: int) -> str:
        """The phrase as its first text spaces it."""
        corpus = self.corpus
        tokens = corpus.tokens[starts[:, None] + np.arange(width)]
        varies = (tokens != tokens[0]).any(axis=0) & (corpus.shapes[starts[0] : starts[0] + width] < 0)
        words = [corpus.vocabulary[token] for token in tokens[0]]
        words = [shape(word) if vary else word for word, vary in zip(words, varies, strict=True)]
        if width == 1:
            return phrase_name(words[0])
        text = corpus.text_at[starts[0]]
        first = starts[0] - corpus.edges[text] - 1
        matches = list(TOKEN.finditer(fold(corpus.texts[text])))[first : first + width]
        gaps = ["", *(" " * (a.end() < b.start()) for a, b in pairwise(matches))]
        return phrase_name("".join(gap + word for gap, word in zip(gaps, words, strict=True)))
