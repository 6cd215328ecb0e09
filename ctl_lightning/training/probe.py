"""A linear head that is fitted to convergence on an encoder's frozen vectors."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ctl_lightning.model.convex import differentiable, minimised
from ctl_lightning.model.tasks import Task


@dataclass(frozen=True)
class Probe:
    """The training texts' vectors, and how their loss is made.

    Attributes:
        offsets: What a method adds to each text's logits in training.
        freedom: The inverse strength of the L2 penalty, over the usual one. That leaves a head less sure
            than it could be, so that fine-tuning has something to learn from texts that are already right.
    """

    task: Task
    vectors: Tensor
    targets: Tensor
    offsets: Tensor
    class_weights: Tensor | None
    freedom: float = 1.0

    def head(self) -> tuple[Tensor, Tensor]:
        """Weights and biases."""
        centre = self.vectors.mean(0)
        spread = (self.vectors - centre).square().sum(1).mean().sqrt().clamp(min=1e-3)
        classes = len(self.task.labels)
        # A softmax shares its evidence among the classes, so more of them need larger weights.
        c = self.freedom * (2.0 if self.task.has_several else 0.4 * classes)
        with differentiable():
            features = (self.vectors - centre) / spread

            def loss(weight: Tensor, bias: Tensor) -> Tensor:
                logits = features @ weight.T + bias + self.offsets
                penalty = (weight.square().sum() / c + bias.square().sum() / 100) / (2 * len(logits))
                return self.task.loss(logits, self.targets, self.class_weights) + penalty

            weight, bias = minimised(loss, torch.zeros(classes, len(centre)), torch.zeros(classes))
        return weight / spread, bias - weight @ centre / spread

    def held_out_logits(self, folds: Tensor) -> Tensor:
        """For each text, the logits of a probe that was fitted without its fold."""
        has = self.task.indicators(self.targets)
        logits = torch.zeros_like(self.offsets)
        for fold in folds.unique():
            kept = folds != fold
            # Were a class a text short and no heavier for it, just that class's held-out text would be missed.
            weights = has.sum(0) / has[kept].sum(0).clamp(min=1) * kept.float().mean()
            weight, bias = replace(
                self,
                vectors=self.vectors[kept],
                targets=self.targets[kept],
                offsets=self.offsets[kept],
                class_weights=weights if self.class_weights is None else weights * self.class_weights,
            ).head()
            logits[~kept] = self.vectors[~kept] @ weight.T + bias
        return logits
