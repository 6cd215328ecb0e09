"""The commands that the report offers for training past what was found."""

import shlex
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

from ctl_lightning.jobs.audit.result import ERASED, Origin


@dataclass(frozen=True)
class Advice:
    commands: list[str]
    caveat: str


def training_advice(origin: Origin, folder: Path, backbone: str | None) -> Advice:
    """`backbone` is the audit's, where that is not the default."""
    file, shortcuts = origin.file or "YOUR_FILE", str(folder / "shortcuts.txt")
    if "Deconfound" in entry_points(group="ctl_lightning.methods").names:
        columns = [part for name, column in origin.columns.items() for part in (f"--data.{name}", column)]
        fit = ["fit", "--model", "Deconfound", "--model.shortcuts", shortcuts, "--data", "TextTable"]
        return Advice(
            [_command(*fit, "--data.train", file, *columns, "--output", "runs/deconfound")],
            "Expect a lower score on data that still has the shortcuts, and a higher one where they break.",
        )
    flags = origin.columns | ({"backbone": backbone} if backbone else {})
    again = ["audit", file, *(part for name, value in flags.items() for part in (f"--{name}", value))]
    fit = ["fit", "--model", "SFT", "--data", "TextTable", "--data.train", str(folder / ERASED)]
    return Advice(
        [
            _command(
                *again, "--shortcuts", shortcuts, "--write_erased", "--output", str(folder), "--overwrite"
            ),
            _command(*fit, "--output", "runs/erased"),
        ],
        "This trains on a copy of the data with the listed words erased, so the model cannot learn them. "
        "It does not remove what merely comes with them, such as a site's style, a subject's other words, "
        "length or the group. Nor does the model erase them from new texts: there they are words that it "
        "was not trained on.",
    )


def _command(*arguments: str) -> str:
    return shlex.join(["ctl-lightning", *arguments])
