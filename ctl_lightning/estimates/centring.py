"""How far a new domain has pushed all logits to one side, told apart from a change in the class shares."""

import numpy as np
from scipy.special import softmax

_LEAST_TEXTS, _ROUNDS = 100, 50
# The whole shift would gain more where the mixture is right, and lose more where it is not.
_STEP = 0.5
# A class that seems to have shrunk further is too small to find, and the mixture would split another in its place.
_LEAST_SHARE_KEPT = 0.5


def safe_shift(logits: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """What to add to the logits, or None if that is not safe. `shares` are the classes' in training.

    It fits a Gaussian to each class's logits, with the shares left free. Unshifted, their means would centre on 0.
    """
    if len(logits) < _LEAST_TEXTS:
        return None
    centred = logits - logits.mean(axis=1, keepdims=True)
    chances = softmax(centred, axis=1)
    for _ in range(_ROUNDS):
        sizes = chances.sum(axis=0) + 1e-3
        means = chances.T @ centred / sizes[:, None]
        squares = (centred**2).sum(axis=1)[:, None] - 2 * centred @ means.T + (means**2).sum(axis=1)
        variance = max((chances * squares).sum() / len(logits) / (len(shares) - 1), 1e-9)
        chances = softmax(np.log(sizes) - squares / (2 * variance), axis=1)
    if (chances.mean(axis=0) < _LEAST_SHARE_KEPT * shares).any():
        return None
    return -_STEP * means.mean(axis=0)
