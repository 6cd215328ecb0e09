"""Just Train Twice (Liu et al. 2021)."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import torch
from lightning import Trainer
from torch import Tensor
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.methods.shortcut_aware import ShortcutAware
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.method import Selection

_INITIAL = "initial."
# The max_epochs and max_steps that the user gave, for each trainer whose limits are raised at present.
_given_limits: WeakKeyDictionary[Trainer, tuple[int | None, int]] = WeakKeyDictionary()


class JTT(ShortcutAware):
    """Train briefly, then start again with more weight on the examples that came out wrong.

    Groups serve only to select the checkpoint.

    Args:
        first_epochs: The length of the first stage. It comes on top of the trainer's `max_epochs` and
            `max_steps`.
        upweight: An error's weight in the second stage.
        selection: What picks `best.ckpt`. The paper's rule is the worst cell's validation accuracy.
    """

    def __init__(
        self,
        first_epochs: int = 2,
        upweight: float = 6.0,
        selection: Selection = "val_worst_group_accuracy",
        **kwargs: Any,
    ) -> None:
        super().__init__(selection=selection, **kwargs)
        require(first_epochs >= 1, f"first_epochs must be 1 or more, not {first_epochs}.")
        require(upweight > 0, f"upweight must be above 0, not {upweight}.")

    @property
    def selectable(self) -> bool:
        return "example_weights" in self.training_state

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        self.training_state.pop("example_weights", None)
        self.training_state |= {_INITIAL + name: w.detach().clone() for name, w in self.named_parameters()}

    def configure_optimizers(self) -> Any:
        self._restore_limits()  # a fit that ended in an error left them raised
        config = super().configure_optimizers()
        schedule = config["lr_scheduler"]["scheduler"]
        # Each stage follows an ordinary fit's schedule, drawn out if it would end before the first stage.
        (ordinary,) = schedule.lr_lambdas
        pace = min(1, self.trainer.estimated_stepping_batches / self._first_steps())
        schedule.lr_lambdas = [lambda step: ordinary(step if self.selectable else step * pace)]
        return config

    def on_fit_start(self) -> None:
        super().on_fit_start()
        loop = self.trainer.fit_loop
        _given_limits[self.trainer] = (loop.max_epochs, loop.max_steps)
        if loop.max_epochs and loop.max_epochs > 0:
            loop.max_epochs += self.hparams["first_epochs"]
        if loop.max_steps > 0:
            loop.epoch_loop.max_steps += self._first_steps()

    def on_fit_end(self) -> None:
        super().on_fit_end()
        self._restore_limits()

    def loss(self, batch: Batch) -> Tensor:
        losses = functional.cross_entropy(
            self(batch.inputs).float(), batch.label, self.class_weights, reduction="none"
        )
        weights = self.training_state.get("example_weights")
        return (losses if weights is None else losses * weights[batch.index]).mean()

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        is_due = not self.selectable and self.current_epoch + 1 >= self.hparams["first_epochs"]
        if is_due and not self.trainer.should_stop:
            self._start_again()

    def _first_steps(self) -> int:
        self.trainer.fit_loop.setup_data()
        per_epoch = math.ceil(self.trainer.num_training_batches / self.trainer.accumulate_grad_batches)
        return int(self.hparams["first_epochs"] * per_epoch)

    def _restore_limits(self) -> None:
        if limits := _given_limits.pop(self.trainer, None):
            self.trainer.fit_loop.max_epochs, self.trainer.fit_loop.epoch_loop.max_steps = limits

    @torch.no_grad()
    def _start_again(self) -> None:
        predicted = self.map_split(lambda batch: self(batch.inputs), self.train_set).argmax(1)
        is_wrong = predicted != self.train_set.labels.to(self.device)
        weights = torch.where(is_wrong, float(self.hparams["upweight"]), 1.0)
        self.training_state["example_weights"] = weights / weights.mean()
        log.info(f"The first stage gets {int(is_wrong.sum()):,} training examples wrong. Starting again.")
        if (share := float(weights[is_wrong].sum() / weights.sum())) > 0.5:
            log.warning(
                f"The first stage's errors now carry {share:.0%} of the weight, so the model may learn the labels "
                "backwards. Lower upweight, or raise first_epochs."
            )
        for name, weight in self.named_parameters():
            weight.copy_(self.training_state.pop(_INITIAL + name))
        for optimizer in self.trainer.optimizers:
            optimizer.state.clear()
        for config in self.trainer.lr_scheduler_configs:
            assert isinstance(config.scheduler, LambdaLR)
            config.scheduler.last_epoch = -1
            config.scheduler.step()
