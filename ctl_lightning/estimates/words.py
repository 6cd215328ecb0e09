"""Texts as sets of words. A run keeps only the words' buckets, which countless strings share."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from ctl_lightning.shortcuts.patterns import tokenize
from ctl_lightning.tables.cells import as_text

#: Words are counted in so many characters of a text.
OPENING = 2000
#: So few that a bucket gives away no name or number, and enough that common words seldom meet in one.
BUCKETS = 2**15
#: A word of fewer texts says little about any others.
LEAST_TEXTS = 3
_MOST_WORDS = 8000


def checksum(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


@dataclass
class Words:
    """A list of words, each known only by its checksum modulo `buckets`."""

    keys: list[int]
    buckets: int = BUCKETS

    def __len__(self) -> int:
        return len(self.keys)

    def at(self, columns: Iterable[int]) -> "Words":
        return Words([self.keys[column] for column in columns], self.buckets)

    def first(self, count: int) -> "Words":
        return Words(self.keys[:count], self.buckets)

    def key_of(self, word: str) -> int:
        return checksum(word) % self.buckets


@dataclass
class Texts:
    """Texts as every model reads them, with any second texts, and their groups where those are known."""

    texts: Sequence[str]
    pairs: Sequence[str] | None = None
    groups: Sequence[str | None] | None = None

    def __post_init__(self) -> None:
        self.texts = list(map(as_text, self.texts))
        if self.pairs is not None:
            self.pairs = list(map(as_text, self.pairs))

    def at(self, rows: Iterable[int]) -> "Texts":
        rows = list(rows)
        columns: list[Any] = [self.texts, self.pairs, self.groups]
        return Texts(*(own and [own[row] for row in rows] for own in columns))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def whole(self) -> Sequence[str]:
        """With the second of each pair on a line of its own."""
        return self.texts if self.pairs is None else [*map("{}\n{}".format, self.texts, self.pairs)]

    @cached_property
    def bags(self) -> list[set[str]]:
        return [set(tokenize(text[:OPENING])) for text in self.whole]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(bag) for bag in self.bags]).clip(min=1)

    @cached_property
    def counts(self) -> Counter[str]:
        """How many texts hold each word."""
        return Counter(chain.from_iterable(self.bags))

    def holding(self, words: Words) -> sparse.csr_array:
        """Texts by words, 0 or 1."""
        by_key = {key: column for column, key in enumerate(words.keys)}
        columns = {word: by_key.get(words.key_of(word), -1) for word in self.counts}
        rows = [sorted({columns[word] for word in bag} - {-1}) for bag in self.bags]
        held = np.fromiter(chain.from_iterable(rows), np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array((np.ones(len(held)), held, starts), (len(rows), len(words)))

    def common_words(self) -> Words:
        """The commonest first. A repeated text counts once."""
        counts = Counter(chain.from_iterable({*map(frozenset, self.bags)}))
        common = (word for word, count in counts.items() if count >= LEAST_TEXTS)
        ordered = sorted(common, key=lambda word: (-counts[word], word))[:_MOST_WORDS]
        return Words(list(dict.fromkeys(checksum(word) % BUCKETS for word in ordered)))
