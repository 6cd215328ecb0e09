"""Checkpoint files: versioned, written atomically, and read without running any code in them."""

from pathlib import Path
from typing import Any

import torch

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.files import atomic_file
from ctl_lightning.core.versions import check_format
from ctl_lightning.store import migrations

FORMAT = 5
# What we add to Lightning's checkpoint lies under this one key.
KEY = "ctl_lightning"
_ZIP_SIGNATURE = b"PK\x03\x04"


def write_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # how torch reports a full disk
            raise OSError(str(error.__context__ or error)) from error


def read_checkpoint(path: Path) -> dict[str, Any]:
    foreign = (
        f"{path} is not a ctl-lightning checkpoint. Give a run folder that `fit` wrote, or its best.ckpt."
    )
    try:
        with path.open("rb") as file:
            start = file.read(len(_ZIP_SIGNATURE))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check --ckpt_path.") from error
    require(_ZIP_SIGNATURE.startswith(start), foreign)
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises many kinds for a broken archive
        if "weights only" in str(error).lower():
            raise UserError(foreign) from error
        raise UserError(
            f"{path} is cut short or damaged. Copy it again from the run, or train again."
        ) from error
    require(isinstance(checkpoint, dict) and isinstance(checkpoint.get(KEY), dict), foreign)
    check_format(checkpoint[KEY].get("format"), FORMAT, path)
    return upgraded(checkpoint)


def upgraded(checkpoint: dict[str, Any]) -> dict[str, Any]:
    return migrations.checkpoint(checkpoint, KEY, FORMAT)


def plain(value: Any) -> Any:
    """Hyperparameters in the types that `weights_only=True` accepts."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "__fspath__"):
        return str(value.__fspath__())
    if type(value).__module__ == "numpy":
        return value.tolist()
    return value


def is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_plain, [*value, *value.values()]))
    if isinstance(value, list):
        return all(map(is_plain, value))
    return type(value) in (str, int, float, bool, type(None))
