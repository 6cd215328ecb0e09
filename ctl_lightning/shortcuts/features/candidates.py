"""Every word, phrase and stamp that is frequent enough to test, counted by class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ctl_lightning.shortcuts.features.corpus import EDGE, Corpus
from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS

LONGEST_SEED = 3  # Longer phrases grow out of these when their parts are merged.


class Candidates(NamedTuple):
    """A family of features with the same number of tokens.

    Attributes:
        width: Tokens in each feature.
        positions: Where occurrences start, ascending.
        feature_at: Which feature occurs at each of those.
        votes: Features by classes: the texts that hold each.
        affix: The name of its only feature, if that is an affix.
    """

    width: int
    positions: np.ndarray
    feature_at: np.ndarray
    votes: np.ndarray
    affix: str = ""

    def occurrences(self, features: np.ndarray) -> list[np.ndarray]:
        """For each of these features, where it starts."""
        order = np.argsort(self.feature_at, kind="stable")
        starts, ends = (np.searchsorted(self.feature_at[order], own) for own in (features, features + 1))
        return [self.positions[order[start:end]] for start, end in zip(starts, ends, strict=True)]


def phrase_candidates(corpus: Corpus) -> list[Candidates]:
    return [*_phrases(corpus, corpus.tokens), *_phrases_with_numbers(corpus)]


def _phrases(corpus: Corpus, tokens: np.ndarray, positions: np.ndarray | None = None) -> Iterator[Candidates]:
    """Only a frequent phrase can begin a longer frequent one, so each round extends the last one's."""
    positions = np.flatnonzero(tokens != EDGE).astype(np.int32) if positions is None else positions
    feature_at = np.zeros(len(positions), dtype=np.int32)
    for width in range(1, LONGEST_SEED + 1):
        last = tokens[positions + width - 1]
        inside = last != EDGE
        keys = feature_at[inside].astype(np.int64) * 2 * len(corpus.vocabulary) + last[inside]
        family = _counted(corpus, width, positions[inside], np.unique(keys, return_inverse=True)[1])
        positions, feature_at = family.positions, family.feature_at
        yield family


def _phrases_with_numbers(corpus: Corpus) -> Iterator[Candidates]:
    tokens = corpus.shapes
    numbers = np.flatnonzero(tokens < 0)
    near = np.unique(np.maximum(numbers[:, None] - np.arange(LONGEST_SEED), 0))
    for family in _phrases(corpus, tokens, near[tokens[near] != EDGE]):
        has_number = (tokens[family.positions[:, None] + np.arange(family.width)] < 0).any(axis=1)
        yield _counted(corpus, family.width, family.positions[has_number], family.feature_at[has_number])


def _counted(corpus: Corpus, width: int, positions: np.ndarray, keys: np.ndarray) -> Candidates:
    """Count the texts that hold each key, and renumber the keys that enough texts hold."""
    frequent = (np.bincount(keys) >= MIN_TEXTS)[keys]
    positions, keys = positions[frequent], keys[frequent]
    presence = corpus.presence(positions, keys, int(keys.max(initial=0)) + 1)
    kept = presence.sum(axis=0) >= MIN_TEXTS
    renumbered = (kept.cumsum(dtype=np.int32) - 1)[keys[kept[keys]]]
    return Candidates(width, positions[kept[keys]], renumbered, presence[:, kept].T @ corpus.votes)
