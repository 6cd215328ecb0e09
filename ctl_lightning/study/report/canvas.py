"""The figures' common style, and their bytes."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from ctl_lightning.core.console import printable

FONT_SIZE = 8
INK, SOFT, FAINT = "#1d2126", "#6b7280", "#e3e5e8"
_LONGEST_LABEL = 36
# For the scripts that DejaVu Sans, which matplotlib brings, lacks.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),
)
_STYLE = {
    "font.size": FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "text.parse_math": False,  # a name may hold dollar signs
    "text.color": INK,
    "axes.titlesize": FONT_SIZE,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("size", 2.5), ("width", 0.6))},
    "svg.fonttype": "none",
    "svg.hashsalt": "ctl-lightning",  # otherwise ids are random
    "pdf.fonttype": 42,  # publishers refuse Type 3
}


@contextmanager
def styled() -> Iterator[None]:
    """Our style, whatever the user's matplotlibrc says."""
    style = {**_STYLE, "font.family": ["sans-serif", *fallback_fonts()]}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def label(name: str, longest: int = _LONGEST_LABEL) -> str:
    """A user's name, short enough to draw. The middle goes, since variants differ at the end."""
    name = printable(name)
    half = longest // 2
    return name if len(name) <= longest else f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[1 - half :]}"


def as_bytes(figure: Figure, creator: str, extension: str) -> bytes:
    undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(extension, {})
    file = io.BytesIO()
    figure.savefig(file, format=extension, dpi=200, metadata={"Creator": creator, **undated})
    return file.getvalue()


def undrawable(text: str) -> str:
    """The characters that no font has. A browser finds its own for an SVG, but a PDF shows boxes."""
    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in ("DejaVu Sans", *fallback_fonts())]
    lacking = (char for char in set(printable(text)) if not any(f.get_char_index(ord(char)) for f in fonts))
    return "".join(sorted(lacking))


@cache
def fallback_fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return [name for name in _FALLBACK_FONTS if name in installed]
