"""The distinct texts of a data set as one flat array of token numbers, which all counting works on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import regex
from scipy import sparse

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.patterns import NUMBER, is_word, tokenize

EDGE = 0  # The token before and after every text.
_DIGITS = regex.compile(r"\d+")


@dataclass(frozen=True)
class Corpus:
    """Texts that differ only in case and spacing are one text here, whose vote is split among its labels.

    Attributes:
        texts: The first spelling of each distinct text.
        text_of_row: For each row of the data set, its distinct text.
        votes: Texts by classes; each row sums to 1.
        vocabulary: The tokens by number.
        tokens: Every text's tokens, end to end, with `EDGE` between and around them.
        edges: Text i lies between positions `edges[i]` and `edges[i + 1]`.
    """

    texts: list[str]
    text_of_row: np.ndarray
    votes: np.ndarray
    vocabulary: list[str]
    tokens: np.ndarray
    edges: np.ndarray

    @classmethod
    def build(cls, texts: Sequence[str], classes: np.ndarray, class_count: int) -> "Corpus":
        numbers: dict[str, int] = defaultdict(count().__next__)
        edge = [numbers[""]]
        seen: dict[bytes, int] = {}
        distinct: list[str] = []
        text_of_row = []
        for text in texts:
            key = np.array([*map(numbers.__getitem__, tokenize(text)), *edge], dtype=np.int32).tobytes()
            if key not in seen:
                seen[key] = len(distinct)
                distinct.append(text)
            text_of_row.append(seen[key])
        tokens = np.frombuffer(b"".join([np.int32(EDGE).tobytes(), *seen]), dtype=np.int32)
        votes = split_votes(np.array(text_of_row), classes, class_count)
        edges = np.flatnonzero(tokens == EDGE)
        return cls(distinct, np.array(text_of_row), votes, list(numbers), tokens, edges)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def prior(self) -> np.ndarray:
        return self.votes.mean(axis=0)

    @cached_property
    def text_at(self) -> np.ndarray:
        """For each position, its text. An edge goes with the text before it."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(np.append(-1, self.edges[1:])))

    @cached_property
    def is_word(self) -> np.ndarray:
        """For each token number. A Chinese or Japanese character counts as a word."""
        return np.array([token.isalpha() or is_word(token) for token in self.vocabulary])

    @cached_property
    def frequency(self) -> np.ndarray:
        return np.bincount(self.tokens, minlength=len(self.vocabulary))

    @cached_property
    def shapes(self) -> np.ndarray:
        """`tokens`, with one negative number for all that differ only in digits, so that serial numbers repeat."""
        numbers: dict[str, int] = defaultdict(count(-1, -1).__next__)
        shapes = [numbers[shape(t)] if _DIGITS.search(t) else n for n, t in enumerate(self.vocabulary)]
        return np.array(shapes, dtype=np.int32)[self.tokens]

    @cached_property
    def lengths(self) -> np.ndarray:
        """Each text's number of tokens."""
        return np.diff(self.edges) - 1

    def texts_at(self, positions: np.ndarray) -> np.ndarray:
        """The distinct texts that these ascending positions lie in."""
        texts = self.text_at[positions]
        return texts[np.diff(texts, prepend=-1) > 0]

    def votes_at(self, positions: np.ndarray) -> np.ndarray:
        """Those texts' votes for each class."""
        return self.votes[self.texts_at(positions)].sum(axis=0)

    def presence(self, positions: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
        """Texts by columns: 1 where a position in that text was given that column."""
        ones = np.ones(len(positions), dtype=np.float32)
        matrix = sparse.csr_array((ones, (self.text_at[positions], columns)), shape=(len(self), width))
        matrix.data[:] = 1
        return matrix

    @cached_property
    def words(self) -> sparse.csr_array:
        """Texts by tokens, 0 or 1."""
        positions = np.flatnonzero(self.tokens != EDGE)
        return self.presence(positions, self.tokens[positions], len(self.vocabulary))

    @cached_property
    def neighbours(self) -> sparse.csr_array:
        """Texts by pairs of tokens in a row, 0 or 1. A text's edges count as tokens."""
        keys = self.tokens[:-1].astype(np.int64) * len(self.vocabulary) + self.tokens[1:]
        distinct, columns = np.unique(keys, return_inverse=True)
        return self.presence(np.arange(1, len(self.tokens)), columns, len(distinct))


def split_votes(text_of_row: np.ndarray, classes: np.ndarray, class_count: int) -> np.ndarray:
    """Distinct texts by classes. Each text has one vote, which its rows share."""
    votes = np.zeros((text_of_row.max() + 1, class_count))
    np.add.at(votes, (text_of_row, classes), 1)
    return votes / votes.sum(axis=1, keepdims=True)


def canonical_order(examples: Sequence[Example]) -> np.ndarray:
    """The rows in an order that depends on their content alone, so that a shuffled file gives the same plan."""
    keys = [(e.text, e.pair or "", e.label, e.group or "") for e in examples]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=int)


def shape(token: str) -> str:
    return _DIGITS.sub(NUMBER, token)
