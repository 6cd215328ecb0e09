"""Finding the words that carry a label, each with its opposite, from the data and the encoder alone."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.encoder import Vocabulary
from ctl_lightning.shortcuts.evidence.language import known_share
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.function_words import function_words, is_function_word, negates
from ctl_lightning.shortcuts.patterns import tokenize
from ctl_lightning.shortcuts.thresholds import READABLE

MOST_CLASSES = 10
_LEAST_TEXTS, _MOST_WORDS, _FROM_VOCABULARY = 3, 10_000, 2500
# So many words at the ends of the direction between two labels refine it, and so many may be swapped;
# but never more than this share of all.
_REFINING, _SWAPPED, _MOST_SHARE = 300, 450, 0.3
# The z by which the data must agree that a word goes with its end's label.
_AGREES = 1.0
_RIDGE, _ROUNDS = 10.0, 3
# Opposites are alike in all but the label: a pair's least cosine, and the least mean of the ten best pairs'.
_ALIKE, _BEST_ALIKE, _BEST = 0.2, 0.43, 10
# Whoever describes the labels vouches that they are opposites.
_DESCRIBED_ALIKE = 0.3


class Opposites(NamedTuple):
    """`word` goes with `label`, and `opposite` with `other`."""

    word: str
    opposite: str
    label: str
    other: str


class _Contrast:
    """The words of two labels' texts, and the direction from the first label to the second among their vectors.

    Args:
        counts: Words by the two labels: how many texts hold each.
        prior: The two labels' shares of their texts.
    """

    def __init__(
        self, labels: list[str], words: list[str], counts: np.ndarray, prior: np.ndarray, encoder: Vocabulary
    ) -> None:
        self.labels, self.words, self.encoder = labels, words, encoder
        self.centre = encoder(words).mean(axis=0, dtype=float)
        self.vectors, texts = normalize(encoder(words) - self.centre), counts.sum(axis=1)
        self.z = (counts[:, 1] - prior[1] * texts) / np.sqrt(texts * prior.prod())
        self.separation = (self.z**2 - 1).sum() / texts.sum()
        # At first it is where the words' log-odds grow, and topics that only go with a label pull at it.
        weighted, odds = self.vectors.T * (texts / (texts + 10)), np.log(counts / prior + 2) @ [-1, 1]
        gram = weighted @ self.vectors + _RIDGE * np.eye(len(weighted))
        self.direction = _unit(np.linalg.solve(gram, weighted @ odds))

    def refine(self, descriptions: Mapping[str, str]) -> None:
        """Turn to what the best pairs differ by. A topic has no close counterpart under the other label."""
        described = np.zeros_like(self.direction)
        if descriptions:
            first, second = (self.encoder(tokenize(descriptions[name])).mean(axis=0) for name in self.labels)
            self.direction = described = _unit(second - first)
        for _ in range(_ROUNDS):
            if steps := [alike**2 * (self.vectors[j] - self.vectors[i]) for alike, i, j in self._mutual()]:
                self.direction = _unit(np.sum(steps, axis=0))
        self.direction = _unit(self.direction + described)

    def merit(self) -> float:
        return sum(alike for alike, _, _ in self._mutual()[:_BEST]) / _BEST

    def opposites(self) -> list[Opposites]:
        """The most alike first. An opposite may be any word: few texts say "hate" where many say "love"."""
        ends = self._ends(_SWAPPED)
        near = self.encoder.words_by_nearness([self.words[i] for i in ends])[:_FROM_VOCABULARY]
        z = dict(zip(self.words, self.z, strict=True))
        words = [*self.words, *(word for word in near if word not in z and not is_function_word(word))]
        vectors = normalize(self.encoder(words) - self.centre)
        along, rest = vectors @ self.direction, self._apart_from_label(vectors)
        sides = np.sign(along) * (abs(along) >= abs(along[ends]).min())
        sides *= np.array([z.get(word, 0.0) for word in words]) * sides > -_AGREES
        alike = np.where(sides == -np.sign(along[ends, None]), rest[ends] @ rest.T, -1)
        for own, i in zip(alike, ends, strict=True):  # "towns" is no opposite of "town"
            own[[word.startswith(words[i]) or words[i].startswith(word) for word in words]] = -1
        return [
            Opposites(words[i], words[own.argmax()], *self.labels[:: 1 if along[i] < 0 else -1])
            for i, own in sorted(zip(ends, alike, strict=True), key=lambda pair: -pair[1].max())
            if own.max() > _ALIKE
        ]

    def _ends(self, most: int) -> np.ndarray:
        along = self.vectors @ self.direction
        ends = np.argsort(-abs(along), kind="stable")[: min(most, int(_MOST_SHARE * len(along)))]
        return ends[self.z[ends] * np.sign(along[ends]) > _AGREES]

    def _apart_from_label(self, vectors: np.ndarray) -> np.ndarray:
        return normalize(vectors - np.outer(vectors @ self.direction, self.direction))

    def _mutual(self) -> list[tuple[float, int, int]]:
        """The words of the two ends that are each other's nearest, with their cosine, the most alike first."""
        ends = self._ends(_REFINING)
        first, second = ends[self.z[ends] < 0], ends[self.z[ends] > 0]
        if not (len(first) and len(second)):
            return []
        alike = self._apart_from_label(self.vectors[first]) @ self._apart_from_label(self.vectors[second]).T
        mutual = ((i, j) for i, j in enumerate(alike.argmax(axis=1)) if alike[:, j].argmax() == i)
        return sorted(((float(alike[i, j]), first[i], second[j]) for i, j in mutual), reverse=True)


def find_opposites(
    examples: Sequence[Example], encoder: Vocabulary, descriptions: Mapping[str, str]
) -> list[Opposites]:
    """Labels are paired off, the most different first. Where none has any, the list is empty."""
    classes, labels = np.unique([example.label for example in examples], return_inverse=True)
    corpus = Corpus.build([example.text for example in examples], labels, len(classes))
    if known_share(corpus, encoder, np.zeros(0, int)) < READABLE:
        return []
    counts, plain = corpus.words.T @ corpus.votes, function_words(corpus)
    common = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_WORDS]
    is_content = [word.isalpha() and word not in plain and not negates(word) for word in corpus.vocabulary]
    columns, contrasts = common[np.array(is_content)[common]], []
    chosen = [i for i, name in enumerate(classes) if name in descriptions or not descriptions]
    for both in map(list, combinations(chosen, 2)):
        if len(own := columns[counts[columns][:, both].sum(axis=1) >= _LEAST_TEXTS]):
            words, prior = [corpus.vocabulary[c] for c in own], corpus.prior[both] / corpus.prior[both].sum()
            contrasts.append(_Contrast(classes[both].tolist(), words, counts[own][:, both], prior, encoder))
            contrasts[-1].refine(descriptions)
    pairs: list[Opposites] = []
    for contrast in sorted(contrasts, key=lambda own: -own.separation):
        is_free = {*contrast.labels}.isdisjoint(label for pair in pairs for label in pair[2:])
        if is_free and contrast.merit() >= (_DESCRIBED_ALIKE if descriptions else _BEST_ALIKE):
            pairs += contrast.opposites()
    return list({frozenset(pair): pair for pair in pairs}.values())


def _unit(vector: np.ndarray) -> np.ndarray:
    return normalize(vector[None])[0]
