"""The confidence from which a model's answers reach a target accuracy (after Geifman and El-Yaniv 2017)."""

import math

import numpy as np
from scipy.special import betaincinv

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require

# For one threshold. Picking the lowest that passes spends the rest of one in ten.
_RISK = 0.03


def check_target(target: float) -> None:
    require(
        0 < target < 1,
        f"target_accuracy is a share: give more than 0 and under 1, such as 0.95; not {target}.",
    )


def threshold_for(target: float, confidences: np.ndarray, is_right: np.ndarray, weights: np.ndarray) -> float:
    """From held-out answers. It is infinite, with a warning, if they cannot vouch for any."""
    order = np.argsort(-confidences, kind="stable")
    confidences, weights, is_right = confidences[order], weights[order], is_right[order]
    # Weighted texts are worth fewer than their number.
    sizes = np.cumsum(weights) ** 2 / np.cumsum(weights**2)
    hits = sizes * np.cumsum(weights * is_right) / np.cumsum(weights)
    bounds = betaincinv(hits.clip(min=1e-9), sizes - hits + 1, _RISK)
    bounds[:-1] *= confidences[:-1] > confidences[1:]  # A threshold cannot part equal answers.
    if (passing := np.flatnonzero(bounds >= target)).size:
        return (
            0.0 if passing[-1] == len(order) - 1 else float(confidences[passing[-1] : passing[-1] + 2].mean())
        )
    needed, best = math.ceil(math.log(_RISK) / math.log(target)), math.floor(100 * bounds.max()) / 100
    reason = (
        f"The validation split is too small to vouch for an accuracy of {target:g}: it has the weight of "
        f"{sizes[-1]:,.0f} texts, and even {needed:,} would all have to be right"
        if sizes[-1] < needed
        else f"Not even the model's surest answers reach an accuracy of {target:g} beyond doubt, on a validation "
        f"split of {len(order):,} texts, which may be too small"
    )
    log.warning(
        f"{reason}. So no text is answered. Ask for {best:g} or less, or fit again with more to validate."
    )
    return math.inf
