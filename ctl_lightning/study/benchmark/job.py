"""A benchmark from its suite to its report."""

import os
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from ctl_lightning.core.console import format_table, log
from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require
from ctl_lightning.core.files import LOCK, check_output_folder, write_text
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.study.benchmark import pool
from ctl_lightning.study.benchmark.contents import Contents
from ctl_lightning.study.benchmark.plan import Cell, Choice, distinct, fits_of, with_earlier_ids
from ctl_lightning.study.benchmark.progress import Progress
from ctl_lightning.study.benchmark.schedule import Schedule
from ctl_lightning.study.benchmark.suite import DATA_DIR, Suite, as_json
from ctl_lightning.study.benchmark.worker import Failed, Setup
from ctl_lightning.study.folder import BenchmarkFolder, DamagedFile

_REPORT_FILES = ("summary.csv", "scores.csv", "report.md", "report.tex", "report.html", "figures")


class Outcome(NamedTuple):
    """The report's table, and what went wrong."""

    table: str
    problems: list[str]


def list_cells(suite: Suite, choice: Choice, folder: BenchmarkFolder | None) -> str:
    """A table of the chosen cells and their states. Writes nothing."""
    contents = Contents()
    cells = choice.among(_cells(suite, contents, folder, runs_here=False))
    for path in contents.missing:
        log.warning(_not_there(path))

    def state(cell: Cell) -> str:
        if set(cell.paths) & set(contents.missing):
            return "no data"
        if folder and folder.is_finished(cell.id):
            return "finished"
        return "failed" if folder and folder.has_failed(cell.id) else "to run"

    has_grid = any(cell.grid for cell in cells)
    header = ("data", "method", *["grid"] * has_grid, "seed", "state", "id")
    rows = [
        (c.data, c.method, *[c.grid_title] * has_grid, c.seed, now, "" if now == "no data" else c.id)
        for c, now in zip(cells, map(state, cells), strict=True)
    ]
    counts = Counter(map(state, distinct(cells)))
    fits = fits_of((cell for cell in cells if state(cell) != "finished"), suite.seeds)
    summary = "".join(f", {count} {name}" for name, count in counts.items())
    log.info(f"{counts.total()} distinct cell(s){summary}. That leaves {len(fits)} fit(s).")
    return format_table(header, rows, left=len(header))


def run_benchmark(
    suite: Suite, choice: Choice, folder: BenchmarkFolder, workers: int, keep_weights: bool
) -> Outcome:
    """Run the chosen cells that are not finished, and write the report."""
    _check_folder(folder)
    with _stopping_cleanly():
        pool.warm_up(workers)
        contents = Contents()
        cells = _cells(suite, contents, folder, runs_here=True)
        if contents.missing:
            others = len(contents.missing) - 1
            more = f" So it is with {others} more; --dry_run lists them." if others else ""
            raise UserError(_not_there(contents.missing[0]) + more)
        with _locked(folder):
            folder.write_manifest(_manifest(suite, cells))
        chosen = distinct(choice.among(cells))
        if keep_weights:
            _warn_of_missing_weights(chosen, folder)
        setup = Setup(folder, keep_weights, contents.stamps, dict(os.environ), threads=1)
        failed = _run(chosen, suite.seeds, setup, workers)
    problems = []
    if failed:
        lines = "".join(f"\n  {cell.title}: {folder.cell(cell.id) / 'error.txt'}" for cell in failed)
        problems.append(f"{len(failed)} cell(s) failed. The same command tries them again.{lines}")
    table = ""
    try:
        if any(folder.is_finished(cell.id) for cell in cells):
            table = _report(folder)
    except Exception as error:  # the cells cost hours, and their outcome must still be told
        problems.append(
            f"The report could not be written: {first_line(error)}. The cells are kept; "
            f"`ctl-lightning report {folder.path}` tries again."
        )
    return Outcome(table, problems)


def _cells(suite: Suite, contents: Contents, folder: BenchmarkFolder | None, runs_here: bool) -> list[Cell]:
    from ctl_lightning.study.benchmark.cells import cells_of

    cells = cells_of(suite, contents, runs_here)
    return with_earlier_ids(cells, folder) if folder else cells


