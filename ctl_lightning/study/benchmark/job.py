"""A benchmark from its suite to its report."""

import os
import signal
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from ctl_lightning.core.console import duration, format_table, log, printable
from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require
from ctl_lightning.core.files import check_output_folder, write_text
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.study.benchmark.contents import Contents
from ctl_lightning.study.benchmark.plan import Cell, Choice, Setup, with_earlier_ids
from ctl_lightning.study.benchmark.suite import DATA_DIR, Suite, as_json
from ctl_lightning.study.folder import BenchmarkFolder, DamagedFile

_REPORT_FILES = ("summary.csv", "scores.csv", "report.md", "report.tex", "report.html", "figures")


def list_cells(suite: Suite, choice: Choice, folder: BenchmarkFolder | None) -> str:
    """A table of the chosen cells and their states. Writes nothing."""
    contents, rows = Contents(), []
    for cell in choice.among(_cells(suite, contents, folder, runs_here=False)):
        state, id = "to run", cell.id
        if set(cell.paths) & set(contents.missing):
            state, id = "no data", ""
        elif folder and folder.is_finished(id):
            state = "finished"
        elif folder and folder.has_failed(id):
            state = "failed"
        rows.append((cell.data, cell.variant, cell.seed, state, id))
    for path in contents.missing:
        log.warning(_not_there(path))
    counts = "".join(f", {count} {state}" for state, count in Counter(row[3] for row in rows).items())
    log.info(f"{len(rows)} cell(s){counts}.")
    return format_table(("data", "method", "seed", "state", "id"), rows, left=5)


def run_benchmark(
    suite: Suite, choice: Choice, folder: BenchmarkFolder, workers: int, keep_weights: bool
) -> tuple[str, list[str]]:
    """Run the chosen cells that are not finished, and write the report. Returns its table, and what went wrong."""
    _check_folder(folder)
    contents = Contents()
    cells = _cells(suite, contents, folder, runs_here=True)
    if contents.missing:
        raise UserError(f"{_not_there(contents.missing[0])} --dry_run lists all that is missing.")
    with folder.locked():
        folder.write_manifest(_manifest(suite, cells))
    distinct = {cell.id: cell for cell in choice.among(cells)}
    # All of one seed before the next, so that a benchmark which is cut short has whole seeds.
    chosen = sorted(distinct.values(), key=lambda cell: suite.seeds.index(cell.seed))
    handler = signal.signal(signal.SIGTERM, _stop)
    try:
        problems = _run(chosen, Setup(folder, keep_weights, contents.stamps, dict(os.environ)), workers)
    finally:
        signal.signal(signal.SIGTERM, handler)
    if not any(folder.is_finished(cell.id) for cell in cells):
        return "", problems
    try:
        from ctl_lightning.study.report import write_report

        return write_report(folder.path), problems
    except Exception as error:  # the cells cost hours, and their outcome must still be told
        cure = f"The cells are kept; `ctl-lightning report {folder.path}` tries again."
        return "", [*problems, f"The report could not be written: {first_line(error)}. {cure}"]


def _cells(suite: Suite, contents: Contents, folder: BenchmarkFolder | None, runs_here: bool) -> list[Cell]:
    from ctl_lightning.study.benchmark.cells import cells_of

    cells = cells_of(suite, contents, runs_here)
    return with_earlier_ids(cells, folder) if folder else cells


def _run(cells: list[Cell], setup: Setup, workers: int) -> list[str]:
    """Writes a line for each cell as it ends, and returns a message if some failed."""
    from ctl_lightning.study.benchmark.pool import run_cells

    folder = setup.folder
    pending = [cell for cell in cells if not folder.is_finished(cell.id)]
    finished = [RunFolder(folder.cell(cell.id)) for cell in cells if folder.is_finished(cell.id)]
    if setup.keep_weights and not all(run.best.is_file() for run in finished):
        log.warning(
            "Some cells finished earlier without their weights. To train one again, remove its folder."
        )
    if not pending:
        log.info(f"There is nothing to run: {len(cells)} of {len(cells)} cell(s) are finished.")
        return []
    workers = min(workers, len(pending))
    log.info(f"Running {len(pending)} of {len(cells)} cell(s) on {workers} worker(s).")
    seconds, failed, warned = [], [], set[str]()
    with closing(run_cells(pending, setup, workers)) as ended:
        for done, (cell, outcome) in enumerate(ended, len(finished) + 1):
            for warning in outcome.warnings:
                if warning not in warned:  # most are about the data, and so come from every cell
                    log.warning(f"{cell.title}: {warning}")
                    warned.add(warning)
            line, left = f"[{done}/{len(cells)}] {cell.title}", len(cells) - done
            if outcome.cause:
                path = folder.cell(cell.id) / "error.txt"
                write_text(path, f"{cell.title}\n\n{outcome.cause}\n\n{outcome.details}".rstrip() + "\n")
                failed.append(f"\n  {cell.title}: {path}")
                log.error(f"{line} FAILED: {printable(outcome.cause)}")
                continue
            seconds.append(outcome.seconds)
            line += f": {duration(outcome.seconds)}"
            if left:
                line += f"; about {duration(fmean(seconds) * left / min(workers, left))} left"
            log.info(line)
    if not failed:
        return []
    return [f"{len(failed)} cell(s) failed. The same command tries them again.{''.join(failed)}"]


def _stop(number: int, frame: Any) -> None:
    """SIGTERM unwinds as Ctrl-C does, which ends the workers."""
    log.error("Stopped by SIGTERM. Finished cells are kept, and the same command goes on from them.")
    raise SystemExit(128 + number)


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
