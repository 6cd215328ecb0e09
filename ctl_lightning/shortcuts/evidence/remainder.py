"""Whether the rest of a text tells the label where a feature does not.

If it cannot, the feature's exceptions may just be wrong labels, and the feature the only evidence there is.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score

TEXTS_A_CELL = 600


class Remainder(NamedTuple):
    """Among the texts that hold a feature: the AUC with which the other words tell its exceptions."""

    auc: float
    error: float


def remainder(other_words: sparse.csr_array, holds: np.ndarray, on_side: np.ndarray) -> Remainder:
    """`other_words` is examples by words; `on_side` marks the examples of the feature's classes."""
    rng = np.random.default_rng(0)
    cells = [rng.permutation(np.flatnonzero(2 * holds + on_side == cell))[:TEXTS_A_CELL] for cell in range(4)]
    against, along = len(cells[2]), len(cells[3])
    if not (against and along):
        return Remainder(0.5, 0.5)
    rows = np.concatenate(cells)
    words = TfidfTransformer().fit_transform(other_words[rows])
    # Kernel ridge regression, each text left out in turn. The square lets "not" reverse another word.
    kernel = (1 + 2 * (words @ words.T).toarray().astype(float)) ** 2
    inverse = np.linalg.inv(kernel + 0.1 * np.eye(len(rows)))
    target = on_side[rows] - on_side[rows].mean()
    predicted = target - inverse @ target / inverse.diagonal()
    auc = roc_auc_score(on_side[rows][holds[rows]], predicted[holds[rows]])
    return Remainder(float(auc), float(np.sqrt((against + along + 1) / (12 * against * along))))