def _run(cells: list[Cell], seeds: list[int], setup: Setup, workers: int) -> list[Cell]:
    """Returns the cells that failed."""
    folder = setup.folder
    pending = [cell for cell in cells if not folder.is_finished(cell.id)]
    finished = len(cells) - len(pending)
    if not pending:
        log.info(f"There is nothing to run: {finished} of {len(cells)} cell(s) are finished.")
        return []
    schedule = Schedule(fits_of(pending, seeds))
    workers = min(workers, len(schedule))
    log.info(
        f"Running {len(pending)} of {len(cells)} cell(s), in {len(schedule)} fit(s) on {workers} worker(s)."
    )
    gpus, threads = _gpus(), pool.threads_each(workers)
    setups = [setup._replace(threads=threads, gpu=gpus[index % len(gpus)]) for index in range(workers)]
    progress = Progress(len(cells), finished, workers)
    with closing(pool.run_fits(schedule, setups)) as events:
        for event in events:
            if isinstance(event.news, Failed):
                text = "\n\n".join([event.cell.title, *event.news]).strip()
                write_text(folder.cell(event.cell.id) / "error.txt", f"{text}\n")
            progress.show(event)
    return progress.failed


def _gpus() -> list[str | None]:
    """What to set CUDA_VISIBLE_DEVICES to, for one worker after another."""
    import torch

    count = torch.cuda.device_count()
    if count < 2:
        return [None]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [*(visible.split(",")[:count] if visible else map(str, range(count)))]


def _report(folder: BenchmarkFolder) -> str:
    from ctl_lightning.study.report import write_report

    with _locked(folder):
        return write_report(folder.path)


def _manifest(suite: Suite, cells: list[Cell]) -> dict[str, Any]:
    return {
        "name": suite.name,
        "baseline": suite.baseline,
        "seeds": suite.seeds,
        "methods": list(suite.methods),
        "data": list(suite.data),
        "sweeps": suite.sweeps,
        "config": as_json(suite.given),
        "cells": [{key: getattr(c, key) for key in ("id", "data", "method", "seed", "grid")} for c in cells],
    }


def _check_folder(folder: BenchmarkFolder) -> None:
    check_output_folder(folder.path, overwrite=True)
    if folder.manifest.exists():
        with suppress(DamagedFile):  # it is about to be replaced, unless a newer release wrote it
            folder.read_manifest()
    elif not folder.cell("").is_dir():
        for name in _REPORT_FILES:
            require(
                not (folder.path / name).exists() or folder.manifest.exists(),
                f"{folder.path} is not a benchmark folder, and the report would replace its {name}. "
                "Choose another --output.",
            )


def _not_there(name: str) -> str:
    if DATA_DIR in name:
        return f"The suite reads {name}. Add --data_dir with the folder that holds it."
    path = Path(name)
    neighbours = [entry.name for entry in path.parent.glob("*")]
    return f"{name} does not exist.{did_you_mean(path.name, neighbours) or ' Check its name and folder.'}"


def _warn_of_missing_weights(cells: list[Cell], folder: BenchmarkFolder) -> None:
    count = sum(folder.is_finished(c.id) and not RunFolder(folder.cell(c.id)).best.is_file() for c in cells)
    if count:
        log.warning(
            f"{count} cell(s) finished earlier without their weights. To train one again, remove its folder."
        )


@contextmanager
def _locked(folder: BenchmarkFolder) -> Iterator[None]:
    """Shards take turns, so that the last report has all their cells. Without locks, files are still whole."""
    folder.path.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with suppress(NotImplementedError, OSError):
            stack.enter_context(FileLock(folder.path / LOCK))
        yield


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """SIGTERM unwinds as Ctrl-C does, which ends the workers."""

    def stop(number: int, frame: Any) -> None:
        log.error("Stopped by SIGTERM. Finished cells are kept, and the same command goes on from them.")
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    before = signal.signal(signal.SIGTERM, stop) if is_main else None
    try:
        yield
    finally:
        if is_main:
            signal.signal(signal.SIGTERM, before)
