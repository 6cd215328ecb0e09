"""Keeping a run folder up to date, so that a run can be killed at any moment."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError
from ctl_lightning.runs.metrics_log import MetricsLog
from ctl_lightning.store.checkpoints import write_checkpoint
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.store.saving import run_files


class RunWriter(Checkpoint):
    """Writes the config when training starts, and `metrics.csv` and `last.ckpt` at each epoch's end.

    A run that replaces another leaves it whole until it has a checkpoint of its own.

    As a `Checkpoint` it runs after every other hook, so what they did is saved.
    """

    def __init__(self, run: RunFolder, config: dict[str, Any], fresh: bool) -> None:
        self.run, self.config, self.fresh = run, config, fresh
        self.metrics = MetricsLog(run.path)
        self._is_saving_last = self._has_warned = False
        self._is_replacing = fresh and (run.best.exists() or run.last.exists())

    def state_dict(self) -> dict[str, Any]:
        return {"metrics": self.metrics.rows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.metrics.rows = state_dict["metrics"]

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        self._method = pl_module

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        # last.ckpt lies between two epochs, but with `max_steps` Lightning takes every resume for mid-epoch.
        trainer.fit_loop.epoch_loop.restarting = False
        # By now every process has checked the folder, and no check of the input is left to fail.
        if trainer.is_global_zero and not self._is_replacing:
            self._begin()

    def keep_best(self, checkpoint: dict[str, Any]) -> None:
        """For the first process alone."""
        with self._storing(self.run.best) as path:
            write_checkpoint(checkpoint, path)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._is_saving_last = True
        with self._storing(self.run.last) if trainer.is_global_zero else nullcontext(self.run.last) as path:
            trainer.save_checkpoint(path, weights_only=False)
        self._is_saving_last = False
        if trainer.is_global_zero:
            self._write_metrics()

    def on_save_checkpoint(self, trainer: Trainer, pl_module: Any, checkpoint: dict[str, Any]) -> None:
        """Record the epoch as over. With `max_steps` set, Lightning would otherwise end it again on a resume."""
        if self._is_saving_last:
            for counts in checkpoint["loops"]["fit_loop"]["epoch_progress"].values():
                counts["completed"] = counts["processed"]

    def finish(self) -> None:
        self._write_metrics()
        self.run.finish(self.config)

    def _begin(self) -> None:
        self.run.begin(self.config, self.fresh)
        if self.fresh:
            self.run.write_methods_files(run_files(self._method.record))

    @contextmanager
    def _storing(self, target: Path) -> Iterator[Path]:
        yield self.run.incoming if self._is_replacing else target
        if self._is_replacing:
            self._begin()
            self.run.incoming.replace(target)
            self._is_replacing = False

    def _write_metrics(self) -> None:
        """Windows cannot replace a file that a spreadsheet has open, and a log is not worth a fit."""
        try:
            self.metrics.write(self.run.metrics)
        except UserError as error:
            if not self._has_warned:
                log.warning(
                    f"Cannot update {self.run.metrics} ({error.__cause__}). Training goes on; close the file, "
                    "and the next epoch writes it whole."
                )
            self._has_warned = True
