"""Whole commands, each in a new process, beside `import torch`."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.cell import Cell, Counts
from benchmarks.tasks.samples import load, write_csv

ROUNDS = 5
_OURS = "-m ctl_lightning"
_FIT = f"{_OURS} fit --model Deconfound --config minilm --data TextTable --data.train reviews.csv"
_PREDICT = f"{_OURS} predict --ckpt_path run --input one.csv --output out.csv --overwrite"
#: The words after `python`, and the exit code.
_COMMANDS = {
    "import torch": (["-c", "import torch"], 0),
    "`fit`, a missing file": (f"{_FIT} --output new --data.val gone.csv".split(), 2),
    "`fit`, a missing column": (f"{_FIT} --output new --data.label_column stars".split(), 2),
    "`fit`, a misspelt option": (f"{_FIT} --output new --trainer.max_epoch 3".split(), 2),
    "`predict`, one row": (_PREDICT.split(), 0),
    "`predict --engine fast`, one row": (f"{_PREDICT} --engine fast".split(), 0),
}


def cells(folder: Path) -> Iterator[Cell]:
    yield Cell("start-up", "start-up", partial(_measured, folder))


def _measured(folder: Path) -> Counts:
    seconds: Counts = {name: [] for name in _COMMANDS}
    with tempfile.TemporaryDirectory() as scratch:
        reviews = load(folder, "amazon")
        write_csv(Path(scratch, "reviews.csv"), reviews[:5000])
        write_csv(Path(scratch, "one.csv"), reviews[:1])
        _seconds(
            f"{_FIT} --output run --data.max_rows.train 40 --data.max_rows.val 20 --trainer.max_epochs 1".split(),
            0,
            scratch,
        )
        for _ in range(ROUNDS):
            for name, (words, code) in _COMMANDS.items():
                seconds[name].append(_seconds(words, code, scratch))
    return seconds


def _seconds(words: list[str], code: int, folder: str) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    return time.perf_counter() - start
