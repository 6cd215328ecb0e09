"""Whether the rest of a text tells the label where a feature does not.

If it cannot, the feature's exceptions may just be wrong labels, and the feature the only evidence there is.
"""

import numpy as np
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfTransformer

TEXTS_A_CELL = 600


def remainder(other_words: sparse.csr_array, holds: np.ndarray, on_side: np.ndarray) -> float:
    """Among the texts that hold a feature: the z with which the other words tell its exceptions.

    `other_words` is examples by words; `on_side` marks the examples of the feature's classes.
    """
    rng = np.random.default_rng(0)
    cells = [rng.permutation(np.flatnonzero(2 * holds + on_side == cell))[:TEXTS_A_CELL] for cell in range(4)]
    if not (len(cells[2]) and len(cells[3])):
        return 0.0
    rows = np.concatenate(cells)
    words = TfidfTransformer().fit_transform(other_words[rows])
    # Kernel ridge regression, each text left out in turn. The square lets "not" reverse another word.
    kernel = (1 + 2 * (words @ words.T).toarray().astype(float)) ** 2
    inverse = np.linalg.inv(kernel + 0.1 * np.eye(len(rows)))
    target = on_side[rows] - on_side[rows].mean()
    predicted = target - inverse @ target / inverse.diagonal()
    return float(stats.ranksums(predicted[(holds & on_side)[rows]], predicted[(holds & ~on_side)[rows]])[0])
