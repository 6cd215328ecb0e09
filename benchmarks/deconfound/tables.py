"""The studies' tables, from their benchmark folders."""

import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from benchmarks.deconfound.rows import REPORTED, Row
from benchmarks.deconfound.suites import ceiling_name, entry_name
from benchmarks.tables import markdown_table, mean_and_sd
from ctl_lightning.core.results import agreement_of
from ctl_lightning.study.folder import BenchmarkFolder
from ctl_lightning.study.report.intervals import paired_interval

Scores = dict[int, float]
_MISSING = "not run"


class Study:
    """A benchmark folder's finished cells."""

    def __init__(self, path: Path) -> None:
        folder = BenchmarkFolder(path)
        manifest = folder.read_manifest()
        self.seeds = manifest["seeds"]
        self.rows = [row for row in REPORTED if row.name in manifest["data"]]
        self.cells = [(cell, found) for cell in manifest["cells"] if (found := folder.results(cell["id"]))]

    def results(self, data: str, method: str) -> dict[int, Any]:
        return {
            cell["seed"]: found
            for cell, found in self.cells
            if (cell["data"], cell["method"]) == (data, method)
        }

    def f1(self, row: Row, method: str, agreement: int = 10) -> Scores:
        """By seed. On clean data there is one test split, whatever the agreement."""
        data, name = (
            (ceiling_name(row), "SFT") if method == "ceiling" else (row.name, entry_name(method, row))
        )
        return {
            seed: next(
                s["f1"]
                for split, s in found["splits"].items()
                if split == "test" or agreement_of(split) == agreement
            )
            for seed, found in self.results(data, name).items()
        }

    def shown(self, scores: Scores, signed: bool = False) -> str:
        """An asterisk marks a mean over fewer seeds than planned."""
        if not scores:
            return _MISSING
        mean = mean_and_sd(scores.values(), signed)
        return mean + "\\*" * (len(scores) < len(self.seeds))

    def with_id(self, row: Row, method: str) -> str:
        shifted = self.f1(row, method)
        if not shifted or row.independent is None:
            return self.shown(shifted)
        return f"{self.shown(shifted)} ({100 * statistics.mean(self.f1(row, method, 90).values()):.1f})"

    @property
    def hardware(self) -> str:
        return "; ".join(sorted({found["hardware"] for _, found in self.cells}))


def targets(study: Study) -> str:
    rows = [
        (
            row.name,
            row.told[0],
            study.with_id(row, "SFT"),
            "" if row.independent is None else study.with_id(row, "ceiling"),
            study.with_id(row, "Deconfound"),
            *_against_target(study, row),
        )
        for row in study.rows
    ]
    return markdown_table(("data", "told", "SFT", "ceiling", "Deconfound", "target", "measured"), rows)


def _against_target(study: Study, row: Row) -> tuple[str, str]:
    ours, reference = study.f1(row, "Deconfound"), "SFT" if row.independent is None else "ceiling"
    if row.within is not None:
        target, gap = f"{reference} - {row.within:g}", paired_interval(ours, study.f1(row, reference))
        is_met, measured, pairs = 100 * gap.mean >= -row.within, f"{100 * gap.mean:+.1f}", gap.n
    else:
        assert row.share is not None
        gained, whole = (paired_interval(s, study.f1(row, "SFT")) for s in (ours, study.f1(row, "ceiling")))
        target, share = f"{row.share:.0%} of the gap", gained.mean / whole.mean
        is_met, measured, pairs = share >= row.share, f"{share:.0%}", min(gained.n, whole.n)
    return target, (measured + ("" if is_met else ", **missed**") if pairs else _MISSING)


def tuning(study: Study) -> str:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for cell, found in study.cells:
        ((argument, value),) = cell["grid"].items()
        scores[f"{cell['method']}, `{argument}`"][str(value)].append(
            found["validation"]["worst_group_accuracy"]
        )
    rows = [
        (method, "; ".join(f"{value}: {100 * statistics.mean(own):.1f}" for value, own in by_value.items()))
        for method, by_value in scores.items()
    ]
    return markdown_table(("method, argument", "worst-group validation accuracy of each value"), rows)


def time(study: Study) -> str:
    rows = []
    for row in study.rows:
        fits = [study.results(row.name, entry_name(method, row)) for method in ("SFT", "Deconfound")]
        for seed in fits[0].keys() & fits[1].keys():
            plain, ours = (by_seed[seed]["seconds"]["fit"] for by_seed in fits)
            rows.append((row.name, f"{plain:.0f}", f"{ours:.0f}", f"{ours / plain:.2f}"))
    return markdown_table(("data", "SFT, seconds", "Deconfound, seconds", "ratio"), rows)
