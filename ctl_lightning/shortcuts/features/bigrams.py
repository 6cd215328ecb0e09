"""How well two tokens fit side by side."""

import numpy as np
from scipy import sparse

# How many sightings of a word it takes before its own neighbours count as much as the corpus's.
SMOOTHING = 20


class Bigrams:
    def __init__(self, tokens: np.ndarray, vocabulary_size: int) -> None:
        self.frequency = np.bincount(tokens, minlength=vocabulary_size)
        self.total = len(tokens)
        ones = np.ones(self.total - 1, dtype=np.int32)
        self.counts = sparse.csr_array((ones, (tokens[:-1], tokens[1:])), shape=(vocabulary_size,) * 2)

    def pull(self, first: np.ndarray, second: np.ndarray, own: int = 0) -> np.ndarray:
        """Pointwise mutual information of two tokens in a row, leaving out the `own` sighting."""
        rarer = np.minimum(self.frequency[first], self.frequency[second])
        expected = (self.frequency[first] * (self.frequency[second] / self.total)).clip(min=1e-12)
        trust = rarer / (rarer + SMOOTHING)
        return np.log(np.clip(trust * (self.counts[first, second] - own) / expected + 1 - trust, 0.2, 50))
