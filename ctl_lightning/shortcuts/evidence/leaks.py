"""Whether the rest of a text gives a confounder away."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import normalize

TEXTS_FOR_LEAKS = 6000


def leaks(has_word: sparse.csr_array, columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each column, how well the words predict it among texts of one label.

    It is the correlation with a held-out ridge prediction, less three standard errors. Only the first
    rows, those that `labels` covers, are used.
    """
    rows = np.random.default_rng(0).permutation(len(labels))[:TEXTS_FOR_LEAKS]
    words, labels = has_word[rows], labels[rows]
    words = words[:, np.flatnonzero(words.sum(axis=0) >= 3)]
    targets = _within_label(columns[rows].astype(float), labels)
    fold = folds_of(words, 2)
    if not np.ptp(fold):
        return np.zeros(columns.shape[1])
    ridge = Ridge(alpha=3.0, solver="sparse_cg", tol=1e-2)
    predicted = cross_val_predict(ridge, normalize(words), targets, cv=PredefinedSplit(fold))
    predicted = _within_label(predicted.reshape(targets.shape), 2 * labels + fold)
    sizes = np.linalg.norm(predicted, axis=0) * np.linalg.norm(targets, axis=0)
    return (predicted * targets).sum(axis=0) / sizes.clip(min=1e-6) - 3 / np.sqrt(len(rows))


def folds_of(has_word: sparse.csr_array, folds: int) -> np.ndarray:
    """A random fold for each text, the same for its copies."""
    keys = np.random.default_rng(0).integers(2**20, size=has_word.shape[1]).astype(float)
    return (has_word.astype(bool) @ keys).astype(int) % folds


def _within_label(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    centred = values.copy()
    for label in np.unique(labels):
        centred[labels == label] -= values[labels == label].mean(axis=0)
    return centred
