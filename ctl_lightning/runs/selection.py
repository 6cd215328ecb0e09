"""The one rule that picks a checkpoint and stops early, for every method."""

import math
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from lightning import Callback, Trainer

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.store.checkpoints import KEY
from ctl_lightning.training.method import Method

# A last validation that is better by a smaller share than this has as good as settled.
_STILL_IMPROVING = 0.01


class Selection(Callback):
    """Follows the method's `selection` and `patience`, on the validation split alone.

    A probe that the method starts from is a candidate too, as epoch 0. Patience counts among the epochs.

    Args:
        model: The method being trained.
        default_patience: What `patience: auto` means.
        keep: Takes each checkpoint that is the best so far, in every process.

    Attributes:
        scores: The validation scores that chose the checkpoint, if any did in this process.
    """

    def __init__(
        self, model: Method, default_patience: int | None, keep: Callable[[dict[str, Any]], None]
    ) -> None:
        self.model, self.keep = model, keep
        self.rule = model.hparams["selection"]
        self.patience = default_patience if model.hparams["patience"] == "auto" else model.hparams["patience"]
        self.best: dict[str, Any] | None = None
        self.scores: dict[str, Any] | None = None
        self.misses = 0
        self._best_epoch: float | None = None
        self._start: tuple[dict[str, Any], dict[str, Any]] | None = None
        self._is_improving = False

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "misses": self.misses, "best_epoch": self._best_epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best, self.misses = state_dict["best"], state_dict["misses"]
        self._best_epoch = state_dict["best_epoch"]

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._stop_if_out_of_patience(trainer)

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if scores := self.model.start_scores:
            self._report("The probe", scores)
            if self.rule.removeprefix("val_") in scores:
                # It waits for a sound epoch, so that a fit which diverges at once replaces no earlier run.
                self._start = scores, deepcopy(self.model.checkpoint())

    def on_train_batch_end(self, trainer: Trainer, *args: Any) -> None:
        # Lightning validates when it is asked to stop, but not when `max_steps` cuts an epoch short.
        if 0 <= trainer.max_steps <= trainer.global_step:
            trainer.should_stop = True

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.sanity_checking:
            return
        scores = self.model.scores["val"]
        if not math.isfinite(scores["loss"]):
            require(self.best, "Training diverged: the validation loss is not a number. Lower --model.lr.")
            log.warning("Training diverged, so it stops here; the earlier checkpoint stays selected.")
            trainer.should_stop = True
            return
        is_best = self._consider(trainer, scores)
        self._report(f"Epoch {trainer.current_epoch + 1}", scores, is_best)
        self._stop_if_out_of_patience(trainer)

    def on_fit_end(self, trainer: Trainer, pl_module: Any) -> None:
        if self.best is None or self.best["rule"] == "last":
            require(
                all(weight.isfinite().all() for weight in self.model.parameters()),
                "Training diverged: the weights are not numbers. Lower --model.lr.",
            )
            if self.rule != "last" and len(self.model.val_set) and trainer.global_step:
                log.warning(f"No validation could be selected by {self.rule}, so the last weights are kept.")
            self._select(trainer, "last", None, trainer.current_epoch if trainer.global_step else 0)
        elif self._is_improving and not self.model.record.mix:  # a mix is tuned for one epoch by design
            log.info(
                f"Training ended while {self.rule} was still improving. A higher max_epochs may do better."
            )

    def _report(self, when: str, scores: dict[str, Any], is_best: bool = False) -> None:
        mark = " (best so far)" if is_best else ""
        log.info(f"{when}: validation loss {scores['loss']:.4f}, macro-F1 {100 * scores['f1']:.1f}{mark}")

    def _consider(self, trainer: Trainer, scores: dict[str, Any]) -> bool:
        """Keep the weights if they are the best so far, and say whether they were."""
        if self.rule == "last" or not self.model.selectable:
            return False
        name = self.rule.removeprefix("val_")
        require(
            name in scores,
            f"{type(self.model).__name__} does not compute {self.rule}, so it cannot select by it. "
            "Choose another --model.selection, such as val_loss.",
        )
        value, sign = float(scores[name]), 1 if self.rule.endswith("loss") else -1
        if self._start:
            (self.scores, checkpoint), self._start = self._start, None
            self._select(trainer, self.rule, float(self.scores[name]), 0, checkpoint)
        gain = math.inf if self._best_epoch is None else sign * (self._best_epoch - value)
        self.misses, self._best_epoch = (0, value) if gain > 0 else (self.misses + 1, self._best_epoch)
        self._is_improving = gain > _STILL_IMPROVING * abs(value)
        is_best = self.best is None or sign * value < sign * self.best["value"]
        if is_best:
            self.scores = scores
            self._select(trainer, self.rule, value, trainer.current_epoch + 1)
        return is_best

    def _select(
        self,
        trainer: Trainer,
        rule: str,
        value: float | None,
        epoch: int,
        checkpoint: dict[str, Any] | None = None,
    ) -> None:
        self.best = {
            "rule": rule,
            "value": value,
            "epoch": epoch,
            "step": trainer.global_step if epoch else 0,
        }
        self.model.note(selection=self.best)
        checkpoint = checkpoint or self.model.checkpoint()
        checkpoint[KEY]["record"]["selection"] = self.best
        self.keep(checkpoint)

    def _stop_if_out_of_patience(self, trainer: Trainer) -> None:
        if self.patience is not None and self.misses >= self.patience:
            log.info(f"Stopping early: {self.rule} has not improved in {self.misses} validations.")
            trainer.should_stop = True
