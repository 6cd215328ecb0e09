"""Opening a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.files import claimed, write_json
from ctl_lightning.core.run_folder import RunFolder, find_checkpoint
from ctl_lightning.runs.light import light_model
from ctl_lightning.training.answering import Answering
from ctl_lightning.training.checkpoint import read_checkpoint, write_checkpoint

if TYPE_CHECKING:  # it brings Lightning, which predicting can do without
    from ctl_lightning.training.method import Method


def open_checkpoint(ckpt_path: str | Path) -> dict[str, Any]:
    """The checkpoint of a run folder or a `.ckpt` file."""
    checkpoint = read_checkpoint(find_checkpoint(ckpt_path))
    if Path(ckpt_path).is_dir() and RunFolder(ckpt_path).is_interrupted:
        log.warning(f"The run {ckpt_path} has not finished; this is its best checkpoint so far.")
    return checkpoint


def load_model(ckpt_path: str | Path, device: str = "auto", **test_time_arguments: Any) -> "Method":
    """The trained method, ready to predict."""
    return _method(open_checkpoint(ckpt_path), ckpt_path, test_time_arguments).to(device_named(device))


def load_to_predict(
    ckpt_path: str | Path, device: str, needs_snapshot: bool, max_length: int | None
) -> Answering:
    """No more of the method than predicting needs."""
    checkpoint, overrides = (
        open_checkpoint(ckpt_path),
        {} if max_length is None else {"max_length": max_length},
    )
    light = light_model(checkpoint, **overrides) if device_named(device).type == "cpu" else None
    if light and (light.snapshot or not needs_snapshot):
        return light
    return _method(checkpoint, ckpt_path, overrides).to(device_named(device))


def _method(checkpoint: dict[str, Any], ckpt_path: str | Path, overrides: dict[str, Any]) -> "Method":
    from ctl_lightning.training.method import Method

    model = Method.from_checkpoint(checkpoint, **overrides)
    model.loaded_from = RunFolder(ckpt_path)
    return model


def save_model(model: "Method", folder: Path) -> None:
    """A run folder with one checkpoint, in place of any run that was there."""
    run = RunFolder(folder)
    with claimed(run.path):
        write_checkpoint(model.checkpoint(), run.best)
        run.keep_only_best()
        run.write_methods_files(model.run_files())
        if record := model.provenance.get("adaptation"):
            write_json(run.adaptation, record)


def device_named(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one."""
    try:
        device = torch.device(("cuda" if torch.cuda.is_available() else "cpu") if name == "auto" else name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # each backend has its own
        raise UserError(
            f"The device {name!r} cannot be used here. Give auto, cpu, cuda, cuda:1 or mps."
        ) from error
    return device
