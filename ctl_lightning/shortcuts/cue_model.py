"""What the confounders alone say about the label.

In each function the first rows, those that `labels` covers, are the training rows. With several labels,
offsets are `[rows, labels, 2]`: for each label, without it and with it.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

# No validation text counts for more than this many of those whose cues say nothing.
HEAVIEST = 25
# Cues lean to a class when they raise its chance by this much.
LEANING = 0.1


def class_offsets(
    columns: np.ndarray | sparse.csr_array, labels: np.ndarray, classes: int, c: float = 1.0
) -> np.ndarray:
    """log P(class | columns) for every row, with even classes, so that it leaves out the class prior."""
    if not columns.shape[1]:
        return np.full((columns.shape[0], classes), -np.log(classes))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(C=c, class_weight="balanced", max_iter=300)
        model.fit(columns[: len(labels)], labels)
    return np.log(model.predict_proba(columns).clip(min=1e-6))


def breaking_weights(offsets: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weights under which the cues are independent of the label. Each class keeps its total."""
    if offsets.ndim == 3:
        return np.column_stack([breaking_weights(offsets[:, i], own) for i, own in enumerate(labels.T)])
    chance = np.exp(offsets[np.arange(len(labels)), labels]) * offsets.shape[1]
    weights = 1 / chance.clip(min=1 / HEAVIEST)
    return weights * np.bincount(labels)[labels] / np.bincount(labels, weights)[labels]


def as_logits(offsets: np.ndarray) -> np.ndarray:
    """What training adds to a model's logits: all 0 where the confounders say nothing."""
    return (
        offsets[..., 1] - offsets[..., 0]
        if offsets.ndim == 3
        else offsets - offsets.max(axis=1, keepdims=True)
    )


def leanings(offsets: np.ndarray) -> np.ndarray:
    """For each row, the class that its cues lean to, or the number of classes where they lean to none."""
    classes = offsets.shape[1]
    return np.where(np.exp(offsets.max(axis=1)) >= 1 / classes + LEANING, offsets.argmax(axis=1), classes)
