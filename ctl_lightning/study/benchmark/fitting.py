"""Training and scoring the cells of one fit, and writing their folders. This runs in a worker."""

import platform
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from copy import copy
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning import seed_everything

from ctl_lightning.core import configs, results
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import PARTIAL_PREFIX, atomic_file, remove, write_json, write_text
from ctl_lightning.runs.evaluate import evaluate
from ctl_lightning.runs.fit import Selected, fit_for_rules
from ctl_lightning.runs.metrics_log import MetricsLog
from ctl_lightning.runs.sections import make_class, make_trainer_options
from ctl_lightning.runs.trainer import ConfigToLoggers
from ctl_lightning.store.checkpoints import KEY, read_checkpoint, write_checkpoint
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.study.benchmark.contents import Stamp, check_unchanged
from ctl_lightning.study.benchmark.plan import Cell, Fit
from ctl_lightning.study.benchmark.predictions import packed_predictions
from ctl_lightning.study.folder import BenchmarkFolder
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Method


class _Trained(NamedTuple):
    """The checkpoint of each cell that a fit served, and its metrics.csv."""

    selected: list[tuple[Cell, Selected]]
    metrics: str


class _Tested(NamedTuple):
    weights: Mapping[str, torch.Tensor]
    results: dict[str, Any]
    predictions: bytes
    seconds: float


class Fitter:
    """Runs one fit after another, and keeps nothing between them but the last splits.

    Args:
        folder: The benchmark folder.
        keep_weights: Whether to write each cell's `best.ckpt`.
        stamps: The files of the suite, as they were when the cells got their ids.
        environment: For a fit on several devices.
    """

    def __init__(
        self,
        folder: BenchmarkFolder,
        keep_weights: bool,
        stamps: dict[str, Stamp],
        environment: dict[str, str],
    ) -> None:
        self.folder, self.keep_weights, self.stamps, self.environment = (
            folder,
            keep_weights,
            stamps,
            environment,
        )
        self._loaded: dict[str, DataModule] = {}

    def run(self, fit: Fit) -> Iterator[Cell]:
        """Yields each cell when it is finished: the first, and those others whose rule this fit can serve."""
        first = fit[0]
        data = self._data(first)
        _start_afresh(first.seed)
        start = time.monotonic()
        trained = (
            self._train_apart(first)
            if first.needs_own_process
            else _train(fit, data, self.folder.cell(first.id))
        )
        seconds = time.monotonic() - start
        check_unchanged({path: self.stamps[path] for path in first.paths})
        tested: list[_Tested] = []
        for cell, selected in trained.selected:
            self._finish(cell, selected, data, tested, trained.metrics, seconds)
            yield cell

    def _data(self, cell: Cell) -> DataModule:
        if cell.splits_key not in self._loaded:
            self._loaded.clear()
            _start_afresh(cell.seed)
            data = make_class("data", cell.config["data"])
            data.load(cell.seed)
            self._loaded[cell.splits_key] = data
        data = copy(self._loaded[cell.splits_key])  # a method may do what it likes to its own
        data.splits = {name: list(examples) for name, examples in data.splits.items()}
        return data

    def _train_apart(self, cell: Cell) -> _Trained:
        """By the `fit` command, which starts the other devices' processes."""
        run = RunFolder(self.folder.cell(cell.id) / f"{PARTIAL_PREFIX}run")
        words = ["fit", f"--config={configs.dump_config(cell.config)}", f"--output={run.path}", "--overwrite"]
        try:
            command = [sys.executable, "-m", "ctl_lightning", *words]
            done = subprocess.run(command, env=self.environment, stderr=subprocess.PIPE, text=True)
            print(done.stderr, end="", file=sys.stderr)
            last_line = done.stderr.strip().rpartition("\n")[2].removeprefix("error: ")
            require(done.returncode == 0, f"`fit` ended with code {done.returncode}: {last_line}")
            selected = Selected(read_checkpoint(run.best), None)
            return _Trained([(cell, selected)], run.metrics.read_text(encoding="utf-8"))
        finally:
            remove(run.path)

    def _finish(
        self,
        cell: Cell,
        selected: Selected,
        data: DataModule,
        tested: list[_Tested],
        metrics: str,
        seconds: float,
    ) -> None:
        checkpoint = selected.checkpoint
        checkpoint[KEY]["provenance"]["config"] = cell.config
        _start_afresh(cell.seed)
        model = Method.from_checkpoint(checkpoint)
        # Two rules often pick the same epoch.
        test = next((earlier for earlier in tested if _same(earlier.weights, checkpoint["state_dict"])), None)
        if test is None:
            start = time.monotonic()
            scores = _scored(model, data, cell)
            predictions = packed_predictions(model.log_probabilities, data.splits, model.task)
            tested.append(
                test := _Tested(checkpoint["state_dict"], scores, predictions, time.monotonic() - start)
            )
        run = RunFolder(self.folder.cell(cell.id))
        content = {
            "format": results.FORMAT,
            "checkpoint": run.best.name,
            **test.results,
            **model.description(),
            "validation": selected.validation or _scored(model, data, cell, True)["splits"]["val"],
            "seconds": {"fit": round(seconds, 3), "test": round(test.seconds, 3)},
            "hardware": _hardware(cell),
            "settings": cell.settings,
        }
        write_text(run.config, configs.dump_config({"format": configs.FORMAT, **cell.config}))
        write_text(run.metrics, metrics)
        with atomic_file(run.path / "predictions.csv.gz") as scratch:
            scratch.write_bytes(test.predictions)
        if self.keep_weights:
            write_checkpoint(checkpoint, run.best)
        remove(run.path / "error.txt")
        write_json(run.results, content)


