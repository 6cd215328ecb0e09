"""What the report says, in plain text. Each format escapes it and sets it in its own way."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ctl_lightning.core.results import percent, split_title
from ctl_lightning.study.report.charts import PARTIAL, Plate, data_plates, sweep_plates
from ctl_lightning.study.report.grid import Choice, is_lower_better
from ctl_lightning.study.report.intervals import Interval, mean_and_sd
from ctl_lightning.study.report.study import Cell, Comparison, Entry, Study, Sweep, is_ceiling

PLUS_MINUS = "\N{PLUS-MINUS SIGN}"
_MOST_LISTED = 30


class Value(NamedTuple):
    """A table's cell: a figure or a name, and after it the spread or interval."""

    text: str
    detail: str = ""
    is_bold: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".rstrip()


MISSING, NOT_APPLICABLE = Value("missing"), Value("n/a")


@dataclass(frozen=True)
class Table:
    """The first `left` columns hold words, and the others numbers."""

    caption: str
    header: list[str]
    rows: list[list[Value]]
    left: int = 1


@dataclass(frozen=True)
class Section:
    title: str
    notes: list[str]
    tables: list[Table]
    plates: list[Plate] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    title: str
    status: str
    is_complete: bool
    facts: dict[str, str]
    sections: list[Section]


def compose(study: Study) -> Document:
    plates, sweeps = data_plates(study), sweep_plates(study)
    sections = [
        *(_data_section(study, data, plates[data]) for data in study.comparisons),
        *(_sweep_section(study, sweep, sweeps[sweep.name]) for sweep in study.sweeps),
    ]
    unfinished = [cell for cell in study.cells if not cell.result]
    if unfinished:
        sections.append(_unfinished_section(unfinished))
    return Document(f"Benchmark: {study.name}", status(study), not unfinished, _facts(study), sections)


def status(study: Study) -> str:
    states = Counter({cell.id: cell.state for cell in study.cells}.values())
    total, finished = states.total(), states.pop("finished", 0)
    if not states:
        return f"All {total} cells have finished." if total > 1 else "The one cell has finished."
    return f"{finished} of {total} cells have finished: {_listed(f'{n} {s}' for s, n in sorted(states.items()))}."


def score_table(data: str, comparison: Comparison) -> Table:
    columns = [
        _scores_column({method: (entry, entry.f1(split)) for method, entry in comparison.entries.items()})
        for split in comparison.splits
    ]
    rows = [
        [Value(method), _seeds(len(entry.results), entry.planned), *(column[method] for column in columns)]
        for method, entry in comparison.entries.items()
    ]
    if not columns:
        rows = [[*row, MISSING] for row in rows]
    return Table(
        f"Macro-F1 (%) on {data}: mean {PLUS_MINUS} standard deviation over seeds.",
        ["method", "seeds", *map(split_title, comparison.splits or ["F1"])],
        rows,
    )


def difference_value(comparison: Comparison, method: str, split: str) -> Value:
    entry, interval = comparison.entries[method], comparison.difference(method, split)
    if interval:
        return _interval(interval, entry.planned)
    pair = (entry, comparison.entries[comparison.baseline or method])
    return NOT_APPLICABLE if any(one.results and not one.f1(split) for one in pair) else MISSING


def _facts(study: Study) -> dict[str, str]:
    results = [cell.result for cell in study.cells if cell.result]
    facts = {
        "Backbone": _listed(result.backbone for result in results) or "not known",
        "Seeds": _listed(map(str, study.seeds)),
        "Hardware": "; ".join(dict.fromkeys(r.hardware for r in results if r.hardware)) or "not known",
        "Scores": f"Macro-F1 in percent: the mean over seeds {PLUS_MINUS} their sample standard deviation. "
        "Bold is the highest mean in a column, a ceiling aside; it is no test of significance.",
    }
    if study.baseline:
        facts["Differences"] = (
            f"Points of macro-F1 above {study.baseline}, paired by seed, with a 95% t interval; bold where it "
            "excludes zero. An interval needs two seeds. It covers the variation between seeds on these test "
            "sets, and is not corrected for the number of comparisons."
        )
    if len(results) < len(study.cells):
        facts["Gaps"] = f"{PARTIAL} marks a score from fewer seeds than planned. With none, it is missing."
    return facts


def _data_section(study: Study, data: str, plates: list[Plate]) -> Section:
    comparison = study.comparisons[data]
    tables = [score_table(data, comparison)]
    if comparison.baseline and comparison.splits and len(comparison.entries) > 1:
        tables.append(_difference_table(data, comparison, comparison.baseline))
    choices = {method: entry.choice for method, entry in comparison.entries.items() if entry.choice}
    if choices:
        tables.append(_grid_table(data, choices))
    return Section(data, _data_notes(study, comparison), tables, plates)


def _data_notes(study: Study, comparison: Comparison) -> list[str]:
    notes = []
    if len({cell.result.backbone for cell in study.cells if cell.result}) > 1:
        users: dict[str, list[str]] = {}
        for method, entry in comparison.entries.items():
            for result in entry.results.values():
                users.setdefault(result.backbone, []).append(method)
        named = [
            f"{name} ({_listed(methods)})" if len(users) > 1 else name for name, methods in users.items()
        ]
        notes += [f"Backbone: {'; '.join(named)}."] if named else []
    if study.baseline and not comparison.baseline:
        notes.append(f"The suite does not run {study.baseline} on this data, so there are no differences.")
    if "val" in comparison.splits:
        notes.append("The split val also chose the checkpoints, so its scores are optimistic.")
    return notes + grid_warnings(comparison)


