"""Keeping a run folder up to date, so that a run can be killed at any moment."""

from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from ctl_lightning.core.run_folder import RunFolder
from ctl_lightning.runs.metrics_log import MetricsLog


class RunWriter(Checkpoint):
    """Writes the config when training starts, and `metrics.csv` and `last.ckpt` at each epoch's end.

    As a `Checkpoint` it runs after every other hook, so what they did is saved.
    """

    def __init__(self, run: RunFolder, config: dict[str, Any], fresh: bool) -> None:
        self.run, self.config, self.fresh = run, config, fresh
        self.metrics = MetricsLog(run.path)
        self._is_saving_last = False

    def state_dict(self) -> dict[str, Any]:
        return {"metrics": self.metrics.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.metrics.rows = state_dict["metrics"]

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        # last.ckpt lies between two epochs, but with `max_steps` Lightning takes every resume for mid-epoch.
        trainer.fit_loop.epoch_loop.restarting = False
        # By now every process has checked the folder, and no check of the input is left to fail.
        if trainer.is_global_zero:
            self.run.begin(self.config, self.fresh)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero:
            self.metrics.write(self.run.metrics)
        self._is_saving_last = True
        trainer.save_checkpoint(self.run.last, weights_only=False)
        self._is_saving_last = False

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        """Record the epoch as over. With `max_steps` set, Lightning would otherwise end it again on a resume."""
        if self._is_saving_last:
            for counts in checkpoint["loops"]["fit_loop"]["epoch_progress"].values():
                counts["completed"] = counts["processed"]

    def finish(self) -> None:
        self.metrics.write(self.run.metrics)
        self.run.finish(self.config)
