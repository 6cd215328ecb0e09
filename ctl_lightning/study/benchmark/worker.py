"""What a worker process does: it attempts one cell after another, until it is killed or its parent is gone."""

import logging
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from logging.handlers import BufferingHandler
from multiprocessing import parent_process
from pathlib import Path
from typing import NamedTuple

from ctl_lightning.core.console import NOTES, log
from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.files import PARTIAL_PREFIX, remove
from ctl_lightning.study.benchmark.plan import Cell, Setup


class Outcome(NamedTuple):
    """How a cell ended. It has a `cause` if it failed, and `is_crash` unless that was the user's mistake."""

    seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    cause: str = ""
    details: str = ""
    is_crash: bool = False


def start(environment: dict[str, str]) -> int:
    """Make this process a worker, and return the id that `kill` takes."""
    if hasattr(os, "setsid"):
        os.setsid()  # a process group, which Ctrl-C does not reach and which ends as one
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(environment)
    return os.getpid()


def kill(pid: int) -> None:
    """End a worker, and whatever it started."""
    with suppress(OSError):  # it has ended already
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


def attempt(cell: Cell, setup: Setup) -> Outcome:
    """Run a cell, with its output in its log.txt. A failure is returned, as an exception may not pickle."""
    notes = BufferingHandler(sys.maxsize)
    notes.setLevel(logging.WARNING)
    log.handlers = [NOTES, notes]
    log.setLevel(logging.INFO)
    try:
        _start_log(setup.folder.cell(cell.id))
        from ctl_lightning.study.benchmark.fitting import run_cell

        began = time.monotonic()
        run_cell(cell, setup)
        outcome = Outcome(seconds=time.monotonic() - began)
    except UserError as error:
        outcome = Outcome(cause=str(error))
    except BaseException as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        outcome = Outcome(cause=cause, details=traceback.format_exc(), is_crash=True)
    sys.stdout.flush()
    return outcome._replace(warnings=tuple(record.getMessage() for record in notes.buffer))


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    kill(os.getpid())


def _start_log(folder: Path) -> None:
    """Send all output, a crashing library's too, to the cell's folder. Clears what a killed attempt left."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob(f"{PARTIAL_PREFIX}*"):
        remove(stale)
    with (folder / "log.txt").open("wb") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
