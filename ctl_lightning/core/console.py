"""What the user sees: notes and progress on standard error, tables for standard output."""

import logging
import sys
from collections.abc import Iterable, Sequence
from typing import Any

log = logging.getLogger("ctl_lightning")


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A tqdm bar that shows only when notes do, and that spares log files a line per step."""
    from tqdm.auto import tqdm

    interactive = sys.stderr.isatty() or "ipykernel" in sys.modules
    defaults = {
        "disable": not log.isEnabledFor(logging.INFO),
        "leave": False,
        "dynamic_ncols": True,
        "mininterval": 0.2 if interactive else 10.0,
        "maxinterval": 30.0,
        "delay": 0.5 if interactive else 2.0,
    }
    return tqdm(items, **{**defaults, **options})


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned plain text. The first `left` columns are flush left, the others flush right."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    )


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