def _train(fit: Fit, data: DataModule, folder: Path) -> _Trained:
    config = fit[0].config
    model = make_class("model", config["model"])
    rules = [
        model.hparams["selection"],
        *(cell.config["model"]["init_args"]["selection"] for cell in fit[1:]),
    ]
    options = make_trainer_options(config["trainer"]) | {"enable_progress_bar": False}
    metrics = MetricsLog(folder)
    selected = fit_for_rules(
        model, data, fit[0].seed, options, rules[1:], [ConfigToLoggers(config)], [metrics]
    )
    served = [(cell, selected[rule]) for cell, rule in zip(fit, rules, strict=True) if rule in selected]
    return _Trained(served, metrics.text())


def _scored(model: Method, data: DataModule, cell: Cell, validation_only: bool = False) -> dict[str, Any]:
    """As `test` does, this leaves the options of training behind."""
    options = {"accelerator": _accelerator(cell), "devices": 1, "enable_progress_bar": False}
    scores = evaluate(model, data, options, validation_only=validation_only)
    assert scores is not None
    return scores


def _start_afresh(seed: int) -> None:
    """Undo what a Trainer's options change in the whole process."""
    torch.use_deterministic_algorithms(False)
    torch.backends.cudnn.benchmark = False
    seed_everything(seed, workers=True, verbose=False)


def _same(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    return first.keys() == second.keys() and all(
        isinstance(value, torch.Tensor) and torch.equal(value.cpu(), second[name].cpu())
        for name, value in first.items()
    )


def _accelerator(cell: Cell) -> str:
    accelerator = cell.config["trainer"]["accelerator"]
    return accelerator if isinstance(accelerator, str) else "auto"


def _hardware(cell: Cell) -> str:
    if _accelerator(cell) != "cpu" and torch.cuda.is_available():
        return str(torch.cuda.get_device_name())
    if _accelerator(cell) != "cpu" and torch.backends.mps.is_available():
        return "Apple GPU"
    threads = torch.get_num_threads()
    return f"{platform.machine()} CPU, {threads} thread{'s' * (threads > 1)}"
