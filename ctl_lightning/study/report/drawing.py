"""From a chart to a matplotlib figure. Lengths are in inches, at the size that a paper prints."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ctl_lightning.core.results import split_title
from ctl_lightning.study.report import canvas
from ctl_lightning.study.report.canvas import SOFT, label
from ctl_lightning.study.report.charts import MOST_ERROR_BARS, Boxes, Chart, Lines, Scatter, Series, Strips
from ctl_lightning.study.report.intervals import mean_and_sd
from ctl_lightning.study.report.looks import Look

_ROW, _CHARACTER = 0.17, 0.065
_BOX_PANELS, _SCATTER_PANELS = 6, 2
_BOX_SEEDS = 3
# Markers of one size do not look it.
_MARKER_SCALE = {"*": 1.5, "D": 0.85, "s": 0.9, "P": 1.15, "X": 1.15, "p": 1.15, "h": 1.1}


def draw(chart: Chart, extensions: Iterable[str], creator: str = "ctl-lightning") -> dict[str, bytes]:
    painters: dict[type, Any] = {Lines: _lines, Strips: _strips, Boxes: _boxes, Scatter: _scatter}
    with canvas.styled():
        figure = painters[type(chart)](chart)
        return {extension: canvas.as_bytes(figure, creator, extension) for extension in extensions}


def _lines(chart: Lines) -> Figure:
    series = [s for s in chart.series if any(step in s.scores for step in chart.steps)]
    figure, axes = _step_axes(chart, series)
    places, ends = [place for place, _ in chart.steps.values()], {}
    for one in series:
        means, sds = zip(*(_mean_and_sd(one.scores.get(step, ())) for step in chart.steps), strict=True)
        bars = sds if len(series) <= MOST_ERROR_BARS and any(sds) else None
        axes.errorbar(places, means, bars, elinewidth=0.8, capsize=2, **_line(one.look))
        ends[one.label] = [mean for mean in means if not math.isnan(mean)][-1]
    _widen(axes, "y")
    # In the order in which the lines end, since nobody can match twenty of them by colour.
    _legend(axes, [(one, _line(one.look)) for one in sorted(series, key=lambda one: -ends[one.label])])
    return figure


def _strips(chart: Strips) -> Figure:
    figure, axes = _step_axes(chart, [*chart.series, *filter(None, [chart.reference])])
    means, keys = [], [(one, _marker(one.look, 5.5)) for one in chart.series]
    for one, marker in keys:
        ((step, scores),) = one.scores.items()
        x, (mean, sd) = chart.steps[step][0], _mean_and_sd(scores)
        axes.plot([x] * len(scores), scores, **_marker(one.look, 2.8), alpha=0.6)
        axes.errorbar(x, mean, sd, elinewidth=0.8, capsize=2, **marker)
        means.append((x, mean))
    axes.plot(*zip(*sorted(means), strict=True), color=SOFT, linewidth=0.6, zorder=1)
    if chart.reference:
        keys.append((chart.reference, _line(chart.reference.look) | {"marker": ""}))
        axes.axhline(fmean(chart.reference.scores[""]), **keys[-1][1])
    _widen(axes, "y")
    _legend(axes, keys)
    return figure


def _boxes(chart: Boxes) -> Figure:
    """A panel for each split and a row for each method, so that names read across however many there are."""
    size = (max(1.2, 3 / len(chart.splits), _room(chart.splits)), 0.24 * len(chart.series) + 0.6)
    figure, panels = _panels(chart.title, chart.series, len(chart.splits), _BOX_PANELS, size, sharey=True)
    for axes, split in zip(panels, chart.splits, strict=True):
        for row, one in enumerate(chart.series):
            scores, ink = one.scores.get(split, ()), {"color": one.look.colour, "linewidth": 0.7}
            if not one.scores:
                axes.text(
                    0.5,
                    row,
                    "missing",
                    color=SOFT,
                    ha="center",
                    va="center",
                    transform=axes.get_yaxis_transform(),
                )
            if len(scores) >= _BOX_SEEDS:
                parts: dict[str, Any] = dict.fromkeys(
                    ("boxprops", "whiskerprops", "medianprops", "capprops"), ink
                )
                axes.boxplot(
                    scores,
                    positions=[row],
                    widths=0.7,
                    whis=(0, 100),
                    orientation="horizontal",
                    manage_ticks=False,
                    **parts,
                )
            axes.plot(scores, [row] * len(scores), **_marker(one.look, 2.8))
        axes.set_yticks(range(len(chart.series)), [label(one.label) for one in chart.series])
        axes.set(title=label(split_title(split)), ylim=(len(chart.series) - 0.5, -0.5))
        _widen(axes, "x", ticks=4)
        axes.grid(axis="y")
    figure.supxlabel("Macro-F1 (%)", size=canvas.FONT_SIZE)
    return figure


def _scatter(chart: Scatter) -> Figure:
    home = chart.in_distribution
    series = [s for s in chart.series if home in s.scores]
    series.sort(key=lambda one: -fmean(one.scores.get(chart.shifted[0], [0])))
    has_bars = sum(bool(one.scores) for one in chart.series) <= MOST_ERROR_BARS
    size = (3.1, max(2.8, _ROW * len(series) + 0.5))
    figure, panels = _panels(chart.title, series, len(chart.shifted), _SCATTER_PANELS, size)
    for axes, split in zip(panels, chart.shifted, strict=True):
        for one in (one for one in series if split in one.scores):
            (x, wide), (y, tall) = _mean_and_sd(one.scores[home]), _mean_and_sd(one.scores[split])
            axes.errorbar(x, y, tall * has_bars, wide * has_bars, elinewidth=0.8, **_marker(one.look, 5.5))
        # Each axis has its own range: equal ones would squeeze all methods into a strip.
        _widen(axes, "x")
        _widen(axes, "y")
        axes.axline((0, 0), slope=1, color=SOFT, linestyle=":", linewidth=0.8)
        axes.set(
            xlabel=f"Macro-F1 (%), {label(split_title(home))}",
            ylabel=f"Macro-F1 (%), {label(split_title(split))}",
        )
    _legend(panels[:_SCATTER_PANELS][-1], [(one, _marker(one.look, 5.5)) for one in series])
    return figure


def _panels(
    title: str,
    named: Sequence[Series],
    count: int,
    most_columns: int,
    size: tuple[float, float],
    sharey: bool = False,
) -> tuple[Figure, list[Axes]]:
    """`size` is each panel's. The figure is wider by the longest name."""
    rows = math.ceil(count / most_columns)
    columns = math.ceil(count / rows)
    width = columns * size[0] + _room(one.label for one in named) + 0.6
    figure = Figure(figsize=(width, rows * size[1] + 0.3), layout="constrained")
    figure.suptitle(label(title, int(width / 0.08)), x=0.01, ha="left", size=canvas.FONT_SIZE + 1)
    panels = list(figure.subplots(rows, columns, sharey=sharey, squeeze=False).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _step_axes(chart: Lines, named: Sequence[Series]) -> tuple[Figure, Axes]:
    ticks = ["\n".join(map(label, tick.split("\n"))) for _, tick in chart.steps.values()]
    is_slanted = _room(tick.partition("\n")[0] for tick in ticks) * len(ticks) > 3.6
    height = max(2.7, _ROW * len(named) + 0.6) + is_slanted * _room(ticks) / 2
    figure, (axes,) = _panels(chart.title, named, 1, 1, (4.0, height))
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if is_slanted else {}
    axes.set_xticks([place for place, _ in chart.steps.values()], ticks, **slant)
    axes.set(xlabel=label(chart.x_label, 60), ylabel=label(chart.y_label, 50))
    return figure, axes


def _legend(axes: Axes, keys: Sequence[tuple[Series, dict[str, Any]]]) -> None:
    handles, names = [Line2D([], [], **style) for _, style in keys], [label(one.label) for one, _ in keys]
    axes.legend(
        handles,
        names,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        handlelength=3,
        labelspacing=0.4,
    )


def _widen(axes: Axes, name: str, ticks: int = 6) -> None:
    """At least four points of F1, so that noise does not look like a gap."""
    low, high = getattr(axes, f"get_{name}lim")()
    middle = min(max((low + high) / 2, 1.8), 98.2)
    axes.set(
        **{f"{name}lim": (low, high) if high - low > 4 else (min(low, middle - 2), max(high, middle + 2))}
    )
    getattr(axes, f"{name}axis").set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
    axes.grid(axis=name)  # type: ignore[arg-type]


def _room(names: Iterable[str]) -> float:
    return _CHARACTER * max((len(label(name)) for name in names), default=0)


def _marker(look: Look, size: float) -> dict[str, Any]:
    return {
        "color": look.colour,
        "marker": look.marker,
        "markersize": size * _MARKER_SCALE.get(look.marker, 1),
        "markerfacecolor": "white" if look.is_hollow else look.colour,
        "markeredgewidth": 0.8,
        "linestyle": "",
    }


def _line(look: Look) -> dict[str, Any]:
    """Solid lines are the main methods', and lie on top."""
    if look.dashes:
        return _marker(look, 4.2) | {"linestyle": (0, look.dashes), "linewidth": 1.1, "zorder": 3}
    return _marker(look, 4.6) | {"linestyle": "-", "linewidth": 1.6, "zorder": 4}


def _mean_and_sd(scores: Sequence[float]) -> tuple[float, float]:
    mean, sd = mean_and_sd(scores)
    return math.nan if mean is None else mean, sd or 0.0
