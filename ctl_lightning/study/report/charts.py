"""Which figures a study gets, and the numbers in them, in percent. `drawing` draws them."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ctl_lightning.core.results import agreement_of, split_title
from ctl_lightning.study.report.looks import Look, looks_of
from ctl_lightning.study.report.study import Comparison, Study, Sweep

PARTIAL = "\N{DAGGER}"
# With more lines than this, error bars hide them.
MOST_ERROR_BARS = 8
_LONGEST_SLUG = 60


class Series(NamedTuple):
    """One method's scores: at each split or step, one for each finished seed."""

    label: str
    look: Look
    scores: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Lines:
    """A line for each series. `steps` gives each step's place and tick label."""

    title: str
    series: list[Series]
    steps: dict[str, tuple[float, str]]
    x_label: str
    y_label: str = "Macro-F1 (%)"


@dataclass(frozen=True)
class Strips(Lines):
    """Each series stands at one step, with every seed shown; `reference` runs across."""

    reference: Series | None = None


@dataclass(frozen=True)
class Boxes:
    title: str
    series: list[Series]
    splits: list[str]


@dataclass(frozen=True)
class Scatter:
    title: str
    series: list[Series]
    in_distribution: str
    shifted: list[str]


Chart = Lines | Boxes | Scatter


class Plate(NamedTuple):
    """A chart with its file name, less the extension, and its caption."""

    stem: str
    caption: str
    chart: Chart


def shift_lines(title: str, series: list[Series], splits: Sequence[str]) -> Lines:
    """Along the cue's agreement where there is one, and otherwise from one test split to the next."""
    shares = {split: share for split in splits if (share := agreement_of(split)) is not None}
    if len(set(shares.values())) < 2:
        steps = {split: (float(place), split_title(split)) for place, split in enumerate(splits)}
        return Lines(title, series, steps, "Test split")
    steps = {
        split: (-share, f"{share:g}%" + ("\n(as trained)" if split.startswith("id_") else ""))
        for split, share in sorted(shares.items(), key=lambda item: -item[1])
    }
    return Lines(title, series, steps, "Test labels that the shortcut agrees with")


def data_plates(study: Study) -> dict[str, list[Plate]]:
    looks, slugs = looks_of(study.classes), _slugs(study.comparisons)
    return {
        data: _data_plates(data, slugs[data], comparison, looks) if comparison.splits else []
        for data, comparison in study.comparisons.items()
    }


def sweep_plates(study: Study) -> dict[str, list[Plate]]:
    looks, slugs = looks_of(study.classes), _slugs(sweep.name for sweep in study.sweeps)
    plates: dict[str, list[Plate]] = {}
    for sweep in study.sweeps:
        chart = (_method_sweep if sweep.varies_method else _data_sweep)(study, sweep, looks)
        shown = (
            "Each seed, and the mean with one standard deviation" if sweep.varies_method else _shown(chart)
        )
        caption = f"Macro-F1 on {split_title(sweep.split)} against {sweep.name}. {shown}."
        plates[sweep.name] = [_plate(f"sweep-{slugs[sweep.name]}", caption, chart)] if chart.series else []
    return plates


def _data_plates(data: str, slug: str, comparison: Comparison, looks: Mapping[str, Look]) -> list[Plate]:
    series = [
        Series(
            method + PARTIAL * entry.is_partial,
            looks[method],
            {split: _percents(f1) for split in comparison.tests if (f1 := entry.f1(split))},
        )
        for method, entry in comparison.entries.items()
    ]
    boxes = _plate(
        f"box-{slug}",
        "Macro-F1 over seeds. A marker is a seed; from three seeds on, a box spans the quartiles, with a line "
        "at the median and whiskers to the extremes. Each panel has its own scale.",
        Boxes(data, series, comparison.tests),
    )
    if not comparison.shifted:
        return [boxes]
    lines = shift_lines(data, series, comparison.tests)
    return [
        _plate(f"shift-{slug}", f"Macro-F1 as the test data shifts. {_shown(lines)}.", lines),
        _plate(
            f"id-ood-{slug}",
            f"In distribution ({split_title(comparison.in_distribution)}) against out of distribution. "
            f"{_shown(lines)}. On the dotted line, where it is in range, the two scores are equal.",
            Scatter(data, series, comparison.in_distribution, comparison.shifted),
        ),
        boxes,
    ]


def _data_sweep(study: Study, sweep: Sweep, looks: Mapping[str, Look]) -> Lines:
    series = [
        _series(study, method, points, sweep.split, looks[method]) for method, points in sweep.series.items()
    ]
    return Lines("", [s for s in series if s.scores], _places(sweep.steps), sweep.name, _y_label(sweep))


def _method_sweep(study: Study, sweep: Sweep, looks: Mapping[str, Look]) -> Lines:
    ((data, points),) = sweep.series.items()
    series = [
        _series(study, method, {step: (data, method)}, sweep.split, looks[method])
        for step, (_, method) in points.items()
        if study.f1(data, method, sweep.split)
    ]
    baseline, reference = study.baseline, None
    if baseline and (data, baseline) not in points.values() and study.f1(data, baseline, sweep.split):
        reference = _series(study, baseline, {"": (data, baseline)}, sweep.split, looks[baseline])
    return Strips(data, series, _places(sweep.steps), sweep.name, _y_label(sweep), reference)


def _series(
    study: Study, method: str, points: Mapping[str, tuple[str, str]], split: str, look: Look
) -> Series:
    entries = [study.entry(*point) for point in points.values()]
    is_partial = any(entry and len(entry.results) < entry.planned for entry in entries)
    scores = {step: _percents(f1) for step, point in points.items() if (f1 := study.f1(*point, split))}
    return Series(method + PARTIAL * is_partial, look, scores)


def _places(steps: Sequence[str]) -> dict[str, tuple[float, str]]:
    """Numbers stand to scale, a logarithmic one if they span a factor of ten; names stand evenly."""
    places = [float(place) for place in range(len(steps))]
    if all(re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d\d?)?", step) for step in steps):
        places = [float(step) for step in steps]
        if places and 0 < 10 * min(places) <= max(places):
            places = [math.log(place) for place in places]
    return {step: (place, step) for place, step in sorted(zip(places, steps, strict=True))}


def _y_label(sweep: Sweep) -> str:
    return f"Macro-F1 (%), {split_title(sweep.split)}"


def _shown(chart: Lines) -> str:
    has_bars = sum(bool(series.scores) for series in chart.series) <= MOST_ERROR_BARS
    return "Means over seeds" + ", with bars of one standard deviation" * has_bars


def _plate(stem: str, caption: str, chart: Chart) -> Plate:
    if any(series.label.endswith(PARTIAL) for series in chart.series):
        caption += f" {PARTIAL} Fewer seeds than planned."
    if missing := [series.label for series in chart.series if not series.scores]:
        caption += f" Missing: {', '.join(missing)}."
    return Plate(stem, caption, chart)


def _percents(f1: Mapping[int, float]) -> list[float]:
    return [100 * score for score in f1.values()]


def _slugs(names: Iterable[str]) -> dict[str, str]:
    """File names that any system and LaTeX take. A digest keeps apart the names that would meet."""
    slugs = {name: re.sub("[^a-z0-9]+", "-", name.lower())[:_LONGEST_SLUG].strip("-") for name in names}
    uses = Counter(slugs.values())
    return {
        name: slug
        if slug and uses[slug] == 1 and name.isascii()
        else f"{slug}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:6]}".lstrip("-")
        for name, slug in slugs.items()
    }
