"""What `class_weight` means."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.examples import Example, label_counts


def class_weights(wanted: Any, labels: list[str], train: Sequence[Example]) -> Tensor | None:
    """Scaled to average 1 over the training set, so that they leave the loss's size alone."""
    if wanted is None:
        return None
    found = label_counts(train)
    counts = torch.tensor([float(found[label]) for label in labels])
    if wanted == "balanced":
        weights = 1 / counts.clamp(min=1)
    else:
        require(
            isinstance(wanted, Mapping),
            f"class_weight must be balanced, a mapping or null; not {wanted!r}.",
        )
        named = {str(label): weight for label, weight in wanted.items()}
        for label, weight in named.items():
            require(
                label in labels,
                f"class_weight names {label!r}, which is not a label.{did_you_mean(label, labels)} "
                f"The labels are {', '.join(labels[:20])}.",
            )
            require(0 < weight < math.inf, f"class_weight must be above 0, but {label!r} has {weight}.")
        weights = torch.tensor([float(named.get(label, 1.0)) for label in labels])
    return weights * counts.sum() / (weights * counts).sum()
