"""What the report says, in plain text. Each format escapes it and sets it in its own way."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ctl_lightning.core.results import split_title
from ctl_lightning.study.report.charts import Plate, data_plates, slug_of, sweep_plate
from ctl_lightning.study.report.study import Study, counterpart
from ctl_lightning.study.report.tables import PARTIAL, PLUS_MINUS, data_tables, score_table

_SPREAD = f"mean {PLUS_MINUS} standard deviation over seeds"


class Section(NamedTuple):
    """A part of the report. Its tables are keyed by their captions."""

    title: str
    notes: list[str]
    tables: dict[str, pd.DataFrame]
    plates: list[Plate]


class Document(NamedTuple):
    """The whole report. The first sections are those of the data sets."""

    title: str
    status: str
    is_complete: bool
    facts: dict[str, str]
    sections: list[Section]


def compose(study: Study) -> Document:
    """A section for each data set, one for each sweep, and one for the cells that have not finished."""
    sections = [_data_section(study, data) for data in study.splits]
    sections += [_sweep_section(study, name) for name in study.sweeps]
    states = study.cells.drop_duplicates("id").state
    others = states[states != "finished"].value_counts().sort_index()
    status = f"{len(states) - others.sum()} of {len(states)} cells have finished"
    if len(others):
        status += ": " + _listed(f"{count} {state}" for state, count in others.items())
        sections.append(_unfinished_section(study.cells))
    return Document(f"Benchmark: {study.name}", f"{status}.", others.empty, _facts(study), sections)


def _facts(study: Study) -> dict[str, str]:
    return {
        "Backbone": _listed(study.cells.backbone.dropna()) or "not known",
        "Seeds": _listed(map(str, study.cells.seed)),
        "Hardware": "; ".join(study.cells.hardware.dropna().unique()) or "not known",
        "Scores": f"Macro-F1 in percent: the mean over seeds {PLUS_MINUS} their sample standard deviation. "
        "Bold is the highest mean in a column, a ceiling aside; it is no test of significance. "
        f"{PARTIAL} marks a score from fewer seeds than planned.",
        "Differences": f"Points of macro-F1 above {study.baseline}, paired by seed, with a 95% t interval; bold "
        "where it excludes zero. An interval needs two seeds. It covers the variation between seeds on these test "
        "sets, and is not corrected for the number of comparisons.",
    }


def _data_section(study: Study, data: str) -> Section:
    splits, rows = study.splits[data], study.summary[study.summary.data == data]
    rows = rows.assign(series=rows.method, step=rows.split)
    captions = (
        f"Macro-F1 (%) on {data}: {_SPREAD}.",
        f"Difference from {study.baseline} on {data}, in points of macro-F1: mean [paired 95% t interval].",
    )
    tables = dict(zip(captions, data_tables(rows, splits, study.baseline), strict=False))
    notes = [f"Chosen for {method}: {choice}" for method, choice in study.choices[data].items()]
    if study.baseline not in set(rows.method):
        notes.append(f"The suite does not run {study.baseline} on this data, so there are no differences.")
    if "val" in splits:
        notes.append("The split val also chose the checkpoints, so its scores are optimistic.")
    return Section(
        data, notes, tables, data_plates(data, slug_of(data, study.splits), rows, splits, study.looks)
    )


def _sweep_section(study: Study, name: str) -> Section:
    sweep = study.sweeps[name]
    split = sweep["split"]
    # A data set with no finished cell has its rows under the empty name.
    names = {data: counterpart(split, own) if own else "" for data, own in study.splits.items()}
    rows = study.summary[study.summary.split == study.summary.data.map(names)]
    if "methods" in sweep:
        steps, scope, methods = (
            list(sweep["methods"]),
            f", on {sweep['data']}",
            list(sweep["methods"].values()),
        )
        line = " to ".join(dict.fromkeys([methods[0], methods[-1]]))
        points = pd.DataFrame({"step": steps, "data": sweep["data"], "method": methods, "series": line})
        if study.baseline not in methods:  # it runs across, for reference
            points = pd.concat([points, points.assign(method=study.baseline, series=study.baseline)])
        rows = points.merge(rows)
    else:
        steps, scope = list(sweep["data"]), ""
        rows = rows.assign(series=rows.method).merge(
            pd.DataFrame({"step": steps, "data": sweep["data"].values()})
        )
        # A method that ran at one step only is not part of the sweep.
        rows = rows[rows.groupby("method").step.transform("size") >= min(2, len(steps))]
    if not rows.seeds.any():
        return Section(f"Sweep: {name}", [f"No finished cell of this sweep has the split {split}."], {}, [])
    caption = f"Macro-F1 (%) on {split_title(split)} against {name}{scope}: {_SPREAD}."
    plate = sweep_plate(name, slug_of(name, study.sweeps), rows, steps, split, study.looks)
    return Section(f"Sweep: {name}", [], {caption: score_table(rows, steps)}, [plate])


def _unfinished_section(cells: pd.DataFrame) -> Section:
    notes = ["Running the same benchmark command again runs the cells that failed or were not run."]
    advice = {
        "failed": "has failed. See cells/{}/error.txt.",
        "damaged": "is damaged. Remove cells/{} first.",
    }
    for cell in cells[cells.state.isin(list(advice))].itertuples():
        method = f"{cell.method} {cell.setting}".rstrip()
        notes.append(f"Seed {cell.seed} of {method} on {cell.data} {advice[cell.state].format(cell.id)}")
    return Section("Unfinished cells", notes, {}, [])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))
