"""Gardner et al.'s (2021) test of whether a feature predicts the label, against the labels' prior."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

ALPHA = 0.01
MIN_TEXTS = 5
# The G-test needs about so many texts a class.
_TEXTS_A_CLASS = 5


def z_scores(votes: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
    """z for each class, from the class counts (last axis) of the texts that hold a feature."""
    texts = np.maximum(votes.sum(axis=-1, keepdims=True), 1e-12)
    return (votes / texts - prior) / np.sqrt(prior * (1 - prior) / texts)


def best_side(votes: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The set of classes that a feature most surely goes with, as a mask, and the z of that set as one class."""
    order = np.argsort(-votes / prior, axis=-1, kind="stable")
    texts = np.maximum(votes.sum(axis=-1, keepdims=True), 1e-12)
    shares = np.take_along_axis(votes, order, axis=-1).cumsum(axis=-1)[..., :-1] / texts
    priors = prior[order].cumsum(axis=-1)[..., :-1]
    z = (shares - priors) / np.sqrt(priors * (1 - priors) / texts)
    return order.argsort(axis=-1) <= z.argmax(axis=-1)[..., None], z.max(axis=-1)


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

        The normal curve flatters rare features of rare classes, so the binomial tail must agree. A feature that is
        spread over many classes may stand out in none, so a G-test of them all can pass it for its best class.
        """
        z = z_scores(votes, self.prior)
        passed = z >= self.critical_z
        if passed.any():
            texts = np.broadcast_to(votes.sum(axis=-1, keepdims=True), votes.shape)[passed]
            prior = np.broadcast_to(self.prior, votes.shape)[passed]
            passed[passed] = special.betainc(votes[passed], texts - votes[passed] + 1, prior) <= self.level
        if len(self.prior) > 2:
            texts = votes.sum(axis=-1, keepdims=True)
            g = 2 * special.rel_entr(votes, texts * self.prior).sum(axis=-1, keepdims=True)
            is_uneven = special.chdtrc(len(self.prior) - 1, g) <= self.level
            is_common = texts >= _TEXTS_A_CLASS * len(self.prior)
            passed |= is_uneven & is_common & (z == z.max(axis=-1, keepdims=True))
        return np.where(passed, z, 0.0)

    def least_share(self, texts: np.ndarray, label: int) -> np.ndarray:
        """The share of `label` that a feature of so many texts needs. Over 1 where none is enough."""
        prior = self.prior[label]
        normal = prior + self.critical_z * np.sqrt(prior * (1 - prior) / texts)
        return np.maximum(normal, (stats.binom.isf(self.level, texts, prior) + 1) / texts)
