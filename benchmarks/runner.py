"""The one runner: measures a study's unfinished cells, and stores a record of each finished one."""

import json
import logging
import multiprocessing
import os
import platform
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks import scores
from benchmarks.cell import Cell
from ctl_lightning import cli
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.files import write_json
from ctl_lightning.core.results import agreement_of
from ctl_lightning.study.folder import BenchmarkFolder

SUITES = (
    "paper",
    "paper-small",
    "ctl-choices",
    "ctl-depth",
    "robust",
    "natural",
    "shifts",
    "identity",
    "revised",
    "two-cues",
    "tuning",
)
#: The studies with cells of their own, each with the modules whose `cells(data_dir)` yields them.
OWN_CELLS = {
    "safety": ("safety.audits", "safety.fits", "safety.ties"),
    "speed": ("speed.start_up", "speed.runtimes", "speed.cells"),
    "shipping": ("shipping.cells",),
    "field": tuple(
        f"field.{name}" for name in ("training", "leaks", "domains", "labels", "serving", "costs")
    ),
    "grammar": ("grammar",),
    "strength": ("strength.cells", "strength.shifted"),
}


def run_suite(name: str, output: Path, options: Sequence[str]) -> None:
    cli.main(["benchmark", f"--config={scores.suite_file(name)}", f"--output={output}", *options])
    scores.store(name, suite_records(BenchmarkFolder(output)))


def suite_records(folder: BenchmarkFolder) -> list[scores.Record]:
    return [
        {
            "cell": f"{cell['method']} on {cell['data']}, seed {cell['seed']}"
            + "".join(f", {key}={value}" for key, value in cell["grid"].items()),
            **{key: cell[key] for key in ("data", "method", "seed", "grid")},
            "f1": {split: own["f1"] for split, own in results["splits"].items()},
            **_by_group(results["splits"]),
            "validation": {key: results["validation"][key] for key in ("loss", "f1", "worst_group_accuracy")},
            "epoch": results["selection"]["epoch"],
            "backbone": results["backbone"],
            "precision": results["settings"].get("trainer.precision", "32-true"),
            "hardware": results["hardware"],
        }
        for cell in folder.read_manifest()["cells"]
        if (results := folder.results(cell["id"]))
    ]


def _by_group(splits: dict[str, Any]) -> scores.Record:
    """Each class's recall in each group, and the AUC, on the splits that have groups of their own."""
    own = {name: split for name, split in splits.items() if split["groups"] and agreement_of(name) is None}
    recall = {
        name: {
            group: {label: round(cell["accuracy"], 4) for label, cell in part["classes"].items()}
            for group, part in split["groups"].items()
        }
        for name, split in own.items()
    }
    return {"recall": recall, "auc": {name: split["auc"] for name, split in own.items()}} if own else {}


def run_cells(name: str, data_dir: Path, output: Path, workers: int, only: Sequence[str]) -> None:
    cells = [
        cell for module in OWN_CELLS[name] for cell in import_module(f"benchmarks.{module}").cells(data_dir)
    ]
    paths = {cell.name: output / f"{cell.name}.json" for cell in cells}
    due = [cell for cell in cells if cell.name.startswith(tuple(only)) and not paths[cell.name].exists()]
    if name == "speed":  # each alone on the machine, and in a new process, whose peak memory is its own
        pool = multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1)
    else:
        os.environ["OMP_NUM_THREADS"] = os.environ["RAYON_NUM_THREADS"] = "1"
        pool = multiprocessing.get_context("spawn").Pool(workers)
    with pool:
        for line in pool.imap_unordered(partial(_measure, output), due):
            print(line, flush=True)
    scores.store(name, [json.loads(path.read_text("utf-8")) for path in paths.values() if path.exists()])


def _measure(output: Path, cell: Cell) -> str:
    import torch

    logging.disable(logging.WARNING)
    try:
        counts = cell.run()
    except (UserError, FileNotFoundError) as error:  # few people have every corpus
        return f"{cell.name} was not measured: {error}"
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else f"{platform.machine()} CPU"
    hardware = (
        f"{device}, {os.cpu_count()} cores, {torch.get_num_threads()} thread(s), torch {torch.__version__}"
    )
    write_json(
        output / f"{cell.name}.json",
        {"cell": cell.name, "row": cell.row, "counts": counts, "hardware": hardware},
    )
    return cell.name
