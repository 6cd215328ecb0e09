"""What the audit asks of a pretrained model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Encoder(Protocol):
    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """One vector for each word or short phrase, near those of similar meaning."""

    def knows(self, words: Sequence[str]) -> np.ndarray:
        """For each word, whether the model's vocabulary has it whole."""


class Vocabulary(Encoder, Protocol):
    def words_by_nearness(self, words: Sequence[str]) -> list[str]:
        """Every whole word of the model's vocabulary, roughly the nearest to these first."""
