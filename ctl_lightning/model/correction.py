"""Learning from a few labels: a linear layer on the model's vectors, added to its logits."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ctl_lightning.model.convex import differentiable, minimised
from ctl_lightning.model.tasks import Task

# The candidates: the prior's variance for the layer's weights. At 0 the model stays as it is.
_FREEDOMS = (0.0, 1.0, 5.0, 25.0)
_FOLDS = 5
# The prior's variance for the bias of a known label, and of a new one.
_BIAS, _NEW_BIAS = 1.0, 25.0


@dataclass(frozen=True)
class Correction:
    """`held_out` are the corrected logits of the labelled texts, each from a fit without it."""

    weight: Tensor
    bias: Tensor
    held_out: Tensor


def best_correction(
    task: Task, logits: Tensor, vectors: Tensor, targets: Tensor, labelled: int, new: int
) -> Correction:
    """The candidate with the least cross-validated loss.

    Args:
        targets: For the first rows, each label's chance. The first `labelled` of them are the user's.
        new: How many of the last labels the model lacks. With any, it cannot stay as it is.
    """
    centre = vectors.mean(0)
    spread = (vectors - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
    features, logits = (vectors[: len(targets)] - centre) / spread, logits[: len(targets)]
    variances = logits.new_tensor([_BIAS] * (logits.shape[1] - new) + [_NEW_BIAS] * new)

    def fitted(rows: Tensor, freedom: float) -> list[Tensor]:
        starts = [logits.new_zeros(len(centre), len(variances)), torch.zeros_like(variances)]

        def loss(weight: Tensor, bias: Tensor) -> Tensor:
            penalty = weight.square().sum() / freedom + (bias.square() / variances).sum()
            return task.loss(logits[rows] + features[rows] @ weight + bias, targets[rows]) + penalty / (
                2 * rows.sum()
            )

        with differentiable():
            return minimised(loss, *starts) if freedom and rows.any() else starts

    folds, held_out = torch.arange(len(targets)) % _FOLDS, {}
    for freedom in _FREEDOMS[2:] if new else _FREEDOMS:
        own = logits.clone()
        for fold in folds.unique():
            weight, bias = fitted(folds != fold, freedom)
            own[folds == fold] += features[folds == fold] @ weight + bias
        held_out[freedom] = own[:labelled]
    best = min(held_out, key=lambda freedom: float(task.loss(held_out[freedom], targets[:labelled])))
    weight, bias = fitted(folds >= 0, best)
    return Correction(weight / spread, bias - centre @ weight / spread, held_out[best])
