"""Texts as sets of common words, which is all that a run keeps of its training texts."""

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
_MOST_WORDS = 8000
# A word of fewer texts, such as a name, could point to one of them.
LEAST_TEXTS = 3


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

    def counts(self) -> Counter[str]:
        return Counter(chain.from_iterable(self.bags))

    def holding(self, words: Sequence[str]) -> sparse.csr_array:
        """Texts by words, 0 or 1."""
        columns = {word: column for column, word in enumerate(words)}
        rows = [sorted(columns[word] for word in bag if word in columns) for bag in self.bags]
        held = np.fromiter(chain.from_iterable(rows), np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array((np.ones(len(held)), held, starts), (len(rows), len(words)))

    def common_words(self) -> list[str]:
        """The commonest first. A repeated text counts once."""
        counts = Counter(chain.from_iterable({*map(frozenset, self.bags)}))
        common = (word for word, count in counts.items() if count >= LEAST_TEXTS)
        return sorted(common, key=lambda word: (-counts[word], word))[:_MOST_WORDS]
