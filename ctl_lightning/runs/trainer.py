"""Making a Trainer from the user's options and ours, and running it without noise or tracebacks."""

import logging
import signal
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.fabric.utilities.warnings import PossibleUserWarning
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins import CheckpointIO, ClusterEnvironment
from lightning.pytorch.plugins.environments import SLURMEnvironment
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy
from lightning.pytorch.utilities.exceptions import SIGTERMException

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.runs.checkpoint_io import AtomicCheckpointIO
from ctl_lightning.runs.progress import Progress

DEFAULTS = {"max_epochs": 10, "num_sanity_val_steps": 0, "enable_model_summary": False}


def make_trainer(
    options: Mapping[str, Any], callbacks: Sequence[Callback] = (), loggers: Sequence[Logger] = ()
) -> Trainer:
    """Our callbacks and loggers go beside those in `options`."""
    settings: dict[str, Any] = {**DEFAULTS, **options}
    callbacks = [*_listed(settings.get("callbacks")), *callbacks]
    if settings.get("enable_progress_bar") is not False and not _holds(callbacks, ProgressBar):
        callbacks.append(Progress())
    plugins = _listed(settings.get("plugins"))
    strategy = settings.get("strategy", "auto")
    if not (_holds(plugins, CheckpointIO) or getattr(strategy, "_checkpoint_io", None)):
        plugins.append(AtomicCheckpointIO())
    has_cluster = _holds(plugins, ClusterEnvironment) or getattr(strategy, "cluster_environment", None)
    if SLURMEnvironment.detect() and not has_cluster:
        # Lightning's requeue saves in mid-epoch, which is not exact. `--resume` takes its place.
        plugins.append(SLURMEnvironment(auto_requeue=False))
    settings |= {
        "callbacks": callbacks,
        "logger": [*_listed(settings.get("logger")), *loggers] or False,
        "plugins": plugins,
        "enable_checkpointing": _holds(callbacks, Checkpoint),
        "enable_autolog_hparams": False,  # the loggers get the whole config instead
    }
    try:
        trainer = Trainer(**settings)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise _trainer_mistake(error) from error
    if isinstance(trainer.strategy, DDPStrategy):
        # A method may leave parameters out of a step, and each process keeps its own buffers.
        # Lightning has no public way to add these to a strategy that the user made.
        for name, value in {"find_unused_parameters": True, "broadcast_buffers": False}.items():
            trainer.strategy._ddp_kwargs.setdefault(name, value)  # noqa: SLF001
        if (
            not torch.distributed.is_nccl_available() and not trainer.strategy.process_group_backend
        ):  # Windows
            trainer.strategy._process_group_backend = "gloo"  # noqa: SLF001
    # Spawned processes keep their results to themselves, and sharded weights are never whole in one process.
    is_plain_ddp = type(trainer.strategy) is DDPStrategy and trainer.strategy._start_method == "popen"  # noqa: SLF001
    require(
        is_plain_ddp or isinstance(trainer.strategy, SingleDeviceStrategy),
        f"The strategy {strategy} is not supported. For several devices, give --trainer.strategy ddp.",
    )
    return trainer


def check_limits(trainer: Trainer) -> Trainer:
    require(
        0 not in (trainer.max_epochs, trainer.max_steps, trainer.limit_train_batches),
        "The trainer's limits leave no step to train. Give max_epochs, max_steps and limit_train_batches above 0.",
    )
    return trainer


class ConfigToLoggers(Callback):
    def __init__(self, config: dict[str, Any]) -> None:
        self.config = config

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        for logger in trainer.loggers:
            logger.log_hyperparams(self.config)


@contextmanager
def running() -> Iterator[None]:
    """Quiet Lightning's tips, and turn its complaints and signals into a message and an exit code."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", category=PossibleUserWarning)
            for category in (DeprecationWarning, FutureWarning):
                warnings.filterwarnings(
                    "ignore", category=category, module=r"(lightning|torch|jsonargparse)\b"
                )
            warnings.filterwarnings("ignore", message=".*(No seed found|LeafSpec).*")
            # A probe that is kept as it is takes no step, and Lightning still advances the schedule.
            warnings.filterwarnings("ignore", message=r"Detected call of `lr_scheduler\.step")
            yield
    except SIGTERMException:  # Lightning would exit 0
        log.error("Stopped by SIGTERM. `fit --resume` continues from the last finished epoch.")
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise
    except MisconfigurationException as error:
        raise _trainer_mistake(error) from error
    except ValueError as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if frame.f_globals["__name__"].startswith("lightning."):  # some of its options are checked late
            raise _trainer_mistake(error) from error
        raise
    except torch.OutOfMemoryError as error:
        raise UserError(
            "The device ran out of memory. Lower --data.batch_size (--trainer.accumulate_grad_batches makes up "
            "for it) or --model.max_length."
        ) from error
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _trainer_mistake(error: Exception) -> UserError:
    return UserError(
        f"{first_line(error).rstrip('!')}. Change the --trainer options; `fit --help` lists them."
    )


def _listed(value: Any) -> list[Any]:
    if value is None or isinstance(value, bool):
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _holds(items: Sequence[Any], kind: type) -> bool:
    return any(isinstance(item, kind) for item in items)
