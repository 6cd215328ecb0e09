"""What the user sees: notes and progress on standard error, tables for standard output."""

import logging
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

log = logging.getLogger("ctl_lightning")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = ("warning: " if record.levelno == logging.WARNING else "") + record.getMessage()
        if "tqdm" in sys.modules and _is_interactive():
            sys.modules["tqdm"].tqdm.write(line, file=sys.stderr)  # goes above a running bar
        else:
            print(line, file=sys.stderr)


NOTES = _Notes()


@contextmanager
def notes(verbose: bool) -> Iterator[None]:
    """Show notes and progress inside the block, or only warnings. For the Python API."""
    level, has_handler = log.level, log.hasHandlers()
    wanted = logging.INFO if verbose else logging.WARNING
    if (
        must_set := log.getEffectiveLevel() != wanted
    ):  # setting it clears the caches of all the process's loggers
        log.setLevel(wanted)
    if not has_handler:
        log.addHandler(NOTES)
    try:
        yield
    finally:
        if must_set:
            log.setLevel(level)
        if not has_handler:
            log.removeHandler(NOTES)


def is_first_process() -> bool:
    """Under DDP every process runs the whole command."""
    return all(
        os.environ.get(name, "0") == "0" for name in ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
    )


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A tqdm bar that shows only when notes do. In a log file it is a line every ten seconds."""
    from tqdm.auto import tqdm

    defaults: dict[str, Any] = {
        "disable": not log.isEnabledFor(logging.INFO),
        "leave": False,
        "dynamic_ncols": True,
    }
    if not _is_interactive():
        defaults |= {"file": _Lines(), "position": 0, "mininterval": 10.0, "maxinterval": 60.0, "delay": 2.0}
    return tqdm(items, **{**defaults, **options})


def _is_interactive() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


class _Lines:
    """Writes each redrawing of a bar as a line of its own."""

    def write(self, drawn: str) -> None:
        if drawn.strip():
            print(drawn.strip(), file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()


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


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
