"""Stochastic weight averaging (Izmailov et al. 2018)."""

import math
from typing import Any

import torch
from torch import Tensor

from ctl_lightning.core.errors import require
from ctl_lightning.methods.sft import SFT

_COUNT = "snapshots"
_AVERAGE = "average."


class SWA(SFT):
    """Fine-tune, and predict with the average of the weights along the way.

    Args:
        snapshots_per_epoch: How often the weights are added to the average, at even intervals.
        start_share: Averaging begins after this share of the steps.
    """

    is_plain = True

    def __init__(
        self,
        snapshots_per_epoch: int = 10,
        start_share: float = 0.75,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(0 <= start_share < 1, f"start_share must be 0 or more and under 1, not {start_share}.")
        require(
            snapshots_per_epoch >= 1, f"snapshots_per_epoch must be 1 or more, not {snapshots_per_epoch}."
        )

    @property
    def selectable(self) -> bool:
        return _COUNT in self.training_state

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        per_epoch, batches = self.hparams["snapshots_per_epoch"], self.trainer.num_training_batches
        is_due = (batch_idx + 1) * per_epoch // batches > batch_idx * per_epoch // batches
        steps = self.trainer.estimated_stepping_batches
        require(0 < steps < math.inf, "start_share needs an end to training. Give max_epochs or max_steps.")
        if is_due and self.global_step > self.hparams["start_share"] * steps:
            self._take_snapshot()

    def prediction_weights(self) -> dict[str, Tensor]:
        state = self.training_state
        return {name.removeprefix(_AVERAGE): state[name] for name in state if name.startswith(_AVERAGE)}

    @torch.no_grad()
    def _take_snapshot(self) -> None:
        state = self.training_state
        state[_COUNT] = state.get(_COUNT, torch.zeros((), device=self.device)) + 1
        for name, weight in self.named_parameters():
            if _AVERAGE + name in state:
                state[_AVERAGE + name].lerp_(weight, (1 / state[_COUNT]).to(weight.dtype))
            else:
                state[_AVERAGE + name] = weight.detach().clone()
