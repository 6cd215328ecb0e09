"""Training and scoring a cell, and writing its folder. Only workers import this."""

import gc
import gzip
import platform
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from lightning import seed_everything
from tqdm import tqdm

from ctl_lightning.core import results
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import PARTIAL_PREFIX, atomic_file, remove, write_json, write_text
from ctl_lightning.runs.evaluate import evaluate
from ctl_lightning.runs.fit import Selected, fit_in_memory
from ctl_lightning.runs.metrics_log import MetricsLog
from ctl_lightning.runs.sections import make_class, make_trainer_options
from ctl_lightning.runs.trainer import ConfigToLoggers
from ctl_lightning.shifts.corpus import remembering_corpora
from ctl_lightning.store import configs
from ctl_lightning.store.checkpoints import KEY, read_checkpoint, write_checkpoint
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.study.benchmark.contents import check_unchanged
from ctl_lightning.study.benchmark.plan import Cell, Setup
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Method

tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks
gc.freeze()  # the collection before each cell then skips all that was imported
_UNTIL_EXIT = ExitStack()
_UNTIL_EXIT.enter_context(remembering_corpora())


def run_cell(cell: Cell, setup: Setup) -> None:
    """Do what `fit` and then `test` would. results.json is written last, and marks the cell as finished."""
    gc.collect()  # the last cell's model and its Trainer refer to each other
    torch.cuda.empty_cache()  # other workers may share the GPU
    run, trainer = RunFolder(setup.folder.cell(cell.id)), cell.config["trainer"]
    data = copy(_loaded(configs.dump_config(cell.config["data"]), cell.seed))
    data.splits = {name: list(own) for name, own in data.splits.items()}  # a method may change its own

    _start_afresh(cell.seed)
    began = time.monotonic()
    if trainer["devices"] == 1 and trainer["strategy"] == "auto":
        selected, metrics = _train(cell, data, run.path)
    else:
        selected, metrics = _train_apart(cell, run.path, setup.environment)
    fit_seconds = time.monotonic() - began
    check_unchanged({path: setup.stamps[path] for path in cell.paths})

    _start_afresh(cell.seed)
    selected.checkpoint[KEY]["record"]["config"] = cell.config
    model = selected.method()
    accelerator = trainer["accelerator"] if isinstance(trainer["accelerator"], str) else "auto"
    began = time.monotonic()
    scores = _scored(model, data, accelerator)
    seconds = {"fit": round(fit_seconds, 3), "test": round(time.monotonic() - began, 3)}

    _write_predictions(model, data, run.path / "predictions.csv.gz")
    write_text(run.config, configs.dump_config({"format": configs.FORMAT, **cell.config}))
    write_text(run.metrics, metrics)
    if setup.keep_weights:
        write_checkpoint(selected.checkpoint, run.best)
    content = {
        "format": results.FORMAT,
        "checkpoint": run.best.name,
        **scores,
        "validation": selected.validation or _scored(model, data, accelerator, True)["splits"]["val"],
        "seconds": seconds,
        "hardware": _hardware(accelerator),
        "settings": cell.settings,
    }
    remove(run.path / "error.txt")
    write_json(run.results, content)


@lru_cache(1)
def _loaded(section: str, seed: int) -> DataModule:
    """Cells that follow one another mostly have the same splits."""
    _start_afresh(seed)
    data = make_class("data", configs.parse_config(section, "data"))
    data.load(seed)
    return data


def _train(cell: Cell, data: DataModule, folder: Path) -> tuple[Selected, str]:
    """The selected checkpoint, and the text of metrics.csv."""
    model, metrics = make_class("model", cell.config["model"]), MetricsLog(folder)
    options = make_trainer_options(cell.config["trainer"]) | {"enable_progress_bar": False}
    selected = fit_in_memory(model, data, cell.seed, options, [ConfigToLoggers(cell.config)], [metrics])
    return selected, metrics.text()


def _train_apart(cell: Cell, folder: Path, environment: dict[str, str]) -> tuple[Selected, str]:
    """Likewise, by the `fit` command and on all GPUs, since a process can start DDP only once."""
    run = RunFolder(folder / f"{PARTIAL_PREFIX}run")
    words = ["fit", f"--config={configs.dump_config(cell.config)}", f"--output={run.path}", "--overwrite"]
    try:
        threads = {"OMP_NUM_THREADS": str(torch.get_num_threads())}
        command = [sys.executable, "-m", "ctl_lightning", *words]
        done = subprocess.run(command, env=threads | environment, stderr=subprocess.PIPE, text=True)
        print(done.stderr, end="", file=sys.stderr)
        last_line = done.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
        require(done.returncode == 0, f"`fit` ended with code {done.returncode}: {last_line}")
        return Selected(read_checkpoint(run.best), None), run.metrics.read_text(encoding="utf-8")
    finally:
        remove(run.path)


def _scored(model: Method, data: DataModule, accelerator: str, validation: bool = False) -> dict[str, Any]:
    """As `test` does, this leaves the options of training behind."""
    options = {"accelerator": accelerator, "devices": 1, "enable_progress_bar": False}
    scores = evaluate(model, data, options, validation_only=validation)
    assert scores is not None
    return scores


def _write_predictions(model: Method, data: DataModule, path: Path) -> None:
    """What the model said of each example just scored. `row` counts from 0, in the order that `splits` writes."""
    rows = []
    for split, logs in model.log_probabilities.items():
        answers = zip(
            data.splits[split], model.task.answers(logs.exp().numpy()), logs.exp().tolist(), strict=True
        )
        for row, (example, answer, probabilities) in enumerate(answers):
            rows.append((split, row, example.label, example.group, answer, *probabilities))
    columns = ["split", "row", "label", "group", "prediction", *(f"p_{label}" for label in model.labels)]
    table = pd.DataFrame(rows, columns=columns).to_csv(index=False, float_format="%.6g", lineterminator="\n")
    with atomic_file(path) as scratch:
        scratch.write_bytes(gzip.compress(table.encode(), compresslevel=3, mtime=0))


def _start_afresh(seed: int) -> None:
    """Undo what a Trainer's options change in the whole process."""
    torch.use_deterministic_algorithms(False)
    torch.backends.cudnn.benchmark = False
    seed_everything(seed, workers=True, verbose=False)


def _hardware(accelerator: str) -> str:
    if accelerator != "cpu" and torch.cuda.is_available():
        return str(torch.cuda.get_device_name())
    if accelerator != "cpu" and torch.backends.mps.is_available():
        return "Apple GPU"
    threads = torch.get_num_threads()
    return f"{platform.machine()} CPU, {threads} thread{'s' * (threads > 1)}"
