"""Scores of one split, from all its predictions at once."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor
from torch.nn import functional
from torchmetrics.functional.classification import (
    multiclass_accuracy,
    multiclass_confusion_matrix,
    multiclass_f1_score,
    multiclass_precision,
)

from ctl_lightning.core.results import SMALL_GROUP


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
            }

    return {
        **_overall(predicted, labels, num_classes),
        "worst_group_accuracy": min(cells),
        "group_balanced_accuracy": sum(cells) / len(cells),
        "loss": float(functional.nll_loss(log_probabilities.double(), labels)),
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


def _accuracy_by_class(predicted: Tensor, labels: Tensor, label_names: Sequence[str]) -> dict[str, Any]:
    confusion = multiclass_confusion_matrix(predicted, labels, len(label_names), validate_args=False)
    rows = zip(label_names, confusion.sum(1).tolist(), confusion.diagonal().tolist(), strict=True)
    return {name: {"n": n, "accuracy": hits / n, "small": n < SMALL_GROUP} for name, n, hits in rows if n}
