"""The confidence from which a model's answers reach a target accuracy."""

import math

import numpy as np
from scipy.special import expit, log_expit, logit

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require

# The chance that the answered texts fall short of the target. With this prior, it comes to under 10%.
_RISK = 0.06
# An answer's log odds of being right are those of its confidence, times a slope, plus a shift. These are the
# candidates, and the prior's standard deviation for each.
_SLOPES, _SHIFTS = (own.ravel() for own in np.meshgrid(np.linspace(0, 2, 21), np.linspace(-5, 5, 51)))
_SLOPE_SPREAD, _SHIFT_SPREAD = 0.35, 0.7
_DRAWS = 300


def check_target(target: float) -> None:
    require(
        0 < target < 1,
        f"target_accuracy is a share: give more than 0 and under 1, such as 0.95; not {target}.",
    )


def threshold_for(target: float, confidences: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> float:
    """From held-out answers, which correct the confidences as far as their number allows.

    It is infinite, with a warning, if they cannot vouch for any answer.
    """
    order = np.argsort(-confidences, kind="stable")
    confidences, weights, is_right = confidences[order], weights[order], is_right[order]
    weights = weights * weights.sum() / (weights**2).sum()  # weighted texts are worth fewer than their number
    odds = _SLOPES[:, None] * logit(confidences.clip(1e-3, 1 - 1e-3)) + _SHIFTS[:, None]
    scores = log_expit(np.where(is_right, odds, -odds)) @ weights
    scores -= (((_SLOPES - 1) / _SLOPE_SPREAD) ** 2 + (_SHIFTS / _SHIFT_SPREAD) ** 2) / 2
    chances, rng = np.exp(scores - scores.max()), np.random.default_rng(0)
    drawn = expit(odds[rng.choice(len(odds), _DRAWS, p=chances / chances.sum())])
    mixes = weights * rng.exponential(size=drawn.shape)  # new texts will have other confidences
    bounds = np.quantile(np.cumsum(mixes * drawn, axis=1) / np.cumsum(mixes, axis=1), _RISK, axis=0)
    bounds[:-1] *= confidences[:-1] > confidences[1:]  # A threshold cannot part equal answers.
    passing = np.flatnonzero(bounds >= target)
    if len(passing):
        return float(np.append(confidences, -confidences[-1])[passing[-1] : passing[-1] + 2].mean())
    log.warning(
        f"On {len(order):,} held-out texts, not even the model's surest answers reach an accuracy of {target:g} "
        f"beyond doubt, so no text is answered. Ask for {math.floor(100 * bounds.max()) / 100:g} or less, or fit "
        "again with more to validate."
    )
    return math.inf
