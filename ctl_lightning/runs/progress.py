"""Progress on standard error, and an early estimate of how long a fit will take."""

import math
import time
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar

from ctl_lightning.core.console import duration, log, progress

_SECONDS_BEFORE_ESTIMATE = 3.0
# Predicting an example takes about this share of the time of training on it.
_PREDICTION_COST = 0.3
# Shipped configs, each with the work per token of its encoder: layers x hidden size squared.
_FASTER_CONFIGS = {"minilm": 6 * 384**2, "tiny": 2 * 128**2}


class Bars(TQDMProgressBar):
    """Lightning's bars, shown as our others are."""

    def init_train_tqdm(self) -> Any:
        return progress(unit="batch")

    init_validation_tqdm = init_test_tqdm = init_sanity_tqdm = init_train_tqdm

    def get_metrics(self, *args: Any) -> dict[str, Any]:
        return {}

    def on_train_epoch_start(self, trainer: Trainer, *args: Any) -> None:
        super().on_train_epoch_start(trainer, *args)
        self.train_progress_bar.set_description(f"Epoch {trainer.current_epoch + 1}")


class TimeEstimate(Callback):
    _first_step_ended: float | None = None
    _has_estimated = False

    def on_train_batch_end(
        self, trainer: Trainer, model: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if not self._has_estimated:
            self._estimate(trainer, model, batch_idx)

    def _estimate(self, trainer: Trainer, model: Any, batch_idx: int) -> None:
        """Timed from the end of the first step, which pays for one-off work."""
        if self._first_step_ended is None:
            self._first_step_ended = time.monotonic()
            return
        elapsed = time.monotonic() - self._first_step_ended
        if elapsed < _SECONDS_BEFORE_ESTIMATE and not trainer.is_last_batch:
            return
        self._has_estimated = True
        per_epoch = trainer.num_training_batches
        batches = trainer.estimated_stepping_batches * trainer.accumulate_grad_batches
        batches -= trainer.current_epoch * per_epoch
        if not 0 < batches < math.inf:
            return
        per_batch = (
            elapsed / max(batch_idx, 1) * (1 + _PREDICTION_COST * len(model.val_set) / len(model.train_set))
        )
        log.info(
            f"Expected time: about {duration(per_batch * batches)} for {batches / per_epoch:.3g} epoch(s), "
            "or less if it stops early." + (_faster_configs(model) if model.device.type == "cpu" else "")
        )


def _faster_configs(model: Any) -> str:
    work = model.encoder.model.config.num_hidden_layers * model.hidden_size**2
    faster = [f"`--config {name}`" for name, its_work in _FASTER_CONFIGS.items() if its_work < work]
    return f" On a CPU, a smaller encoder is much faster: {' or '.join(faster)}." if faster else ""