def grid_warnings(comparison: Comparison) -> list[str]:
    methods = [m for m, entry in comparison.entries.items() if entry.choice and not entry.choice.is_complete]
    return [f"The grid is incomplete for {_listed(methods)}, so the choice may change."] if methods else []


def _difference_table(data: str, comparison: Comparison, baseline: str) -> Table:
    seeds = comparison.entries[baseline].results.keys()
    rows = [
        [
            Value(method),
            _seeds(len(seeds & entry.results.keys()), entry.planned),
            *(difference_value(comparison, method, split) for split in comparison.splits),
        ]
        for method, entry in comparison.entries.items()
        if method != baseline
    ]
    return Table(
        f"Difference from {baseline} on {data}, in points of macro-F1: mean [paired 95% t interval].",
        ["method", "pairs", *map(split_title, comparison.splits)],
        rows,
    )


def _grid_table(data: str, choices: Mapping[str, Choice]) -> Table:
    rows = [
        [
            Value(method),
            Value(choice.setting),
            Value(f"{'lowest' if is_lower_better(choice.rule) else 'highest'} {choice.rule}")
            if choice.means
            else Value("order: no validation scores"),
            Value(_listed(map(str, choice.seeds))),
            Value(f"{choice.means[choice.setting]:.4f}") if choice.means else MISSING,
            Value(f"{len(choice.means)} of {len(choice.settings)}"),
            Value("complete" if choice.is_complete else "incomplete"),
        ]
        for method, choice in choices.items()
    ]
    return Table(
        f"Settings chosen on {data}, by the mean validation score over the seeds that those compared all have.",
        ["method", "setting", "chosen by", "on seeds", "mean", "settings compared", "grid"],
        rows,
        left=4,
    )


def _sweep_section(study: Study, sweep: Sweep, plates: list[Plate]) -> Section:
    columns = [
        _scores_column(
            {
                name: (entry, study.f1(*points[step], sweep.split))
                for name, points in sweep.series.items()
                if step in points and (entry := study.entry(*points[step]))
            }
        )
        for step in sweep.steps
    ]
    table = Table(
        f"Macro-F1 (%) on {split_title(sweep.split)} against {sweep.name}: mean {PLUS_MINUS} standard "
        "deviation over seeds.",
        ["data" if sweep.varies_method else "method", *sweep.steps],
        [[Value(name), *(column.get(name, NOT_APPLICABLE) for column in columns)] for name in sweep.series],
    )
    notes = [] if plates else [f"No finished cell of this sweep has the split {sweep.split}."]
    return Section(f"Sweep: {sweep.name}", notes, [table], plates)


def _unfinished_section(cells: Sequence[Cell]) -> Section:
    files = {"failed": "error.txt", "damaged": "results.json"}
    broken = [cell for cell in cells if cell.state in files]
    rows = [
        [
            *map(Value, (cell.data, f"{cell.method} {cell.setting}".rstrip(), str(cell.seed), cell.state)),
            Value(f"cells/{cell.id}/{files[cell.state]}"),
        ]
        for cell in broken[:_MOST_LISTED]
    ]
    notes = ["Running the same benchmark command again runs the cells that failed or were not run."]
    if any(cell.state == "damaged" for cell in broken):
        notes.append("Remove a damaged results.json first.")
    if len(broken) > len(rows):
        notes.append(f"The table has the first {len(rows)} of {len(broken)}.")
    table = Table("Failed and damaged cells.", ["data", "method", "seed", "state", "see"], rows, left=5)
    return Section("Unfinished cells", [" ".join(notes)], [table] if rows else [])


def _scores_column(scores: Mapping[str, tuple[Entry, Mapping[int, float]]]) -> dict[str, Value]:
    column, rivals = {}, {}
    for name, (entry, f1) in scores.items():
        mean, sd = mean_and_sd(f1.values())
        if mean is None:
            column[name] = NOT_APPLICABLE if entry.results else MISSING
            continue
        spread = "" if sd is None else f"{PLUS_MINUS} {percent(sd)}"
        column[name] = _marked(Value(percent(mean), spread), len(f1) < entry.planned)
        if not is_ceiling(name):
            rivals[name] = float(percent(mean))  # as printed, so that equal figures look equal
    for name, mean in rivals.items():
        column[name] = column[name]._replace(is_bold=len(rivals) > 1 and mean == max(rivals.values()))
    return column


def _interval(interval: Interval, planned: int) -> Value:
    mean, low, high, pairs = interval
    bounds = "" if low is None or high is None else f"[{100 * low:+.1f}, {100 * high:+.1f}]"
    return _marked(Value(f"{100 * mean:+.1f}", bounds, interval.excludes_zero), pairs < planned)


def _marked(value: Value, is_partial: bool) -> Value:
    return value._replace(detail=value.detail + PARTIAL * is_partial)


def _seeds(finished: int, planned: int) -> Value:
    return Value(str(finished) if finished == planned else f"{finished} of {planned}")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(filter(None, names)))
