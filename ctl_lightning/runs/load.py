"""Opening a trained model."""

from pathlib import Path
from typing import Any

import torch

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError
from ctl_lightning.model.model import Model
from ctl_lightning.store.checkpoints import KEY, read_checkpoint
from ctl_lightning.store.configs import read_config
from ctl_lightning.store.models import model_in
from ctl_lightning.store.run_folder import RunFolder, find_checkpoint


def open_checkpoint(ckpt_path: str | Path) -> dict[str, Any]:
    """The checkpoint of a run folder or a `.ckpt` file."""
    checkpoint, run = read_checkpoint(find_checkpoint(ckpt_path)), RunFolder(ckpt_path)
    if run.path.is_dir() and run.is_interrupted:
        log.warning(f"The run {ckpt_path} has not finished; this is its best checkpoint so far.")
    if run.config.is_file():  # the user may have pointed it at data that moved
        checkpoint[KEY]["record"]["config"] = read_config(run.config)
    return checkpoint


def load_model(ckpt_path: str | Path, device: str = "auto") -> Model:
    return model_of(open_checkpoint(ckpt_path), device)


def model_of(checkpoint: dict[str, Any], device: str = "auto") -> Model:
    """Only a method with a `forward` of its own needs its class, and so Lightning."""
    place = device_named(device)
    model = model_in(checkpoint, place)
    if model is None:
        from ctl_lightning.training.method import Method

        model = Method.from_checkpoint(checkpoint).to(place).as_model()
    return model


def device_named(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
        raise UserError(
            f"The device {name!r} cannot be used here. Give auto, cpu, cuda, cuda:1 or mps."
        ) from error
    return device
