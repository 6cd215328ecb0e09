"""Progress on standard error, and an early estimate of how long a fit will take."""

import math
import time
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar

from ctl_lightning.core.console import duration, log, progress

_SECONDS_BEFORE_ESTIMATE = 3.0
# Predicting an example takes about this share of the time of training on it.
_PREDICTION_COST = 0.3
# Shipped configs, each with the work per token of its encoder: layers x hidden size squared.
_FASTER_CONFIGS = {"minilm": 6 * 384**2, "tiny": 2 * 128**2}


class Progress(ProgressBar):
    """Lightning's own bar redraws at every batch, which would flood a log file."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: dict[str, Any] = {}
        self._first_step_ended: float | None = None
        self._has_estimated = False

    def disable(self) -> None:
        """Lightning calls this in all but the first process, where the log level already hides the bars."""

    def enable(self) -> None:
        """The log level decides."""

    def on_train_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._open("train", f"Epoch {trainer.current_epoch + 1}", trainer.num_training_batches)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._bars["train"].update()
        if not self._has_estimated:
            self._estimate(trainer, pl_module, batch_idx)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._close("train")

    def on_validation_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._open("score", "Validating", sum(trainer.num_val_batches))

    def on_test_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._open("score", "Testing", sum(trainer.num_test_batches))

    def on_validation_batch_end(self, *args: Any, **kwargs: Any) -> None:
        self._bars["score"].update()

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._close("score")

    on_test_batch_end = on_validation_batch_end
    on_test_epoch_end = on_validation_epoch_end

    def on_exception(self, *args: Any) -> None:
        for name in list(self._bars):
            self._close(name)

    def _open(self, name: str, title: str, total: float) -> None:
        self._bars[name] = progress(desc=title, total=total, unit="batch")

    def _close(self, name: str) -> None:
        self._bars.pop(name).close()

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
        batches = model.planned_steps() * trainer.accumulate_grad_batches
        batches -= trainer.current_epoch * per_epoch
        if not 0 < batches < math.inf:
            return
        per_batch = (
            elapsed / max(batch_idx, 1) * (1 + _PREDICTION_COST * len(model.val_set) / len(model.train_set))
        )
        log.info(
            f"Expected time: about {duration(per_batch * batches)} for {batches / per_epoch:.3g} epoch(s), "
            f"or less if it stops early.{_faster_configs(model)}"
        )


def _faster_configs(model: Any) -> str:
    if model.device.type != "cpu" or model.record.mix:
        return ""
    work = model.encoder.model.config.num_hidden_layers * model.hidden_size**2
    faster = [f"`--config {name}`" for name, its_work in _FASTER_CONFIGS.items() if its_work < work]
    return f" On a CPU, a smaller encoder is much faster: {' or '.join(faster)}." if faster else ""
