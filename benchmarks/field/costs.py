"""What the commands cost on book sentences: each in a new process, in processor seconds and peak memory (Linux)."""

import csv
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.cell import Cell, Counts
from benchmarks.field.corpora import SEED
from benchmarks.tasks import real, samples
from ctl_lightning import Example

_COMMANDS = {
    "train": "train old.csv --output auto",
    "train small": "train old.csv --output small --size small",
    "SFT": "fit --model SFT --config minilm --data TextTable --data.train old.csv --output sft",
    "predict, SFT": "predict --ckpt_path sft --input new.csv --output sft.csv",
    "predict, small": "predict --ckpt_path small --input new.csv --output small.csv",
    "predict": "predict --ckpt_path auto --input new.csv --output auto.csv",
    "predict, fast": "predict --ckpt_path auto --input new.csv --output fast.csv --engine fast",
    "monitor": "monitor --ckpt_path auto --input new.csv --output checkup",
    "adapt": "adapt --ckpt_path auto --input new.csv --output adapted",
    "review": "review new.csv --output review",
}
_ROWS = 5000
# A process inherits its parent's peak memory, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def cells(folder: Path) -> Iterator[Cell]:
    yield Cell("costs", "costs", partial(_commands, folder))
    yield Cell("growth", "growth", partial(_growth, folder))


def _commands(folder: Path) -> Counts:
    train, test = real.training_and_test(folder, "kindle")
    examples = random.Random(SEED).sample(train + test, len(train + test))
    with tempfile.TemporaryDirectory() as scratch:
        samples.write_csv(Path(scratch, "old.csv"), examples[:_ROWS])
        samples.write_csv(Path(scratch, "new.csv"), examples[-_ROWS:])
        found = {name: _cost(words, scratch) for name, words in _COMMANDS.items()}
        exact, fast = (_predictions(Path(scratch, name)) for name in ("auto.csv", "fast.csv"))
    return {"commands": found, "unchanged": sum(map(str.__eq__, exact, fast)) / len(exact)}


def _growth(folder: Path) -> Counts:
    """No corpus here has so many rows, so each is the first words of two reviews with one label."""
    rng, reviews = random.Random(SEED), real.training_set(folder, "Amazon")
    openings = {own: [" ".join(e.text.split()[:6]) for e in reviews if e.label == own] for own in "01"}
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (10_000, 100_000):
            examples = [Example(" ".join(rng.sample(openings[own], 2)), own) for own in "01" * (rows // 2)]
            samples.write_csv(Path(scratch, f"{rows}.csv"), examples)
            for verb in ("audit", "review --size small"):
                words = f"{verb} {rows}.csv --output out --overwrite"
                found[f"{verb.split()[0]} {rows}"] = _cost(words, scratch)
    return found


def _predictions(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [row["prediction"] for row in csv.DictReader(file)]


def _cost(words: str, folder: str) -> Counts:
    uncached = {name: value for name, value in os.environ.items() if name != "CTL_VECTOR_CACHE"}
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "ctl_lightning", *words.split()]
    done = subprocess.run(command, cwd=folder, env=uncached, stdout=subprocess.PIPE, check=True)
    seconds, kilobytes = map(float, done.stdout.split())
    return {"seconds": round(seconds, 1), "MB": round(kilobytes / 1024)}
