"""Probes on several frozen encoders, mixed evenly.

Held-out training texts favour the member that has learnt their shortcuts best, so they do not set the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from sklearn.metrics import f1_score
from torch import Tensor

from ctl_lightning.core.examples import Example
from ctl_lightning.model.convex import differentiable, minimised
from ctl_lightning.training.probe import Probe

# How much of what the labels' meanings say is taken on trust, before the texts have their say.
_TRUST = 0.5
# A member goes if its gain over chance is less than this share of the first one's.
_CLEARLY_WORSE = 0.5


@dataclass(frozen=True)
class Fitted:
    """A member's head, and its logits for each training text from a head that was fitted without it.

    `meant` is the part of those that the labels' meanings alone give.
    """

    weight: Tensor
    bias: Tensor
    held_out: Tensor
    meant: Tensor
    f1: float


class OutOfFold(NamedTuple):
    """The same for a whole mix, with the examples and their vectors. `review` judges the labels by it."""

    examples: Sequence[Example]
    logits: Tensor
    meant: Tensor
    vectors: Tensor


def fitted(probe: Probe, folds: Tensor, meanings: Tensor | None = None) -> Fitted:
    """`meanings` are the vectors of the labels' phrases. The weights are then drawn towards those, and not to zero."""
    start = torch.zeros(len(probe.task.labels), probe.vectors.shape[1])
    if meanings is not None:
        start = _TRUST * _best_multiple(probe, meanings - meanings.mean(0))
    centre = probe.vectors.mean(0)
    known = (probe.vectors - centre) @ start.T
    rest = replace(probe, offsets=probe.offsets + known)
    (weight, bias), held_out = rest.head(), rest.held_out_logits(folds) + known
    given = probe.task.decide(probe.task.link(held_out).exp().numpy())
    f1 = f1_score(probe.task.indicators(probe.targets).numpy(), given, average="macro", zero_division=0)
    return Fitted(weight + start, bias - start @ centre, held_out, known, float(f1))


def is_clearly_worse(member: Fitted, first: Fitted, probe: Probe) -> bool:
    chance = float(probe.task.indicators(probe.targets).float().mean())
    return member.f1 - chance < _CLEARLY_WORSE * (first.f1 - chance)


def explained_share(vectors: Tensor, has_label: Tensor) -> float:
    """The share of the vectors' variance that lies between the labels. A few texts suffice to tell it."""
    centred, design = vectors - vectors.mean(0), has_label.float()
    means = design.T @ centred / design.sum(0).clamp(min=1)[:, None]
    return float((design.sum(0) @ means.square().sum(1)) / centred.square().sum().clamp(min=1e-9))


def _best_multiple(probe: Probe, directions: Tensor) -> Tensor:
    """Zero if the meanings point the wrong way."""
    with differentiable():
        scores = (probe.vectors - probe.vectors.mean(0)) @ directions.T
        spread = scores.std().clamp(min=1e-6)

        def loss(factor: Tensor, bias: Tensor) -> Tensor:
            logits = factor * scores / spread + bias + probe.offsets
            return probe.task.loss(logits, probe.targets, probe.class_weights) + factor**2 / len(logits)

        factor, _ = minimised(loss, torch.zeros(()), torch.zeros(len(directions)))
    return factor.clamp(min=0) / spread * directions
