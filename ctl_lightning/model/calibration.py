"""Fitting a task's calibration and thresholds to held-out answers."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ctl_lightning.model.convex import differentiable, minimised
from ctl_lightning.model.tasks import Task

# The prior: the standard deviation of the scale's logarithm, and of a label's shift.
_SCALE_SPREAD, _SHIFT_SPREAD, _SOFTMAX_SHIFT_SPREAD = 0.7, 2.0, 0.5
# Class weights that differ by less are taken for even, and the answer is then simply the likeliest label.
_UNEVEN = 1.25


def unweighted(task: Task, class_weights: Tensor | None) -> Task:
    """Takes the class weights out of the probabilities, and leaves them in the answers, as thresholds."""
    if class_weights is None:
        return replace(task, scale=1.0, shifts=[], thresholds=[])
    weights = class_weights.cpu().double()
    task = replace(task, scale=1.0, shifts=(-weights.log()).tolist(), thresholds=[])
    if task.has_several or weights.max() > _UNEVEN * weights.min():
        return _answering_as_trained(task)
    return task


def calibrated(
    task: Task, logits: Tensor, targets: Tensor, weights: Tensor | None = None, usual_scale: float = 1.0
) -> Task:
    """With few answers, the scale stays near the usual one, and the shifts near the task's.

    `weights` are what each answer counts for. With one label, no answer changes but by a hair.
    """
    spread = _SHIFT_SPREAD if task.has_several else _SOFTMAX_SHIFT_SPREAD * bool(task.thresholds)
    with differentiable():
        logits, targets = logits.double().clone(), targets.clone()
        counts = 1.0 if weights is None else weights.double().clone()
        usual_shifts = logits.new_tensor(task.shifts or [0.0])

        def loss(log_scale: Tensor, moves: Tensor) -> Tensor:
            answers = task.link(usual_scale * log_scale.exp() * logits + usual_shifts + spread * moves)
            prior = (log_scale / _SCALE_SPREAD) ** 2 + moves.square().sum()
            return ((counts * task.surprises(answers, targets)).sum() + prior / 2) / len(logits)

        log_scale, moves = minimised(loss, logits.new_zeros(()), logits.new_zeros(len(task.labels)))
    task = replace(
        task, scale=usual_scale * float(log_scale.exp()), shifts=(usual_shifts + spread * moves).tolist()
    )
    return _answering_as_trained(task) if task.thresholds else task


def _answering_as_trained(task: Task) -> Task:
    """The thresholds are the probabilities of a text for which the logits have no evidence."""
    return replace(
        task, thresholds=task.log_probabilities(torch.zeros(1, len(task.labels)).double())[0].exp().tolist()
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
