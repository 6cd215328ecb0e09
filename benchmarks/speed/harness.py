"""Running a job in a process of its own, once, and describing ratios."""

import contextlib
import io
import json
import multiprocessing
import resource
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from ctl_lightning.core.files import write_json


class Journal:
    """Measurements by name, kept in a file so that a stopped benchmark carries on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entries: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}

    def measure(self, name: str, job: Callable[[], Any]) -> tuple[Any, float]:
        """The job's result, and its peak memory in MB. A fork spares each job the imports."""
        if name not in self.entries:
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                self.entries[name] = pool.submit(_with_peak_memory, job).result()
            write_json(self.path, self.entries)
        result, megabytes = self.entries[name]
        return result, megabytes


def median_and_range(values: Sequence[float], digits: int = 2) -> str:
    if len(values) == 1:
        return f"{values[0]:.{digits}f}"
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def _with_peak_memory(job: Callable[[], Any]) -> tuple[Any, float]:
    with contextlib.redirect_stdout(io.StringIO()):
        result = job()
    kilobytes = max(
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return result, kilobytes / 1024
