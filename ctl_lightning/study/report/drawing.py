"""From a chart to a matplotlib figure. Lengths are in inches, at the size that a paper prints."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ctl_lightning.core.console import printable
from ctl_lightning.core.results import split_title
from ctl_lightning.study.report import canvas
from ctl_lightning.study.report.canvas import SOFT, add_axes, label, widest
from ctl_lightning.study.report.charts import MOST_ERROR_BARS, Boxes, Chart, Lines, Scatter, Series, Strips
from ctl_lightning.study.report.intervals import mean_and_sd
from ctl_lightning.study.report.looks import Look

_LEFT, _BOTTOM, _TOP = 0.55, 0.45, 0.3
_ROW = 0.15
_KEY = 0.42
_BOX_PANELS, _SCATTER_PANELS = 6, 2
_BOX_SEEDS = 3
# Markers of one size do not look it.
_MARKER_SCALE = {"*": 1.5, "D": 0.85, "s": 0.9, "P": 1.15, "X": 1.15, "p": 1.15, "h": 1.1}


def draw(chart: Chart, extensions: Iterable[str], creator: str = "ctl-lightning") -> dict[str, bytes]:
    with canvas.styled():
        if isinstance(chart, Boxes):
            figure = _boxes(chart)
        elif isinstance(chart, Scatter):
            figure = _scatter(chart)
        else:
            figure = _strips(chart) if isinstance(chart, Strips) else _lines(chart)
        return {extension: canvas.as_bytes(figure, creator, extension) for extension in extensions}


def _lines(chart: Lines) -> Figure:
    series = [s for s in chart.series if any(step in s.scores for step in chart.steps)]
    figure, axes, span = _step_axes(chart, series, margin=0.05)
    has_bars = len(series) <= MOST_ERROR_BARS
    ends, reach = [], []
    for one in series:
        points = [(x, one.scores.get(step, ())) for step, (x, _) in chart.steps.items()]
        means = [fmean(scores) if scores else math.nan for _, scores in points]  # a gap stays a gap
        axes.plot([x for x, _ in points], means, **_line(one.look))
        bars = [[(x, y) for y in _bar(scores)] for x, scores in points if len(scores) > 1 and has_bars]
        # Caps show where a bar ends under another. Moving bars apart would open false gaps between lines.
        caps = [[(x - 0.01 * span, y), (x + 0.01 * span, y)] for bar in bars for x, y in bar]
        _segments(axes, bars + caps, one.look.colour)
        drawn = [(x, y) for (x, _), y in zip(points, means, strict=True) if not math.isnan(y)]
        reach += [y for line in (drawn, *bars) for _, y in line]
        ends.append(drawn[-1])
    axes.set_ylim(_limits(reach, least=4))
    _name_the_ends(figure, axes, series, ends)
    return figure


def _strips(chart: Strips) -> Figure:
    named = [*chart.series, *filter(None, [chart.reference])]
    figure, axes, span = _step_axes(chart, named, margin=0.15)
    means, reach = [], []
    for one in chart.series:
        ((step, scores),) = one.scores.items()
        x = chart.steps[step][0]
        axes.plot([x + 0.04 * span] * len(scores), scores, **_marker(one.look, 2.8), ls="", alpha=0.7)
        axes.plot(x, fmean(scores), **_marker(one.look, 5.5), zorder=3)
        _segments(axes, [[(x, y) for y in _bar(scores)]], one.look.colour)
        means.append((x, fmean(scores)))
        reach += [*scores, *_bar(scores)]
    _segments(axes, [sorted(means)], SOFT, linewidths=0.6)
    if chart.reference:
        reach.append(fmean(chart.reference.scores[""]))
        axes.axhline(reach[-1], **{**_line(chart.reference.look), "marker": "", "zorder": 1})
    axes.set_ylim(_limits(reach, least=4))
    _legend(figure, axes, named, with_lines=[one is chart.reference for one in named])
    return figure


def _boxes(chart: Boxes) -> Figure:
    """A panel for each split and a row for each method, so that names read across however many there are."""
    names, titles = [label(s.label) for s in chart.series], [label(split_title(s)) for s in chart.splits]
    left, gap = widest(names) + 0.18, 0.16
    least = max(0.8, widest(titles))
    rows, columns = _grid(len(titles), min(_BOX_PANELS, max(1, int(6.2 / (least + gap)))))
    width = max(least, min(2.6, (6.9 - left) / columns - gap))
    height = len(names) * (0.19 if len(names) > MOST_ERROR_BARS else 0.27) + 0.05
    pitch = height + 0.45
    figure = canvas.new_figure(left + columns * (width + gap), rows * pitch + 0.45, chart.title)
    for index, (split, title) in enumerate(zip(chart.splits, titles, strict=True)):
        row, column = divmod(index, columns)
        axes = add_axes(figure, left + column * (width + gap), 0.42 + (rows - 1 - row) * pitch, width, height)
        _box_panel(axes, chart.series, split)
        axes.set_title(title)
        axes.xaxis.set_major_locator(MaxNLocator(max(4, int(2.4 * width)), steps=[1, 2, 5, 10], integer=True))
        shown = names if column == 0 else []
        axes.set_yticks(range(len(shown)), shown)
        axes.tick_params(axis="y", length=0)
    middle = left + (columns * (width + gap) - gap) / 2
    figure.text(middle, 0.07, "Macro-F1 (%)", ha="center", transform=figure.dpi_scale_trans)
    return figure


def _box_panel(axes: Axes, series: Sequence[Series], split: str) -> None:
    low, high = _limits([score for one in series for score in one.scores.get(split, ())], least=2.5, pad=0.1)
    stripes = [_rectangle(low, high, row, 0.5) for row in range(0, len(series), 2)]
    boxes, colours, lines = [], [], []
    for row, one in enumerate(series):
        scores = one.scores.get(split, ())
        if not one.scores:
            axes.text((low + high) / 2, row, "missing", color=SOFT, size=7, ha="center", va="center")
        if len(scores) >= _BOX_SEEDS:
            least, first, median, third, most = np.percentile(scores, [0, 25, 50, 75, 100])
            boxes.append(_rectangle(first, third, row, 0.34))
            colours.append(one.look.colour)
            lines += [
                [(least, row), (first, row)],
                [(third, row), (most, row)],
                [(median, row - 0.34), (median, row + 0.34)],
            ]
        axes.add_line(Line2D(scores, [row] * len(scores), **_marker(one.look, 2.8), ls="", zorder=3))
    fills = [to_rgba(colour, 0.25) for colour in colours]
    axes.add_collection(PolyCollection(stripes, facecolors="#f4f5f6", linewidths=0, zorder=0), autolim=False)
    axes.add_collection(PolyCollection(boxes, facecolors=fills, edgecolors=colours, lw=0.7), autolim=False)
    _segments(axes, lines, [colour for colour in colours for _ in range(3)])
    axes.set(xlim=(low, high), ylim=(len(series) - 0.5, -0.5))
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _scatter(chart: Scatter) -> Figure:
    home = chart.in_distribution
    series = [s for s in chart.series if home in s.scores]
    series.sort(key=lambda one: -fmean(one.scores.get(chart.shifted[0], [0])))
    has_bars = sum(bool(one.scores) for one in chart.series) <= MOST_ERROR_BARS
    rows, columns = _grid(len(chart.shifted), _SCATTER_PANELS)
    side = 2.2 if columns > 1 else min(3.2, max(2.4, _ROW * len(series)))
    across, up = _LEFT + side + 0.1, _BOTTOM + side + 0.1
    height = max(rows * up - 0.1, _ROW * len(series) + 0.1) + _TOP
    figure = canvas.new_figure(columns * across + _legend_width(series), height, chart.title)
    panels = []
    for index, split in enumerate(chart.shifted):
        row, column = divmod(index, columns)
        axes = add_axes(figure, _LEFT + column * across, height - _TOP - side - row * up, side, side)
        xs: list[float] = []
        ys: list[float] = []
        for one in (one for one in series if split in one.scores):
            x, y = fmean(one.scores[home]), fmean(one.scores[split])
            wide, tall = (_bar(one.scores[home]), _bar(one.scores[split])) if has_bars else ((x, x), (y, y))
            if has_bars:
                _segments(axes, [[(end, y) for end in wide], [(x, end) for end in tall]], one.look.colour)
            axes.plot(x, y, **_marker(one.look, 5.5), zorder=_line(one.look)["zorder"])
            xs += wide
            ys += tall
        # Each axis has its own range: equal ones would squeeze all methods into a strip.
        axes.set(xlim=_limits(xs, least=4, pad=0.1), ylim=_limits(ys, least=4, pad=0.1))
        _segments(axes, [[(0, 0), (100, 100)]], SOFT, linestyles=":")
        axes.set_xlabel(f"Macro-F1 (%), {label(split_title(home))}")
        axes.set_ylabel(f"Macro-F1 (%), {label(split_title(split))}")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
        axes.grid()
        panels.append(axes)
    _legend(figure, panels[columns - 1], series, with_lines=[False] * len(series))
    return figure


def _step_axes(chart: Lines, named: Sequence[Series], margin: float) -> tuple[Figure, Axes, float]:
    """Axes with a tick at each step and room for names on the right, and the distance that the steps span."""
    places = [place for place, _ in chart.steps.values()]
    ticks = ["\n".join(map(label, tick.split("\n"))) for _, tick in chart.steps.values()]
    width = 3.4 if len(places) > 2 else 2.4
    is_slanted = len(ticks) > 2 and (widest(ticks) + 0.05) * (len(ticks) - 1) > 1.15 * width
    if is_slanted:
        left, below = max(_LEFT, 0.87 * widest(ticks[:1])), 0.5 * widest(ticks)
    else:
        left, below = max(_LEFT, widest(ticks[:1]) / 2), 0.13 * any("\n" in tick for tick in ticks)
    height = max(2.2, _ROW * 1.1 * len(named))
    right = max(_legend_width(named) + 0.2, widest(ticks[-1:]) / 2)
    top = _TOP if chart.title else 0.12
    figure = canvas.new_figure(left + width + right, _BOTTOM + below + height + top, chart.title)
    axes = add_axes(figure, left, _BOTTOM + below, width, height)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    axes.set_xticks(places, ticks, **slant)
    span = max(places) - min(places) or 1
    axes.set_xlim(min(places) - margin * span, max(places) + margin * span)
    axes.set(xlabel=printable(chart.x_label), ylabel=printable(chart.y_label))
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    axes.grid(axis="y")
    return figure, axes, span


def _name_the_ends(
    figure: Figure, axes: Axes, series: Sequence[Series], ends: Sequence[tuple[float, float]]
) -> None:
    """A key beside the end of each line. Nobody can match twenty lines to a legend by colour."""
    to_inches = axes.transData + figure.dpi_scale_trans.inverted()
    box = axes.bbox.transformed(figure.dpi_scale_trans.inverted())
    order = sorted(range(len(series)), key=lambda index: (ends[index][1], -index))
    points = [to_inches.transform(ends[index]) for index in order]
    heights = _spread([y for _, y in points], box.y0, box.y1)
    for index, (x, y), height in zip(order, points, heights, strict=True):
        if (
            box.x1 - x < 0.15 * box.width
        ):  # a line that stops early gets no leader, which would look like data
            xs, ys = [x + 0.05, box.x1, box.x1 + 0.22], [y, y, height]
            colour = series[index].look.colour
            figure.add_artist(
                Line2D(xs, ys, color=colour, lw=0.4, alpha=0.6, transform=figure.dpi_scale_trans)
            )
        _key(figure, series[index], box.x1 + 0.26, height, with_line=True)


def _spread(wanted: Sequence[float], low: float, high: float) -> list[float]:
    """The heights nearest to `wanted`, which rise, that are a row apart and within the bounds."""
    runs: list[list[float]] = []
    for index, height in enumerate(wanted):
        runs.append([height - index * _ROW])
        while len(runs) > 1 and fmean(runs[-2]) > fmean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    bases = [min(max(fmean(run), low), high - (len(wanted) - 1) * _ROW) for run in runs for _ in run]
    return [base + index * _ROW for index, base in enumerate(bases)]


def _legend(figure: Figure, beside: Axes, series: Sequence[Series], with_lines: Sequence[bool]) -> None:
    box = beside.bbox.transformed(figure.dpi_scale_trans.inverted())
    for row, (one, with_line) in enumerate(zip(series, with_lines, strict=True)):
        _key(figure, one, box.x1 + 0.08, box.y1 - (row + 0.5) * _ROW, with_line)


def _key(figure: Figure, series: Series, x: float, y: float, with_line: bool) -> None:
    inches = figure.dpi_scale_trans
    style = _line(series.look) if with_line else {**_marker(series.look, 5.5), "ls": ""}
    figure.add_artist(Line2D([x, x + 0.15, x + 0.3], [y] * 3, markevery=[1], transform=inches, **style))
    figure.text(x + 0.35, y, label(series.label), va="center_baseline", transform=inches)


def _legend_width(series: Sequence[Series]) -> float:
    return _KEY + widest(label(one.label) for one in series) + 0.12


def _marker(look: Look, size: float) -> dict[str, Any]:
    return {
        "color": look.colour,
        "marker": look.marker,
        "markersize": size * _MARKER_SCALE.get(look.marker, 1),
        "markerfacecolor": "white" if look.is_hollow else look.colour,
        "markeredgewidth": 0.8 if look.is_hollow else 0.3,
    }


def _line(look: Look) -> dict[str, Any]:
    """Solid lines are the main methods', and lie on top."""
    if look.dashes:
        return {**_marker(look, 4.2), "linestyle": (0, look.dashes), "linewidth": 1.1, "zorder": 3}
    return {**_marker(look, 4.6), "linewidth": 1.6, "zorder": 4}


def _segments(axes: Axes, lines: Sequence[Any], colours: str | list[str], **style: Any) -> None:
    if lines:
        axes.add_collection(
            LineCollection(lines, colors=colours, **{"linewidths": 0.8, **style}), autolim=False
        )


def _bar(scores: Sequence[float]) -> tuple[float, float]:
    mean, sd = fmean(scores), mean_and_sd(scores)[1] or 0
    return mean - sd, mean + sd


def _rectangle(left: float, right: float, row: int, half: float) -> list[tuple[float, float]]:
    return [(left, row - half), (right, row - half), (right, row + half), (left, row + half)]


def _limits(values: Sequence[float], least: float, pad: float = 0.06) -> tuple[float, float]:
    """Around the values, and at least `least` points wide, so that noise does not look like a gap."""
    low, high = min(values, default=0), max(values, default=100)
    half = max(high - low, least) / 2
    middle = min(max((low + high) / 2, min(half, low + half)), max(100 - half, high - half))
    return middle - half * (1 + 2 * pad), middle + half * (1 + 2 * pad)


def _grid(panels: int, most_columns: int) -> tuple[int, int]:
    rows = math.ceil(panels / most_columns)
    return rows, math.ceil(panels / rows)
