"""Scores of one split, from all its predictions at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor
from torch.nn import functional
from torchmetrics.functional.classification import (
    multiclass_accuracy,
    multiclass_confusion_matrix,
    multiclass_f1_score,
    multiclass_precision,
)

from ctl_lightning.core.results import SMALL_GROUP

_BINS = 15


def score(
    log_probabilities: Tensor,
    labels: Tensor,
    groups: Tensor,
    label_names: Sequence[str],
    group_names: Sequence[str],
) -> dict[str, Any]:
    """One entry of `splits` in results.json.

    The worst-group and group-balanced accuracies range over the cells of group by class (Sagawa et al.
    2020). Examples of no known group form cells too, so without groups the cells are the classes.
    """
    predicted = log_probabilities.argmax(1)
    num_classes = len(label_names)
    confusion = multiclass_confusion_matrix(predicted, labels, num_classes)
    f1 = multiclass_f1_score(predicted, labels, num_classes, average=None).tolist()
    precision = multiclass_precision(predicted, labels, num_classes, average=None).tolist()
    counts, hits = confusion.sum(1).tolist(), confusion.diagonal().tolist()

    by_group, cells = {}, []
    for group in groups.unique().tolist():
        members = groups == group
        classes = _accuracy_by_class(predicted[members], labels[members], label_names)
        cells += [cell["accuracy"] for cell in classes.values()]
        if group >= 0:
            overall = _overall(predicted[members], labels[members], num_classes)
            by_group[group_names[group]] = {
                **overall,
                "small": overall["n"] < SMALL_GROUP,
                "classes": classes,
                "false_alarms": _false_alarms(predicted[members], labels[members], label_names),
            }

    return {
        **_overall(predicted, labels, num_classes),
        "worst_group_accuracy": min(cells),
        "group_balanced_accuracy": sum(cells) / len(cells),
        "loss": float(functional.nll_loss(log_probabilities.double(), labels)),
        "ece": calibration_error(log_probabilities.amax(1).exp(), predicted == labels),
        "auc": _mean(_aucs(log_probabilities, labels[:, None] == torch.arange(num_classes))),
        "classes": {
            name: {
                "n": counts[i],
                "f1": f1[i],
                "precision": precision[i],
                "recall": hits[i] / max(counts[i], 1),
                "small": counts[i] < SMALL_GROUP,
            }
            for i, name in enumerate(label_names)
        },
        "groups": by_group,
        "confusion": confusion.tolist(),
    }


def score_several(
    log_probabilities: Tensor,
    targets: Tensor,
    groups: Tensor,
    thresholds: dict[str, float],
    group_names: Sequence[str],
) -> dict[str, Any]:
    """Likewise for several labels. A text counts as accurate if all its labels are right."""
    probabilities, truth = log_probabilities.double().exp(), targets > 0
    predicted = probabilities >= probabilities.new_tensor(list(thresholds.values()))

    def overall(rows: Tensor) -> dict[str, Any]:
        own, true = predicted[rows], truth[rows]
        hits, sizes = (own & true).sum(0), own.sum(0) + true.sum(0)
        return {
            "n": len(own),
            "f1": float((2 * hits / sizes)[sizes > 0].mean().nan_to_num()),
            "micro_f1": float(2 * hits.sum() / sizes.sum().clamp(min=1)),
            "accuracy": float((own == true).all(1).double().mean()),
        }

    cells = {group: overall(groups == group) for group in groups.unique().tolist()}
    accuracies = [cell["accuracy"] for cell in cells.values()]
    counts, claims, hits = (each.sum(0).tolist() for each in (truth, predicted, truth & predicted))
    aucs = _aucs(log_probabilities, truth)
    classes = {
        name: {
            "n": counts[i],
            "f1": 2 * hits[i] / max(counts[i] + claims[i], 1),
            "precision": hits[i] / max(claims[i], 1),
            "recall": hits[i] / max(counts[i], 1),
            "small": counts[i] < SMALL_GROUP,
            "threshold": threshold,
            "ece": calibration_error(probabilities[:, i], truth[:, i]),
            "auc": aucs[i],
        }
        for i, (name, threshold) in enumerate(thresholds.items())
    }
    return {
        **overall(torch.arange(len(truth))),
        "worst_group_accuracy": min(accuracies),
        "group_balanced_accuracy": _mean(accuracies),
        "loss": float(binary_surprises(log_probabilities.double(), targets).mean()),
        "ece": _mean([own["ece"] for own in classes.values()]),
        "auc": _mean(aucs),
        "classes": classes,
        "groups": {
            group_names[group]: cell | {"small": cell["n"] < SMALL_GROUP, "classes": {}}
            for group, cell in cells.items()
            if group >= 0
        },
    }


def binary_surprises(log_probabilities: Tensor, targets: Tensor) -> Tensor:
    return -torch.where(targets > 0, log_probabilities, (-log_probabilities.expm1()).clamp(min=1e-30).log())


def calibration_error(confidence: Tensor, is_right: Tensor) -> float:
    """The mean gap between confidence and accuracy, in bins of confidence of equal width (Guo et al. 2017)."""
    bins = (confidence.nan_to_num() * _BINS).long().clamp(max=_BINS - 1)
    return float(bins.bincount(confidence.double() - is_right.double()).abs().sum() / len(bins))


def _aucs(scores: Tensor, truth: Tensor) -> list[float | None]:
    """Each label against the rest, or None where one side has no text."""
    ranks, texts = np.sum(rankdata(scores.numpy(), axis=0) * truth.numpy(), axis=0, dtype=float), len(truth)
    return [
        float((total - n * (n + 1) / 2) / (n * (texts - n))) if 0 < n < texts else None
        for total, n in zip(ranks, truth.sum(0).tolist(), strict=True)
    ]


def _mean(values: Sequence[Any]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def _overall(predicted: Tensor, labels: Tensor, num_classes: int) -> dict[str, Any]:
    return {
        "n": len(labels),
        "f1": float(
            multiclass_f1_score(predicted, labels, num_classes, average="macro", validate_args=False)
        ),
        "accuracy": float(
            multiclass_accuracy(predicted, labels, num_classes, average="micro", validate_args=False)
        ),
    }


def _false_alarms(predicted: Tensor, labels: Tensor, label_names: Sequence[str]) -> dict[str, float]:
    """For each class, the share of the texts of other classes that were taken for it, if there are any."""
    alarms = predicted[predicted != labels].bincount(minlength=len(label_names)).tolist()
    others = (len(labels) - labels.bincount(minlength=len(label_names))).tolist()
    return {name: wrong / n for name, wrong, n in zip(label_names, alarms, others, strict=True) if n}


def _accuracy_by_class(predicted: Tensor, labels: Tensor, label_names: Sequence[str]) -> dict[str, Any]:
    confusion = multiclass_confusion_matrix(predicted, labels, len(label_names), validate_args=False)
    rows = zip(label_names, confusion.sum(1).tolist(), confusion.diagonal().tolist(), strict=True)
    return {name: {"n": n, "accuracy": hits / n, "small": n < SMALL_GROUP} for name, n, hits in rows if n}
