"""Which figures a study gets, and the numbers in them, in percent. `drawing` draws them."""

import hashlib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from ctl_lightning.core.results import agreement_of, split_title
from ctl_lightning.study.report import drawing
from ctl_lightning.study.report.drawing import Series
from ctl_lightning.study.report.looks import Look
from ctl_lightning.study.report.tables import PARTIAL

_LONGEST_SLUG = 60


class Plate(NamedTuple):
    """A figure's file name, less the extension; its caption; and the call that would draw it."""

    stem: str
    caption: str
    chart: partial


def shift_lines(title: str, series: list[Series], splits: Sequence[str]) -> partial:
    """Along the cue's agreement where there is one, and otherwise from one test split to the next."""
    shares = _shares(splits)
    if len(set(shares.values())) < 2:
        steps = {split: (float(place), split_title(split)) for place, split in enumerate(splits)}
        return partial(drawing.lines, title, series, steps, "Test split")
    steps = {
        split: (-share, f"{share:g}%" + ("\n(as trained)" if split.startswith("id_") else ""))
        for split, share in sorted(shares.items(), key=lambda item: -item[1])
    }
    return partial(drawing.lines, title, series, steps, "Test labels that the shortcut agrees with")


def home_and_shifted(splits: Sequence[str]) -> tuple[str, list[str]]:
    """A simulator's split in distribution, and the one furthest from it; or the first test file, and the others."""
    tests = _tests(splits)
    shares = _shares(tests)
    home = next((split for split in shares if split.startswith("id_")), tests[0])
    trained = shares.pop(home, None)
    if trained is None or not shares:
        return home, [split for split in tests if split != home]
    return home, [max(shares, key=lambda split: (abs(shares[split] - trained), -shares[split]))]


def data_plates(
    data: str, slug: str, rows: pd.DataFrame, splits: list[str], looks: Mapping[str, Look]
) -> list[Plate]:
    """The figures of one data set, from its rows of the summary."""
    if not splits:
        return []
    tests, (home, shifted) = _tests(splits), home_and_shifted(splits)
    series = _series(rows[rows.split.isin(tests)], looks)
    boxes = Plate(
        f"box-{slug}",
        "Macro-F1 over seeds. A marker is a seed; from three seeds on, a box spans the quartiles, with a line "
        "at the median and whiskers to the extremes. Each panel has its own scale.",
        partial(drawing.boxes, data, series, tests),
    )
    if not shifted:
        return [boxes]
    scatter = Plate(
        f"id-ood-{slug}",
        f"In distribution ({split_title(home)}) against out of distribution. On the dotted line, where it is in "
        f"range, the two scores are equal. {_shown(series)}",
        partial(drawing.scatter, data, series, home, shifted),
    )
    caption = f"Macro-F1 as the test data shifts. {_shown(series)}"
    return [Plate(f"shift-{slug}", caption, shift_lines(data, series, tests)), scatter, boxes]


def sweep_plate(
    name: str, slug: str, rows: pd.DataFrame, steps: list[str], split: str, looks: Mapping[str, Look]
) -> Plate:
    """Numbers stand to scale, a logarithmic one if they span a factor of ten; names stand evenly."""
    places = [float(place) for place in range(len(steps))]
    if all(re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d\d?)?", step) for step in steps):
        places = [float(step) for step in steps]
        if 0 < 10 * min(places) <= max(places):
            places = [math.log(place) for place in places]
    ticks = {step: (place, step) for place, step in sorted(zip(places, steps, strict=True))}
    series = _series(rows, looks)
    title = rows.data.iloc[0] if rows.data.nunique() == 1 else ""
    chart = partial(drawing.lines, title, series, ticks, name, f"Macro-F1 (%), {split_title(split)}")
    return Plate(f"sweep-{slug}", f"Macro-F1 against {name}. {_shown(series)}", chart)


def slug_of(name: str, names: Collection[str]) -> str:
    """A file name that any system and LaTeX take. A digest keeps it apart from others among `names`."""
    slugs = {each: re.sub("[^a-z0-9]+", "-", each.lower())[:_LONGEST_SLUG].strip("-") for each in names}
    if slugs[name] and name.isascii() and list(slugs.values()).count(slugs[name]) == 1:
        return slugs[name]
    return f"{slugs[name]}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:6]}".lstrip("-")


def _tests(splits: Sequence[str]) -> list[str]:
    """Scores on the training data are for the tables alone."""
    return [split for split in splits if split != "train"] or list(splits)


def _shares(splits: Sequence[str]) -> dict[str, float]:
    shares = {split: agreement_of(split) for split in splits}
    return {split: share for split, share in shares.items() if share is not None}


def _series(rows: pd.DataFrame, looks: Mapping[str, Look]) -> list[Series]:
    series = []
    for name, own in rows.groupby("series", sort=False):
        scores = {row.step: [100 * f1 for f1 in row.f1] for row in own.itertuples() if row.seeds}
        is_partial = 0 < own.seeds.sum() < own.planned_seeds.sum()
        series.append(Series(name + PARTIAL * int(is_partial), looks[own.method.iloc[-1]], scores))
    return series


def _shown(series: list[Series]) -> str:
    caption = "Means over seeds" + ", with bars of one standard deviation" * drawing.has_bars(series) + "."
    missing = [one.label for one in series if not one.scores]
    if missing:
        caption += f" Missing: {', '.join(missing)}."
    return caption
