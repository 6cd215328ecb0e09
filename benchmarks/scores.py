"""The one reader of scores. Each study is a file in data/, with a JSON record for each cell."""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.cell import Counts
from ctl_lightning.core.files import write_text
from ctl_lightning.store.configs import find_suite
from ctl_lightning.study.benchmark.suite import Suite, read_suite

DATA = Path(__file__).with_name("data")
Record = dict[str, Any]
BySeed = dict[int, float]


def suite_file(name: str) -> Path:
    own = Path(__file__).with_name("suites") / f"{name}.yaml"
    return own if own.exists() else find_suite(name)


def store(name: str, records: Iterable[Record]) -> None:
    """A cell that was measured again replaces its record, and the others stay."""
    by_cell = {record["cell"]: record for record in (*Scores(name).records, *records)}
    write_text(
        DATA / f"{name}.jsonl",
        "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in by_cell.values()),
    )


class Scores:
    """A study that has not been measured has no records."""

    def __init__(self, name: str) -> None:
        path = DATA / f"{name}.jsonl"
        self.name = name
        self.records: list[Record] = (
            [*map(json.loads, path.read_text("utf-8").splitlines())] if path.exists() else []
        )

    def distinct(self, key: str) -> list[Any]:
        return sorted({record[key] for record in self.records if key in record})

    # A suite's scores: macro-F1 in points.

    @cached_property
    def suite(self) -> Suite:
        return read_suite(str(suite_file(self.name)))

    def f1(self, data: str, method: str, split: str) -> BySeed:
        return {r["seed"]: 100 * r["f1"][split] for r in self.fits(data, method) if split in r["f1"]}

    def gain(self, data: str, method: str, split: str, over: str = "SFT") -> BySeed:
        return minus(self.f1(data, method, split), self.f1(data, over, split))

    def selected_epoch(self, data: str, method: str) -> float | None:
        epochs = [record["epoch"] for record in self.fits(data, method) if record["epoch"]]
        return fmean(epochs) if epochs else None

    def fits(self, data: str, method: str) -> list[Record]:
        return [record for record in self.records if (record["data"], record["method"]) == (data, method)]

    # The counts of a study with cells of its own.

    def of(self, prefix: str, row: str | None = None) -> list[Counts]:
        return [r["counts"] for r in self.records if r["cell"].startswith(prefix) and row in (None, r["row"])]

    def one(self, cell: str) -> Counts:
        return next(record["counts"] for record in self.records if record["cell"] == cell)

    def total(self, prefix: str, key: str, row: str | None = None) -> int:
        return sum(size(counts.get(key, 0)) for counts in self.of(prefix, row))


def size(value: int | list[str]) -> int:
    return value if isinstance(value, int) else len(value)


def minus(a: BySeed, b: BySeed) -> BySeed:
    return {seed: a[seed] - b[seed] for seed in a if seed in b}


def mean_by_seed(parts: list[BySeed]) -> BySeed:
    """Over the seeds that have every part."""
    return {seed: fmean(p[seed] for p in parts) for seed in parts[0] if all(seed in p for p in parts)}
