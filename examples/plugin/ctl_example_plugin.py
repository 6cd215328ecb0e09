"""A plug-in method with state for each example, token states, and two optimisers."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ctl_lightning.methods import SFT, Batch, Inputs, Split


class HardExamples(SFT):
    """Give more weight to the examples whose loss has stayed high.

    Args:
        memory: How much of an example's running loss survives each visit.
        head_lr: The learning rate of the head, which has an optimiser of its own.
    """

    def __init__(self, memory: float = 0.5, head_lr: float = 1e-3, **kwargs: Any) -> None:
        super().__init__(**kwargs)  # this also records every argument in `hparams`
        self.automatic_optimization = False

    def forward(self, inputs: Inputs) -> Tensor:
        states = self.encoder(inputs, token_states=True).token_states
        mask = inputs["attention_mask"][..., None]
        return self.head((states * mask).sum(1) / mask.sum(1))

    def prepare(self, train: Split, val: Split) -> None:
        self.training_state["running_loss"] = torch.ones(len(train))

    def loss(self, batch: Batch) -> Tensor:
        losses = functional.cross_entropy(
            self(batch.inputs), batch.label, self.class_weights, reduction="none"
        )
        running = self.training_state["running_loss"]
        weights = running[batch.index] / running.mean()
        # Each device sees only its part of the batch, so share the news before storing it.
        rows, latest = self.gather(batch.index, losses)
        running[rows] = torch.lerp(latest.float(), running[rows], self.hparams["memory"])
        return (weights * losses).mean()

    def configure_optimizers(self) -> Any:
        return [
            self.optimizer_for(self.encoder.parameters()),
            self.optimizer_for(self.head.parameters(), lr=self.hparams["head_lr"]),
        ]

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        optimizers: Any = self.optimizers()
        schedules: Any = self.lr_schedulers()
        self.manual_backward(super().training_step(batch, batch_idx))
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
