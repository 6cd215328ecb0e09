"""The files in figures/. Each one's metadata holds its own name, and a digest of what it shows.

The name tells our files from the user's, renamed copies included. The digest spares every shard and every
resumed benchmark from drawing it all again.
"""

import hashlib
import io
import warnings
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.font_manager import get_font_names

from ctl_lightning.study.report.charts import Plate

_HERE = Path(__file__).parent
_EXTENSIONS = ("svg", "pdf")
_SIGNATURE = "ctl-lightning figure {}, "
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
# For the scripts that DejaVu Sans, which matplotlib brings, lacks.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)
_FONTS = ["sans-serif", *(name for name in _FALLBACK_FONTS if name in get_font_names())]


def draw(chart: partial, extensions: Iterable[str], creator: str = "ctl-lightning") -> list[bytes]:
    """The figure in each format, and in our style, whatever the user's matplotlibrc says."""
    styles: list[Any] = ["default", _HERE / "figures.mplstyle", {"font.family": _FONTS}]
    with matplotlib.style.context(styles), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, files = chart(), {extension: io.BytesIO() for extension in extensions}
        for extension, file in files.items():
            figure.savefig(
                file, format=extension, metadata={"Creator": creator, **_UNDATED.get(extension, {})}
            )
    return [file.getvalue() for file in files.values()]


def contents(folder: Path, plate: Plate) -> dict[str, bytes]:
    """The plate's files, by their paths in `folder`. They are drawn unless those there show the same."""
    code = [path.read_bytes() for path in sorted(_HERE.glob("*.*"))]
    shown = ascii((plate.chart.args, matplotlib.__version__, _FONTS)).encode()
    creator = _SIGNATURE.format(plate.stem) + hashlib.sha256(b"".join([*code, shown])).hexdigest()[:16]
    names = [f"figures/{plate.stem}.{extension}" for extension in _EXTENSIONS]
    with suppress(OSError):
        kept = {name: (folder / name).read_bytes() for name in names}
        if all(creator.encode() in content for content in kept.values()):
            return kept
    return dict(zip(names, draw(plate.chart, _EXTENSIONS, creator), strict=True))


def remove_stale(folder: Path, keep: Container[str]) -> None:
    """Figures of ours that are not in `keep` go. The user's stay."""
    for path in (folder / "figures").iterdir():
        is_candidate = (
            path.suffix[1:] in _EXTENSIONS and path.stem.isascii() and f"figures/{path.name}" not in keep
        )
        if is_candidate and path.is_file() and _SIGNATURE.format(path.stem).encode() in path.read_bytes():
            path.unlink()
