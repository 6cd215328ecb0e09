"""The one way to train: for the command line, the Python API and the contract test alike."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from lightning import Callback, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from ctl_lightning.core import registry
from ctl_lightning.core.console import is_first_process, log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import label_counts
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.runs.checkpoint_io import AtomicCheckpointIO
from ctl_lightning.runs.selection import Selection
from ctl_lightning.runs.trainer import ConfigToLoggers, check_limits, make_trainer, running
from ctl_lightning.runs.writer import RunWriter
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.store.checkpoints import KEY, read_checkpoint
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.training.backbone import FEW_A_CLASS
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Method


class Selected(NamedTuple):
    """A checkpoint, and its validation scores if they are what chose it."""

    checkpoint: dict[str, Any]
    validation: dict[str, Any] | None

    def method(self) -> Method:
        return Method.from_checkpoint(self.checkpoint)


def fit_in_memory(
    model: Method,
    data: DataModule,
    seed: int,
    options: Mapping[str, Any],
    callbacks: Sequence[Callback] = (),
    loggers: Sequence[Logger] = (),
) -> Selected:
    """Train without writing a file."""
    kept: dict[str, Any] = {}
    with running():
        selection = Selection(model, data.default_patience, lambda best: kept.update(deepcopy(best)))
        trainer = check_limits(make_trainer(options, [*callbacks, selection], loggers))
        _attach(model, data, seed)
        trainer.fit(model, datamodule=data)
    return Selected(kept, selection.scores)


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
        last = _open_last(run) if resume else None
        if last:
            model = Method.from_checkpoint(last)  # so that a resume needs no backbone
        model.note(config=config)
        writer = RunWriter(run, config, fresh=not resume)
        selection = Selection(model, data.default_patience, rank_zero_only(writer.keep_best))
        trainer = check_limits(
            make_trainer(options, [ConfigToLoggers(config), selection, writer], [writer.metrics])
        )
        require(
            trainer.world_size > 1 or is_first_process(),
            "This is not the first task of its job, and the trainer has one device, so it would save nothing. "
            "Start one task, or give --trainer.devices and --trainer.num_nodes to match the tasks.",
        )
        _attach(model, data, seed)
        if last:
            _resume_from(last, run, model, trainer)
        del last  # as large as three models
        try:
            trainer.fit(model, datamodule=data, ckpt_path=run.last if resume else None)
        except UserError:
            if trainer.is_global_zero:
                run.abandon()
            raise
    if trainer.is_global_zero:
        writer.finish()
    assert selection.best is not None
    chosen = f"epoch {selection.best['epoch']}" if selection.best["epoch"] else "the probe"
    rule = f" by {selection.best['rule']}" if len(model.val_set) and trainer.global_step else ""
    log.info(f"Selected {chosen}{rule}. The run is in {run.path}.")
    return trainer


def _attach(model: Method, data: DataModule, seed: int) -> None:
    """Everything that bad input can break happens here, before a file is written or a process started."""
    if not data.splits:
        data.load(seed)
    model.attach(data)
    log.info(
        f"Training {registry.METHODS.name_of(type(model))} on {model.hparams['backbone']}: "
        f"{len(model.train_set):,} examples in {model.num_classes} classes, and {len(model.val_set):,} to validate."
    )
    _warn_of_little_data(model)
    is_few = len(model.train_set) < FEW_A_CLASS * model.num_classes
    if (
        is_few
        and not model.is_few_shot
        and model.hparams["pooling"] == "auto"
        and not (model.members[0].is_sentence_encoder or data.follows_paper)
    ):
        log.info(
            f"With so few texts a class, a sentence encoder such as {DEFAULT_BACKBONE} usually does far better."
        )


def _warn_of_little_data(model: Method) -> None:
    trained, validated = label_counts(model.train_set.examples), label_counts(model.val_set.examples)
    if lone := [quoted(label) for label, count in trained.items() if count + validated[label] == 1]:
        log.warning(
            f"Only one text has the label {listed(lone, 5)}: it is trained on, and cannot be validated."
        )
    if model.is_few_shot:
        log.info("No text is spared for validation after all: cross-validation stands in for that.")
    elif not len(model.val_set):
        log.warning(
            "There is no validation split, so the last epoch is kept, and the probabilities are not calibrated. "
            "Give validation data, or set val_fraction above 0."
        )


def _open_last(run: RunFolder) -> dict[str, Any]:
    checkpoint = read_checkpoint(run.last)
    require(
        "optimizer_states" in checkpoint, f"{run.last} holds no training state. Start anew with --overwrite."
    )
    return checkpoint


def _resume_from(checkpoint: dict[str, Any], run: RunFolder, model: Method, trainer: Trainer) -> None:
    require(
        model.record.train_fingerprint == checkpoint[KEY]["record"]["train_fingerprint"],
        f"The data has changed since {run.path} was started, so it cannot be resumed. "
        f"Restore the data, or train on from its weights with --model.backbone {run.path} and another --output.",
    )
    log.info(f"Resuming {run.path} after epoch {checkpoint['epoch'] + 1}.")
    if type(trainer.strategy.checkpoint_io) is AtomicCheckpointIO:
        trainer.strategy.checkpoint_io = _AlreadyRead(checkpoint)


class _AlreadyRead(AtomicCheckpointIO):
    """Hands Lightning the checkpoint that rebuilt the model, once, in place of reading it again."""

    def __init__(self, checkpoint: dict[str, Any]) -> None:
        super().__init__()
        self._waiting = [checkpoint]

    def load_checkpoint(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._waiting.pop() if self._waiting else super().load_checkpoint(*args, **kwargs)
