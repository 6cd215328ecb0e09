"""What a benchmark folder holds, arranged by data and method."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.results import agreement_of
from ctl_lightning.study.folder import BenchmarkFolder, DamagedFile
from ctl_lightning.study.report import grid
from ctl_lightning.study.report.intervals import Interval, paired_interval

State = Literal["finished", "not run", "failed", "damaged"]
# What a file of the wrong shape raises.
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)


class Score(NamedTuple):
    n: int | None
    f1: float
    accuracy: float | None
    worst_group_accuracy: float | None


@dataclass(frozen=True)
class Result:
    splits: dict[str, Score]
    validation: grid.Validation
    epoch: int | None
    seconds: float | None
    backbone: str
    hardware: str


@dataclass(frozen=True)
class Cell:
    id: str
    data: str
    method: str
    seed: int
    setting: str
    state: State
    result: Result | None


@dataclass(frozen=True)
class Entry:
    """One method on one data set: the results of its chosen setting, by seed."""

    planned: int
    results: dict[int, Result]
    choice: grid.Choice | None

    @property
    def is_partial(self) -> bool:
        return 0 < len(self.results) < self.planned

    def f1(self, split: str) -> dict[int, float]:
        return {seed: r.splits[split].f1 for seed, r in self.results.items() if split in r.splits}


@dataclass(frozen=True)
class Comparison:
    """The methods that the suite plans on one data set. No split is known until a cell has finished."""

    splits: list[str]
    entries: dict[str, Entry]
    baseline: str | None

    def difference(self, method: str, split: str) -> Interval | None:
        if self.baseline is None or method == self.baseline:
            return None
        interval = paired_interval(self.entries[method].f1(split), self.entries[self.baseline].f1(split))
        return interval if interval.n else None

    @property
    def tests(self) -> list[str]:
        """The splits that figures show. Scores on the training data are for the tables alone."""
        return [split for split in self.splits if split != "train"] or self.splits

    @property
    def in_distribution(self) -> str:
        simulated = (s for s in self.splits if s.startswith("id_") and agreement_of(s) is not None)
        return next(simulated, self.tests[0])

    @property
    def shifted(self) -> list[str]:
        """A simulator's split furthest from training; of a user's test files, all but the first."""
        others = [split for split in self.tests if split != self.in_distribution]
        trained = agreement_of(self.in_distribution)
        shares = {split: share for split in others if (share := agreement_of(split)) is not None}
        if trained is None or not shares:
            return others
        return [max(shares, key=lambda split: (abs(shares[split] - trained), -shares[split]))]


@dataclass(frozen=True)
class Sweep:
    """One split along something that the suite varies. Each series maps a step to its data and method."""

    name: str
    split: str
    steps: list[str]
    series: dict[str, dict[str, tuple[str, str]]]
    varies_method: bool


@dataclass(frozen=True)
class Study:
    """`classes` lists the suite's methods, each with the name of its class."""

    name: str
    baseline: str | None
    seeds: list[int]
    classes: dict[str, str]
    comparisons: dict[str, Comparison]
    sweeps: list[Sweep]
    cells: list[Cell]

    def entry(self, data: str, method: str) -> Entry | None:
        return self.comparisons[data].entries.get(method) if data in self.comparisons else None

    def f1(self, data: str, method: str, split: str) -> dict[int, float]:
        entry = self.entry(data, method)
        return entry.f1(_counterpart(split, self.comparisons[data].splits)) if entry else {}


def read_study(folder: BenchmarkFolder) -> Study:
    manifest = folder.read_manifest()
    try:
        return _study(folder, manifest)
    except _MALFORMED as error:
        if isinstance(error, UserError):
            raise
        raise DamagedFile(
            f"Cannot read {folder.manifest}: it does not describe a suite ({first_line(error)}). "
            "Remove it, and run `benchmark` again: finished cells are kept."
        ) from error


