"""Fitting a task's calibration and thresholds to held-out answers."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ctl_lightning.model.convex import differentiable, minimised
from ctl_lightning.model.tasks import Task

# The prior: the standard deviation of the scale's logarithm, and of a label's shift.
_SCALE_SPREAD, _SHIFT_SPREAD = 0.7, 2.0


def calibrated(
    task: Task, logits: Tensor, targets: Tensor, weights: Tensor | None = None, usual_scale: float = 1.0
) -> Task:
    """With few answers the scale stays near the usual one. `weights` are what each answer counts for."""
    with differentiable():
        logits, targets = logits.double().clone(), targets.clone()
        counts = 1.0 if weights is None else weights.double().clone()

        def loss(log_scale: Tensor, shifts: Tensor) -> Tensor:
            answers = task.link(usual_scale * log_scale.exp() * logits + shifts * task.has_several)
            prior = (log_scale / _SCALE_SPREAD) ** 2 + (shifts / _SHIFT_SPREAD).square().sum()
            return ((counts * task.surprises(answers, targets)).sum() + prior / 2) / len(logits)

        log_scale, shifts = minimised(loss, logits.new_zeros(()), logits.new_zeros(len(task.labels)))
    return replace(
        task, scale=usual_scale * float(log_scale.exp()), shifts=shifts.tolist() * task.has_several
    )


def with_thresholds(task: Task, logits: Tensor, targets: Tensor) -> Task:
    """Of several labels, each one's best F1. Blending the truth with the probabilities steadies a rare one's."""
    if not task.has_several:
        return task
    ordered, order = task.log_probabilities(logits).double().exp().sort(dim=0, descending=True, stable=True)
    hits = ((targets.gather(0, order) + ordered) / 2).cumsum(0)
    best = (hits / (torch.arange(1, len(hits) + 1)[:, None] + hits[-1])).argmax(0)
    between = (ordered + functional.pad(ordered[1:], (0, 0, 0, 1))) / 2
    chosen = between.gather(0, best[None])[0]
    # On the word of one text, the best F1 would be to predict its label everywhere.
    return replace(task, thresholds=torch.where(targets.sum(0) > 1, chosen, 0.5).tolist())
