"""Versions of stored formats, and of the installed packages."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

from ctl_lightning.core.errors import require


def check_format(found: object, supported: int, source: Path | str) -> None:
    require(
        isinstance(found, int),
        f"{source} has no format version, so ctl-lightning did not write it. Check the path.",
    )
    require(
        isinstance(found, int) and found <= supported,
        f"{source} has format {found}, from a newer ctl-lightning; this one reads up to format {supported}. "
        "Upgrade ctl-lightning.",
    )


@cache
def installed_versions() -> dict[str, str]:
    return {
        name: version(name)
        for name in ("ctl-lightning", "torch", "lightning", "transformers", "torchmetrics")
    }
