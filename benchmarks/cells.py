"""What the studies share: training and testing one cell through the command line, and the spread over seeds."""

import contextlib
import io
import os
import platform
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ctl_lightning.cli import main as ctl_lightning
from ctl_lightning.core.results import read_results
from ctl_lightning.core.run_folder import RunFolder


def run_cell(folder: Path, fit_options: Sequence[object]) -> dict[str, Any]:
    """The scores of one fit, by split. A finished cell is only read; its weights are not kept."""
    run = RunFolder(folder)
    if not run.results.exists():
        with contextlib.redirect_stdout(io.StringIO()):
            ctl_lightning(["fit", *map(str, fit_options), "--output", str(folder), "--resume"])
            ctl_lightning(["test", "--ckpt_path", str(folder)])
        run.best.unlink()
        run.last.unlink()
    return dict(read_results(run.results)["splits"])


def mean_and_sd(fractions: Iterable[float], signed: bool = False) -> str:
    points = [100 * fraction for fraction in fractions]
    mean = f"{statistics.mean(points):{'+' if signed else ''}.1f}"
    return f"{mean} ± {statistics.stdev(points):.1f}" if len(points) > 1 else mean


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def hardware() -> str:
    import torch

    device = torch.cuda.get_device_name() if torch.cuda.is_available() else platform.machine() + " CPU"
    return f"{device}, {os.cpu_count()} cores, {torch.get_num_threads()} thread(s), torch {torch.__version__}"
