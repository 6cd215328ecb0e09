"""Scores of one split, from all its predictions at once."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score
from torch import Tensor

from ctl_lightning.core.results import SMALL_GROUP
from ctl_lightning.model.tasks import Task

_BINS = 15


def score(
    task: Task, log_probabilities: Tensor, targets: Tensor, groups: Tensor, group_names: Sequence[str]
) -> dict[str, Any]:
    """One entry of `splits` in results.json. A text counts as accurate if all its labels are right.

    The worst-group and group-balanced accuracies range over the cells of group by class (Sagawa et al.
    2020). Examples of no known group form cells too, so without groups the cells are the classes.
    With several labels the cells are the groups.
    """
    probabilities = np.nan_to_num(log_probabilities.double().exp().numpy())
    truth, given = task.indicators(targets).numpy(), task.decide(probabilities)
    by_group = {
        group: _of_group(task, truth[groups.numpy() == group], given[groups.numpy() == group])
        for group in groups.unique().tolist()
    }
    cells = [cell["accuracy"] for own in by_group.values() for cell in own["classes"].values() or [own]]
    aucs = [_auc(*column) for column in zip(truth.T, log_probabilities.nan_to_num().numpy().T, strict=True)]
    known_aucs = [auc for auc in aucs if auc is not None]
    columns = (own.tolist() for own in precision_recall_fscore_support(truth, given, zero_division=0))
    classes = {
        label: {"n": int(n), "f1": f1, "precision": precision, "recall": recall, "small": n < SMALL_GROUP}
        for label, precision, recall, f1, n in zip(task.labels, *columns, strict=True)
    }
    if task.has_several:
        for place, own in enumerate(classes.values()):
            own["threshold"] = task.thresholds[place] if task.thresholds else 0.5
            own |= {"ece": calibration_error(probabilities[:, place], truth[:, place]), "auc": aucs[place]}
        particular = {"ece": fmean(own["ece"] for own in classes.values())}
    else:
        ece = calibration_error(probabilities[given], truth[given])
        particular = {"ece": ece, "confusion": (truth.T.astype(int) @ given).tolist()}
    return {
        **_overall(task, truth, given),
        "worst_group_accuracy": min(cells),
        "group_balanced_accuracy": fmean(cells),
        "loss": float(task.surprises(log_probabilities.double(), targets).mean()),
        "auc": fmean(known_aucs) if known_aucs else None,
        "classes": classes,
        "groups": {group_names[group]: own for group, own in by_group.items() if group >= 0},
        **particular,
    }


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in bins of confidence of equal width (Guo et al. 2017)."""
    bins = (confidence * _BINS).astype(int).clip(max=_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins))


def _auc(truth: np.ndarray, scores: np.ndarray) -> float | None:
    """One label against the rest, or None where one side has no text."""
    if truth.all() or not truth.any():
        return None
    return float(roc_auc_score(truth, scores))


def _overall(task: Task, truth: np.ndarray, given: np.ndarray) -> dict[str, Any]:
    """Macro-F1 is over the labels that occur or are predicted."""
    hits, sizes = (truth & given).sum(0), truth.sum(0) + given.sum(0)
    scores = {
        "n": len(truth),
        "f1": float((2 * hits / sizes.clip(min=1)).sum() / max(np.count_nonzero(sizes), 1)),
        "accuracy": float((truth == given).all(1).mean()),
    }
    if task.has_several:
        scores["micro_f1"] = float(2 * hits.sum() / max(sizes.sum(), 1))
    return scores


def _of_group(task: Task, truth: np.ndarray, given: np.ndarray) -> dict[str, Any]:
    """A class's false alarms are the share of the texts of other classes that were taken for it."""
    scores: dict[str, Any] = _overall(task, truth, given) | {"small": len(truth) < SMALL_GROUP, "classes": {}}
    if task.has_several:
        return scores
    scores["false_alarms"] = {}
    for label, has, is_given in zip(task.labels, truth.T, given.T, strict=True):
        n = int(has.sum())
        if n:
            scores["classes"][label] = {
                "n": n,
                "accuracy": float(is_given[has].mean()),
                "small": n < SMALL_GROUP,
            }
        if n < len(has):
            scores["false_alarms"][label] = float(is_given[~has].mean())
    return scores
