"""What a benchmark folder holds, as tables."""

from collections.abc import Collection, Mapping
from statistics import fmean
from typing import Any, NamedTuple

import pandas as pd

from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.results import agreement_of
from ctl_lightning.study.folder import BenchmarkFolder, DamagedFile, setting_name
from ctl_lightning.study.report import grid
from ctl_lightning.study.report.intervals import mean_and_sd, paired_interval
from ctl_lightning.study.report.looks import Look, is_ceiling, looks_of

_MEASURES = ["n", "f1", "accuracy", "worst_group_accuracy"]
_FACTS = ["epoch", "seconds", "backbone", "hardware"]
_CELL = ["id", "data", "method", "seed", "setting", "state", "splits", "rule", "validation", *_FACTS]
_SCORES = ["data", "method", "seed", "split", *_MEASURES, *_FACTS]
_SUMMARY = [
    *("data", "method", "split", "seeds", "f1_mean", "f1_sd", "diff", "diff_low", "diff_high"),
    *("planned_seeds", "paired_seeds", "accuracy_mean", "worst_group_accuracy_mean", "setting", "f1"),
]
# What a file of the wrong shape raises.
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


class Study(NamedTuple):
    """A benchmark's results. `scores` and `summary` have only the chosen setting of each grid.

    Attributes:
        cells: A row for each planned cell, with its `state`: finished, not run, failed or damaged.
        scores: The rows of scores.csv.
        summary: The rows of summary.csv, and in `f1` each seed's score.
        splits: Each data set's, in order. None is known until one of its cells has finished.
        choices: For each data set, what won each method's grid, and why.
    """

    name: str
    baseline: str | None
    sweeps: dict[str, Any]
    looks: dict[str, Look]
    cells: pd.DataFrame
    scores: pd.DataFrame
    summary: pd.DataFrame
    splits: dict[str, list[str]]
    choices: dict[str, dict[str, str]]


def read_study(folder: BenchmarkFolder) -> Study:
    """The study as it stands. One damaged cell does not cost the whole report; one from a newer release does."""
    manifest = folder.read_manifest()
    try:
        cells = pd.DataFrame([_cell(folder, planned) for planned in manifest["cells"]], columns=_CELL)
        given = manifest.get("config", {}).get("methods", {})
        looks = looks_of({method: _class_name(given.get(method, method)) for method in manifest["methods"]})
    except UserError:
        raise
    except _MALFORMED as error:
        raise DamagedFile(
            f"Cannot read {folder.manifest}: it does not describe a suite ({first_line(error)}). "
            "Remove it, and run `benchmark` again: finished cells are kept."
        ) from error
    baseline, scores, summary, splits, choices = manifest.get("baseline"), [], [], {}, {}
    for data, own in cells.drop_duplicates(["data", "method", "setting", "seed"]).groupby("data", sort=False):
        chosen, choices[data] = grid.best_settings(own)
        finished = list(chosen[chosen.state == "finished"].itertuples())
        splits[data] = _splits(finished, baseline)
        rows = [row for cell in finished for row in _scores(cell, splits[data])]
        scores += rows
        summary += _summary(chosen, pd.DataFrame(rows, columns=_SCORES), splits[data], baseline)
    return Study(
        name=manifest.get("name", folder.path.name),
        baseline=baseline,
        sweeps=manifest.get("sweeps", {}),
        looks=looks,
        cells=cells,
        scores=pd.DataFrame(scores, columns=_SCORES).astype({"n": "Int64", "epoch": "Int64"}),
        summary=pd.DataFrame(summary, columns=_SUMMARY).astype({"paired_seeds": "Int64"}),
        splits=splits,
        choices=choices,
    )


def counterpart(split: str, among: Collection[str]) -> str:
    """The split with the same agreement: a ceiling's `id_50` is the baseline's `ood_50`. Or else `split` itself."""
    if split in among or agreement_of(split) is None:
        return split
    return next((other for other in among if agreement_of(other) == agreement_of(split)), split)


def _cell(folder: BenchmarkFolder, planned: Mapping[str, Any]) -> dict[str, Any]:
    row = {key: planned[key] for key in ("id", "data", "method", "seed")}
    row["setting"] = setting_name(planned["grid"])
    try:
        results = folder.results(row["id"])
    except DamagedFile:
        return row | {"state": "damaged"}
    if results is None:
        return row | {"state": "failed" if folder.has_failed(row["id"]) else "not run"}
    try:
        splits = pd.DataFrame(results["splits"].values(), list(results["splits"]), _MEASURES, dtype=float)
        if splits.empty or not splits.f1.between(0, 1).all():
            raise ValueError("no scores")
        row["splits"] = splits.to_dict("index")
        row |= grid.validation_of(results) | {key: results[key] for key in ("backbone", "hardware")}
        row |= {"epoch": results["selection"]["epoch"], "seconds": round(sum(results["seconds"].values()), 2)}
    except _MALFORMED:
        return row | {"state": "damaged"}
    return row | {"state": "finished"}


def _class_name(config: Any) -> str:
    path = config["class_path"] if isinstance(config, Mapping) else config
    return path.rpartition(".")[2]


def _splits(cells: list[Any], baseline: str | None) -> list[str]:
    """One data set's splits, under the baseline's names."""
    splits: list[str] = []
    for cell in sorted(cells, key=lambda cell: (cell.method != baseline, is_ceiling(cell.method))):
        free = [split for split in splits if split not in cell.splits]
        splits += [name for name in cell.splits if counterpart(name, free) not in splits]
    return splits


def _scores(cell: Any, splits: list[str]) -> list[dict[str, Any]]:
    renamed = [name for name in cell.splits if name not in splits]
    names = {split: split if split in cell.splits else counterpart(split, renamed) for split in splits}
    return [
        cell._asdict() | cell.splits[name] | {"split": split}
        for split, name in names.items()
        if name in cell.splits
    ]


def _summary(
    cells: pd.DataFrame, scores: pd.DataFrame, splits: list[str], baseline: str | None
) -> list[dict]:
    """For one data set. A method with no finished cell has a row for each split, and another only for its own."""
    groups = dict(list(scores.groupby(["method", "split"])))
    f1 = {key: dict(zip(own.seed, own.f1, strict=True)) for key, own in groups.items()}
    rows = []
    for method, planned in cells.groupby("method", sort=False):
        scored = [split for split in splits if (method, split) in groups]
        for split in scored or splits or [""]:
            own = f1.get((method, split), {})
            row = {"data": planned.data.iloc[0], "method": method, "split": split, "f1": list(own.values())}
            row |= {"seeds": len(own), "planned_seeds": len(planned)}
            if scored:
                row["f1_mean"], row["f1_sd"] = mean_and_sd(own.values())
                row["setting"] = planned.setting.iloc[0]
                for name in ("accuracy", "worst_group_accuracy"):
                    row[f"{name}_mean"] = fmean(groups[method, split][name])
            interval = paired_interval(own, f1.get((baseline, split), {}))
            if interval.n and method != baseline:
                row["diff"], row["diff_low"], row["diff_high"], row["paired_seeds"] = interval
            rows.append(row)
    return rows
