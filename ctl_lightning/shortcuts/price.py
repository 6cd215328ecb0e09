"""What a plan costs while the shortcuts still hold, by a linear model that is fitted with and without it."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import f1_score, recall_score
from sklearn.svm import LinearSVC

from ctl_lightning.core.console import printable
from ctl_lightning.shortcuts import cue_model
from ctl_lightning.shortcuts.confounders import Confounder
from ctl_lightning.shortcuts.evidence.leaks import folds_of
from ctl_lightning.shortcuts.features.function_words import negates
from ctl_lightning.shortcuts.finding import shown
from ctl_lightning.shortcuts.remains import Remains

MOST_TEXTS = 20_000
FOLDS = 3
SMALLEST_CLASS = 10
CLASSES_NAMED = 3


def price(
    whole: Remains, erased: Remains, labels: np.ndarray, names: Sequence[str], offsets: np.ndarray
) -> dict[str, Any]:
    """Fitted on the first rows, those that `offsets` covers, and scored on the rest."""
    fitted, scored = np.arange(len(offsets)), np.arange(len(offsets), len(labels))
    truth = labels[scored]
    counts = truth.sum(0) if truth.ndim == 2 else np.bincount(truth)
    if not len(classes := np.flatnonzero(counts)):
        return {}
    # Weights that break the confounders' tie to the label stand in for the offset.
    weights = cue_model.breaking_weights(offsets, labels[fitted])
    answers = [
        _answers(own.words, labels, fitted, scored, own_weights)
        for own, own_weights in ((whole, np.ones_like(weights)), (erased, weights))
    ]
    f1 = [float(f1_score(truth, own, labels=classes, average="macro", zero_division=0)) for own in answers]
    before, after = (recall_score(truth, own, labels=classes, average=None) for own in answers)
    worst = int(np.argmax(before - after))
    return {
        "texts": len(scored),
        "f1_without": f1[0],
        "f1_with": f1[1],
        "class": {
            "label": names[classes[worst]],
            "texts": int(counts[classes[worst]]),
            "recall_without": float(before[worst]),
            "recall_with": float(after[worst]),
        },
    }


def described(cost: dict[str, Any]) -> str:
    worst = cost["class"]
    by_class = "No class loses recall."
    if worst["recall_with"] < worst["recall_without"]:
        by_class = (
            f"The class that loses most is {shown([worst['label']])}: its recall goes from "
            f"{worst['recall_without']:.0%} to {worst['recall_with']:.0%} of {worst['texts']:,} texts."
        )
    return (
        f"The price while the shortcuts still hold, by a linear model on {cost['texts']:,} validation texts: "
        f"macro-F1 goes from {100 * cost['f1_without']:.1f} to {100 * cost['f1_with']:.1f}. {by_class}"
    )


def harm_of_list(
    whole: Remains, erased: Remains, labels: np.ndarray, names: Sequence[str], cues: Sequence[Confounder]
) -> Iterator[str]:
    """Warnings where a user's list takes away a negation, or most of what tells a class."""
    negations = [cue for cue in cues if negates(cue.name) and cue.columns[: len(labels)].any()]
    if negations:
        texts = int(np.hstack([cue.columns for cue in negations])[: len(labels)].any(axis=1).sum())
        yield (
            f"Your list erases a negation: {shown([cue.name for cue in negations])}, in {texts:,} texts "
            f"({texts / len(labels):.0%}). The model will read those as if they said the opposite."
        )
    fold = folds_of(whole.words[: len(labels)], FOLDS)
    before, after = (_f1_by_class(each.words, labels, fold) for each in (whole, erased))
    sizes = np.bincount(labels)
    chance = 2 * sizes / (sizes * len(sizes) + len(labels))  # the F1 of even guessing
    is_hurt = (sizes >= SMALLEST_CLASS) & (before > chance + 0.2) & (after - chance < (before - chance) / 2)
    hurt = sorted(np.flatnonzero(is_hurt).tolist(), key=lambda label: after[label] - before[label])
    if hurt:
        named = "; ".join(
            f"\u201c{printable(names[label])}\u201d from {100 * before[label]:.0f} to {100 * after[label]:.0f}"
            for label in hurt[:CLASSES_NAMED]
        )
        more = f"; and {len(hurt) - CLASSES_NAMED} more" * (len(hurt) > CLASSES_NAMED)
        yield (
            f"Your list takes away most of the evidence for a class. A linear model's F1 falls: {named}{more}. "
            "Check that the label does not depend on what you listed."
        )


def _f1_by_class(words: sparse.csr_array, labels: np.ndarray, fold: np.ndarray) -> np.ndarray:
    answers = np.zeros_like(labels)
    for number in np.unique(fold):
        scored = np.flatnonzero(fold == number)
        answers[scored] = _answers(
            words, labels, np.flatnonzero(fold != number), scored, np.ones(len(labels))
        )
    return f1_score(labels, answers, average=None)


def _answers(
    words: sparse.csr_array, labels: np.ndarray, fitted: np.ndarray, scored: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    if labels.ndim == 2:
        by_label = zip(labels.T, weights.T, strict=True)
        return np.column_stack([_answers(words, own, fitted, scored, weight) for own, weight in by_label])
    fitted = np.random.default_rng(0).permutation(fitted)[:MOST_TEXTS]
    if len(np.unique(labels[fitted])) < 2:
        return np.zeros(len(scored), dtype=labels.dtype)
    scaled = sparse.csr_matrix(TfidfTransformer().fit(words[fitted]).transform(words))
    model = LinearSVC(C=0.5, class_weight="balanced", random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(scaled[fitted], labels[fitted], weights[fitted])
    return model.predict(scaled[scored])
