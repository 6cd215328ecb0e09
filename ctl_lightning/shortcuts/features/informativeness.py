"""Gardner et al.'s (2021) test of whether a feature predicts the label, against the labels' prior."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

ALPHA = 0.01
MIN_TEXTS = 5


def z_scores(votes: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """z for each class, from the class counts (last axis) of the texts that hold a feature."""
    texts = np.maximum(votes.sum(axis=-1, keepdims=True), 1e-12)
    return (votes / texts - prior) / np.sqrt(prior * (1 - prior) / texts)


@dataclass(frozen=True)
class Significance:
    """One-sided tests, one for each feature and class, that share `ALPHA` by Bonferroni's rule."""

    prior: np.ndarray
    features: int

    @property
    def level(self) -> float:
        return ALPHA / (max(self.features, 1) * len(self.prior))

    @property
    def critical_z(self) -> float:
        return float(-special.ndtri(self.level))

    def score(self, votes: np.ndarray) -> np.ndarray:
        """`z_scores`, with 0 wherever the test is not passed.

        The normal curve flatters rare features of rare classes, so the binomial tail must agree.
        """
        z = z_scores(votes, self.prior)
        passed = z >= self.critical_z
        if passed.any():
            texts = np.broadcast_to(votes.sum(axis=-1, keepdims=True), votes.shape)[passed]
            prior = np.broadcast_to(self.prior, votes.shape)[passed]
            passed[passed] = special.betainc(votes[passed], texts - votes[passed] + 1, prior) <= self.level
        return np.where(passed, z, 0.0)

    def least_share(self, texts: np.ndarray, label: int) -> np.ndarray:
        """The share of `label` that a feature of so many texts needs. Over 1 where none is enough."""
        prior = self.prior[label]
        normal = prior + self.critical_z * np.sqrt(prior * (1 - prior) / texts)
        return np.maximum(normal, (stats.binom.isf(self.level, texts, prior) + 1) / texts)
