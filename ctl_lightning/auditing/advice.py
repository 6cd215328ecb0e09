"""The command that the report offers for training past what was found."""

import shlex
from pathlib import Path

import torch

from ctl_lightning.auditing.outcome import Origin
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE


def training_command(origin: Origin, folder: Path, backbone: str) -> str:
    """BERT-base takes hours without a GPU; and texts that needed another encoder to audit need it to train."""
    size = [] if torch.cuda.is_available() else ["--config", "minilm"]
    encoder = [] if backbone == DEFAULT_BACKBONE else ["--model.backbone", backbone]
    model = ["--model", "Deconfound", *size, *encoder, "--model.shortcuts", str(folder / "shortcuts.txt")]
    columns = [part for name, column in origin.columns.items() for part in (f"--data.{name}", column)]
    data = ["--data", "TextTable", "--data.train", origin.file or "YOUR_FILE", *columns]
    return shlex.join(["ctl-lightning", "fit", *model, *data, "--output", "runs/deconfound"])
