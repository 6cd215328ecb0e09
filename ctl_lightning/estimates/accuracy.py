"""A model's accuracy on new texts, with a 95% interval, from a belief about their labels and any that are known."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri

from ctl_lightning.estimates.belief import Belief
from ctl_lightning.estimates.drift import Drift

_Z = float(ndtri(0.975))
# What redrawing cannot show, as a standard deviation: the judge's calibration is never quite right.
_MISFIT = 0.015
# Where the judge can see a cue it is least right on the exceptions, so this is added for a tie that reverses.
_LEAK_MISFIT = 0.06
_LEAST_WIDENING, _LEAST_DRIFT = 0.05, 0.7
# The grid of corrections to a chance's logit: shifts and slopes.
_SHIFTS, _SLOPES = np.sinh(np.linspace(-3, 3, 241)), np.linspace(0, 1.5, 7)
_BINS, _FEW = 200, 200


class Accuracy(NamedTuple):
    estimate: float
    low: float
    high: float


def chances_of(belief: Belief, answers: np.ndarray) -> np.ndarray:
    """For each text, that its answer is right."""
    return belief.posterior()[np.arange(len(answers)), answers]


def estimated(belief: Belief, answers: np.ndarray) -> Accuracy:
    """It holds where nothing but the class shares and the known cues have moved."""
    chances, draws = chances_of(belief, answers), [chances_of(draw, answers).mean() for draw in belief.draws]
    luck = (chances * (1 - chances)).sum() / len(chances) ** 2
    misfit = _MISFIT
    if belief.snapshot.is_rough:  # the fewer the texts, the more a fold's probe differs from the model
        misfit *= 1 + 2 * min(1, _FEW / len(belief.snapshot.logits))
    if any(belief.profile.cues.leaks):
        now, then = (np.exp(prior(belief.readings)) for prior in (belief.prior, belief.former_prior))
        misfit += _LEAK_MISFIT * np.abs(now - then).sum(axis=1).mean() / 2
    mean, margin = chances.mean(), _Z * np.sqrt(np.var(draws, ddof=1) + luck + misfit**2)
    return Accuracy(float(mean), float(max(mean - margin, 0)), float(min(mean + margin, 1)))


def by_confidence(chances: np.ndarray, former_chances: np.ndarray, was_right: np.ndarray) -> Accuracy:
    """The model's own confidence, less what that overstated on held-out texts."""
    mean = float(np.clip(chances.mean() + (was_right - former_chances).mean(), 0, 1))
    margin = _Z * np.sqrt(
        0.25 / len(chances) + (was_right - former_chances).var() / len(was_right) + _MISFIT**2
    )
    return Accuracy(mean, float(max(mean - margin, 0)), float(min(mean + margin, 1)))


def widened(before: Accuracy, drift: Drift, chance: float) -> Accuracy:
    """A model can be wrong on drifted texts and as sure as ever, so the interval reaches most of the way to chance."""
    if not drift.is_found:
        return before
    size = max(drift.size, _LEAST_DRIFT)
    low = before.low - max(size * (before.estimate - chance), _LEAST_WIDENING)
    high = before.high + max(drift.size * (1 - before.estimate), _LEAST_WIDENING)
    return Accuracy(before.estimate, max(low, 0.0), min(high, 1.0))


def corrected(
    before: Accuracy, chances: np.ndarray, is_labelled: np.ndarray, is_right: np.ndarray
) -> Accuracy:
    """The labelled texts recalibrate the chances of the rest, so they need not be a uniform sample.

    The prior is as wide as `before`, with tails heavy enough for labels to overrule it.
    """
    rest, logits = ~is_labelled, logit(chances.clip(1e-3, 1 - 1e-3))
    if not rest.any():
        return Accuracy(*[float(is_right.mean())] * 3)
    grid, bins = np.linspace(-7, 7, _BINS), np.rint((logits + 7) / 14 * (_BINS - 1)).astype(int)
    right, wrong, unknown = (
        np.bincount(bins[own], minlength=_BINS)
        for own in (is_labelled & is_right, is_labelled & ~is_right, rest)
    )
    moved = _SHIFTS[:, None, None] + _SLOPES[:, None] * grid
    means = expit(moved) @ (right + wrong + unknown) / len(chances)
    spread = (before.high - before.low) / 2 / _Z
    prior = np.gradient(means, axis=0) / (1 + ((means - before.estimate) / spread) ** 2 / 2) ** 1.5
    prior /= 1 + ((_SLOPES - 1) / (0.15 + 3 * spread)) ** 2
    scores = np.log(prior.clip(min=1e-300)) + log_expit(moved) @ right + log_expit(-moved) @ wrong
    weights = np.exp(scores - scores.max()).ravel()
    rng = np.random.default_rng(0)
    drawn = expit(moved).reshape(-1, _BINS)[rng.choice(len(weights), 2000, p=weights / weights.sum())]
    totals = (right.sum() + rng.binomial(unknown, drawn).sum(axis=1)) / len(chances)
    return Accuracy(float(totals.mean()), *np.quantile(totals, [0.025, 0.975]).tolist())


def of_parts(parts: list[Accuracy], shares: list[float]) -> Accuracy:
    """From independent estimates for parts of the texts."""
    estimates, lows, highs = np.array(parts).T * shares
    mean = float(estimates.sum())
    return Accuracy(
        mean, mean - float(np.linalg.norm(estimates - lows)), mean + float(np.linalg.norm(highs - estimates))
    )


def worth_labelling(chances: np.ndarray, candidates: np.ndarray, count: int) -> np.ndarray:
    """Drawn in proportion to their doubt (Zrnic and Candès 2024), and so with some sure ones to check on."""
    doubt = np.sqrt(chances * (1 - chances))[candidates] + 0.05
    return candidates[np.argsort(np.random.default_rng(0).exponential(size=len(doubt)) / doubt)[:count]]
