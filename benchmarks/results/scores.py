"""One suite's scores.csv, beside the shipped suite that says what it should hold."""

import csv
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from statistics import fmean

import yaml

SUITES = ("paper", "paper-small", "ctl-choices", "ctl-depth", "robust", "natural")
#: Beside a suite's scores: what its command had besides the suite and the folders.
OPTIONS = "options.txt"

BySeed = dict[int, float]


class Scores:
    """Macro-F1 in points. A suite that has not been collected has no rows."""

    def __init__(self, data: Path, name: str) -> None:
        suite = yaml.safe_load(
            (files("ctl_lightning.configs") / "suites" / f"{name}.yaml").read_text("utf-8")
        )
        self.name, self.methods, self.seeds = name, list(suite["methods"]), suite["seeds"]
        self.epochs = suite["trainer"]["max_epochs"]
        path, options = data / name / "scores.csv", data / name / OPTIONS
        self.options = options.read_text("utf-8").split() if options.exists() else []
        self.rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []
        self._f1: dict[tuple[str, str, str], BySeed] = defaultdict(dict)
        for row in self.rows:
            self._f1[row["data"], row["method"], row["split"]][int(row["seed"])] = 100 * float(row["f1"])

    def f1(self, data: str, method: str, split: str) -> BySeed:
        return self._f1.get((data, method, split), {})

    def gain(self, data: str, method: str, split: str, over: str = "SFT") -> BySeed:
        return minus(self.f1(data, method, split), self.f1(data, over, split))

    def selected_epoch(self, data: str, method: str) -> float | None:
        epochs = {r["seed"]: r["epoch"] for r in self.rows if (r["data"], r["method"]) == (data, method)}
        known = [float(epoch) for epoch in epochs.values() if epoch]
        return fmean(known) if known else None

    def distinct(self, column: str) -> list[str]:
        return sorted({row[column] for row in self.rows})


def minus(a: BySeed, b: BySeed) -> BySeed:
    return {seed: a[seed] - b[seed] for seed in a if seed in b}


def mean_by_seed(parts: list[BySeed]) -> BySeed:
    """Over the seeds that have every part."""
    return {seed: fmean(p[seed] for p in parts) for seed in parts[0] if all(seed in p for p in parts)}
