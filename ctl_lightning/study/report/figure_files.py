"""The files in figures/. Each one's metadata holds its own name, and a digest of what it shows.

The name tells our files from the user's, renamed copies included. The digest spares every shard and every
resumed benchmark from drawing it all again.
"""

import hashlib
from collections.abc import Container
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib

from ctl_lightning.study.report.canvas import fallback_fonts
from ctl_lightning.study.report.charts import Plate
from ctl_lightning.study.report.drawing import draw

FIGURES = "figures"
_EXTENSIONS = ("svg", "pdf")


def name_of(stem: str, extension: str) -> str:
    return f"{FIGURES}/{stem}.{extension}"


def contents(folder: Path, plate: Plate) -> dict[str, bytes]:
    """By extension."""
    digest = hashlib.sha256(_painter() + ascii(plate.chart).encode()).hexdigest()[:16]
    creator = _signature(plate.stem) + digest
    with suppress(OSError):
        kept = {kind: (folder / name_of(plate.stem, kind)).read_bytes() for kind in _EXTENSIONS}
        if all(creator.encode() in content for content in kept.values()):
            return kept
    return draw(plate.chart, _EXTENSIONS, creator)


def remove_stale(folder: Path, keep: Container[str]) -> None:
    for extension in _EXTENSIONS:
        for path in (folder / FIGURES).glob(f"*.{extension}"):
            if name_of(path.stem, extension) not in keep and path.stem.isascii() and path.is_file():
                with suppress(FileNotFoundError):  # another shard was first
                    if _signature(path.stem).encode() in path.read_bytes():
                        path.unlink()


def _signature(stem: str) -> str:
    return f"ctl-lightning figure {stem}, "


@cache
def _painter() -> bytes:
    """Whatever else decides how a chart looks."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(code + ascii((matplotlib.__version__, fallback_fonts())).encode()).digest()