def _study(folder: BenchmarkFolder, manifest: Mapping[str, Any]) -> Study:
    outcomes = {id: _outcome(folder, id) for id in {cell["id"] for cell in manifest["cells"]}}
    cells = [
        Cell(
            c["id"],
            str(c["data"]),
            str(c["method"]),
            int(c["seed"]),
            grid.setting_name(c.get("grid") or {}),
            *outcomes[c["id"]],
        )
        for c in manifest["cells"]
    ]
    planned: dict[tuple[str, str], list[Cell]] = {}
    for cell in cells:
        planned.setdefault((cell.data, cell.method), []).append(cell)
    baseline = None if manifest.get("baseline") is None else str(manifest["baseline"])
    methods = [str(method) for method in manifest["methods"]]
    comparisons = {
        data: _comparison(entries, baseline)
        for data in map(str, manifest["data"])
        if (entries := {m: _entry(planned[data, m]) for m in methods if (data, m) in planned})
    }
    given = (manifest.get("config") or {}).get("methods") or {}
    return Study(
        name=str(manifest.get("name") or folder.path.resolve().name),
        baseline=baseline,
        seeds=list(manifest["seeds"]),
        classes={method: _class_name(given.get(method, method)) for method in methods},
        comparisons=comparisons,
        sweeps=[_sweep(str(name), s, methods, planned) for name, s in (manifest.get("sweeps") or {}).items()],
        cells=cells,
    )


def _outcome(folder: BenchmarkFolder, id: str) -> tuple[State, Result | None]:
    """One damaged cell does not cost the whole report; one from a newer release does."""
    try:
        results = folder.results(id)
    except DamagedFile:
        return "damaged", None
    if results is None:
        return "failed" if folder.has_failed(id) else "not run", None
    try:
        return "finished", _result(results)
    except _MALFORMED:
        return "damaged", None


def _result(results: Mapping[str, Any]) -> Result:
    splits = {
        name: Score(
            s.get("n"),
            float(s["f1"]),
            *(None if s.get(key) is None else float(s[key]) for key in ("accuracy", "worst_group_accuracy")),
        )
        for name, s in results["splits"].items()
    }
    if not splits or not all(0 <= score.f1 <= 1 for score in splits.values()):
        raise ValueError("no scores")
    return Result(
        splits=splits,
        validation=grid.validation_of(results),
        epoch=(results.get("selection") or {}).get("epoch"),
        seconds=round(sum(results["seconds"].values()), 2) if results.get("seconds") else None,
        backbone=str(results.get("backbone") or ""),
        hardware=str(results.get("hardware") or ""),
    )


def _entry(cells: Sequence[Cell]) -> Entry:
    settings: dict[str, dict[int, grid.Validation | None]] = {}
    for cell in cells:
        settings.setdefault(cell.setting, {})[cell.seed] = cell.result.validation if cell.result else None
    choice = grid.choose(settings)
    setting = choice.setting if choice else cells[0].setting
    results = {cell.seed: cell.result for cell in cells if cell.setting == setting and cell.result}
    return Entry(len(settings[setting]), results, choice if setting else None)


def _comparison(entries: dict[str, Entry], baseline: str | None) -> Comparison:
    """Names each split as the baseline does: a ceiling's `id_50` is the baseline's `ood_50`."""
    splits: list[str] = []
    lined_up = dict(entries)
    for method in sorted(entries, key=lambda method: (method != baseline, is_ceiling(method))):
        results = {}
        for seed, result in entries[method].results.items():
            free = [split for split in splits if split not in result.splits]
            scores: dict[str, Score] = {}
            for name, score in result.splits.items():
                others = [] if name in splits else [split for split in free if split not in scores]
                scores[_counterpart(name, others)] = score
            splits += [split for split in scores if split not in splits]
            results[seed] = replace(result, splits=scores)
        lined_up[method] = replace(entries[method], results=results)
    return Comparison(splits, lined_up, baseline if baseline in entries else None)


def is_ceiling(method: str) -> bool:
    return method.lower() == "ceiling"


def _counterpart(split: str, among: Sequence[str]) -> str:
    share = agreement_of(split)
    if split in among or share is None:
        return split
    return next((other for other in among if agreement_of(other) == share), split)


def _class_name(config: Any) -> str:
    path = config.get("class_path", "") if isinstance(config, Mapping) else config
    return str(path).rpartition(".")[2]


def _sweep(
    name: str, given: Mapping[str, Any], methods: list[str], planned: Container[tuple[str, str]]
) -> Sweep:
    if isinstance(given["data"], Mapping):
        steps = {str(step): str(data) for step, data in given["data"].items()}
        series = {m: {s: (data, m) for s, data in steps.items() if (data, m) in planned} for m in methods}
        # A method that ran at one step only is not part of the sweep.
        series = {method: points for method, points in series.items() if len(points) >= min(2, len(steps))}
        return Sweep(name, given["split"], list(steps), series, varies_method=False)
    data = str(given["data"])
    points = {str(step): (data, str(method)) for step, method in given["methods"].items()}
    return Sweep(name, given["split"], list(points), {data: points}, varies_method=True)
