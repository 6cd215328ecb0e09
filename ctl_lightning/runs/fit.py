"""The one way to train: for the command line, the Python API and the contract test alike."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.utilities import rank_zero_only

from ctl_lightning.core import registry
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.run_folder import RunFolder
from ctl_lightning.runs.selection import Selection
from ctl_lightning.runs.trainer import make_trainer, running
from ctl_lightning.runs.writer import RunWriter
from ctl_lightning.training.checkpoint import KEY, read_checkpoint, write_checkpoint
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule
from ctl_lightning.training.method import Method


def fit_in_memory(model: Method, data: DataModule, seed: int, options: Mapping[str, Any]) -> Method:
    """Train without writing a file, and return the model with its selected weights."""
    best: dict[str, Any] = {}
    with running():
        selection = Selection(model, data.default_patience, keep=lambda ckpt: best.update(deepcopy(ckpt)))
        trainer = _checked(make_trainer(options, [selection]))
        _attach(model, data, seed)
        trainer.fit(model, datamodule=data)
    return Method.from_checkpoint(best)


def fit_run(
    model: Method,
    data: DataModule,
    seed: int,
    options: Mapping[str, Any],
    run: RunFolder,
    config: dict[str, Any],
    resume: bool = False,
) -> Trainer:
    """Train into a run folder that the caller has checked. `config` is stored, and sent to the loggers."""
    resume = resume and run.last.is_file()
    with running():
        if resume:
            model = _restored(run, data, seed)
        model.provenance["config"] = config
        writer = RunWriter(run, config, fresh=not resume)
        keep = rank_zero_only(lambda checkpoint: write_checkpoint(checkpoint, run.best))
        selection = Selection(model, data.default_patience, keep)
        trainer = _checked(
            make_trainer(options, [ConfigToLoggers(config), selection, writer], [writer.metrics])
        )
        _attach(model, data, seed)
        try:
            trainer.fit(model, datamodule=data, ckpt_path=run.last if resume else None)
        except UserError:
            if trainer.is_global_zero:
                run.abandon()
            raise
    if trainer.is_global_zero:
        writer.finish()
    assert selection.best is not None
    log.info(
        f"Selected epoch {selection.best['epoch']} by {selection.best['rule']}. The run is in {run.path}."
    )
    return trainer


class ConfigToLoggers(Callback):
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        for logger in trainer.loggers:
            logger.log_hyperparams(self.config)


def _attach(model: Method, data: DataModule, seed: int) -> None:
    """Everything that bad input can break happens here, before a file is written or a process started."""
    if not data.splits:
        data.load(seed)
    model.attach(data)
    log.info(
        f"Training {registry.METHODS.name_of(type(model))} on {model.hparams['backbone']}: "
        f"{len(model.train_set):,} examples in {model.num_classes} classes, and {len(model.val_set):,} to validate."
    )


def _checked(trainer: Trainer) -> Trainer:
    require(
        0 not in (trainer.max_epochs, trainer.max_steps, trainer.limit_train_batches),
        "The trainer's limits leave no step to train. Give max_epochs, max_steps and limit_train_batches above 0.",
    )
    return trainer


def _restored(run: RunFolder, data: DataModule, seed: int) -> Method:
    """The model as `last.ckpt` has it, so that a resume needs no backbone."""
    checkpoint = read_checkpoint(run.last)
    require(
        "optimizer_states" in checkpoint, f"{run.last} holds no training state. Start anew with --overwrite."
    )
    data.load(seed)
    require(
        data.fingerprint(*FIT_SPLITS) == checkpoint[KEY]["provenance"]["train_fingerprint"],
        f"The data has changed since {run.path} was started, so it cannot be resumed. "
        "Restore the data, or start anew with --overwrite.",
    )
    log.info(f"Resuming {run.path} after epoch {checkpoint['epoch'] + 1}.")
    return Method.from_checkpoint(checkpoint)
