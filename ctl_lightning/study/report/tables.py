"""The report's tables. Each is a pivot of rows of the summary, by their `series` and `step`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ctl_lightning.core.results import percent, split_title
from ctl_lightning.study.report.looks import is_ceiling

PARTIAL, PLUS_MINUS = "\N{DAGGER}", "\N{PLUS-MINUS SIGN}"


@dataclass(frozen=True)
class Value:
    """A table's cell: a figure or a name, and after it the spread or interval."""

    text: str
    detail: str = ""
    is_bold: bool = False


MISSING, NOT_APPLICABLE = Value("missing"), Value("n/a")


def score_table(rows: pd.DataFrame, steps: list[str]) -> pd.DataFrame:
    """Means and standard deviations, with the highest mean of each column in bold."""
    # As printed, so that equal figures look equal.
    shown = rows.f1_mean.astype(float).map(percent).astype(float).mask(rows.series.map(is_ceiling))
    rivals = shown.groupby(rows.step)
    rows = rows.assign(is_best=(shown == rivals.transform("max")) & (rivals.transform("count") > 1))
    return _pivot(rows, steps, _score)


def data_tables(rows: pd.DataFrame, splits: list[str], baseline: str | None) -> list[pd.DataFrame]:
    """One data set's scores and, if it has the baseline and another method, the differences."""
    tables = [_counted(score_table(rows, splits or [""]), rows, "seeds", "seeds")]
    is_baseline = rows.method == baseline
    if splits and is_baseline.any() and not is_baseline.all():
        others = rows[~is_baseline]
        table = _pivot(others, splits, _difference)
        table[[split for split in splits if split not in set(rows.split[is_baseline])]] = NOT_APPLICABLE
        tables.append(_counted(table, others, "paired_seeds", "pairs"))
    return [table.rename(columns=split_title) for table in tables]


def as_strings(
    table: pd.DataFrame, escape: Callable[[str], str], bold: str = "{}", small: str = "{}"
) -> pd.DataFrame:
    """The table in a format's markup, with the names as its first column. `bold` and `small` are templates."""

    def marked(value: Value) -> str:
        text = escape(value.text)
        if value.is_bold:
            text = bold.format(text)
        if value.detail:
            text += " " + small.format(escape(value.detail))
        return text

    strings = table.map(marked).rename(index=escape, columns=escape)
    return strings.rename_axis(index="method", columns=None).reset_index(allow_duplicates=True)


def _pivot(rows: pd.DataFrame, steps: list[str], value_of: Callable[[Any], Value]) -> pd.DataFrame:
    values = rows.assign(value=[value_of(row) for row in rows.itertuples()])
    table = values.pivot(index="series", columns="step", values="value")
    return table.reindex(index=rows.series.unique(), columns=steps).astype(object).fillna(NOT_APPLICABLE)


def _counted(table: pd.DataFrame, rows: pd.DataFrame, count: str, title: str) -> pd.DataFrame:
    """With a first column that says how many seeds each row has."""
    counts = rows.groupby("series", sort=False)[[count, "planned_seeds"]].max().fillna(0)
    values = [Value(f"{n}" if n == planned else f"{n} of {planned}") for n, planned in counts.to_numpy(int)]
    table.insert(0, title, values, allow_duplicates=True)
    return table


def _score(row: Any) -> Value:
    if not row.seeds:
        return MISSING
    spread = f"{PLUS_MINUS} {percent(row.f1_sd)}" if row.seeds > 1 else ""
    return Value(percent(row.f1_mean), spread + PARTIAL * (row.seeds < row.planned_seeds), row.is_best)


def _difference(row: Any) -> Value:
    if pd.isna(row.diff):
        return MISSING
    mean, mark = f"{100 * row.diff:+.1f}", PARTIAL * int(row.paired_seeds < row.planned_seeds)
    if row.paired_seeds < 2:
        return Value(mean, mark)
    bounds = f"[{100 * row.diff_low:+.1f}, {100 * row.diff_high:+.1f}]"
    return Value(mean, bounds + mark, is_bold=row.diff_low > 0 or row.diff_high < 0)
