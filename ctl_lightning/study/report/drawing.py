"""The three kinds of figure. Lengths are in inches, at the size that a paper prints."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ctl_lightning.core.console import printable
from ctl_lightning.core.results import split_title
from ctl_lightning.study.report.intervals import mean_and_sd
from ctl_lightning.study.report.looks import Look

_ROW, _CHARACTER = 0.17, 0.065
_SOFT = "#6b7280"
_BOX: dict[str, Any] = {"widths": 0.7, "whis": (0, 100), "orientation": "horizontal", "manage_ticks": False}


class Series(NamedTuple):
    """One method's scores: at each split or step, one for each finished seed."""

    label: str
    look: Look
    scores: Mapping[str, Sequence[float]]

    def at(self, step: str) -> tuple[float, float]:
        """The mean and the standard deviation. Without scores the mean is NaN, which is not drawn."""
        mean, sd = mean_and_sd(self.scores.get(step, ()))
        return math.nan if mean is None else mean, sd or 0.0


def has_bars(series: Iterable[Series]) -> bool:
    """Beyond eight lines, error bars hide them."""
    return sum(bool(one.scores) for one in series) <= 8


def lines(
    title: str,
    series: list[Series],
    steps: Mapping[str, tuple[float, str]],
    x_label: str,
    y_label: str = "Macro-F1 (%)",
) -> Figure:
    """A line for each series. `steps` gives each step's place and tick label."""
    shown = [one for one in series if one.scores.keys() & steps.keys()]
    places = [place for place, _ in steps.values()]
    ticks = ["\n".join(map(_label, tick.split("\n"))) for _, tick in steps.values()]
    is_slanted = _room(tick.partition("\n")[0] for tick in ticks) * len(ticks) > 3.6
    height = max(2.7, _ROW * len(shown) + 0.6) + is_slanted * _room(ticks) / 2
    figure, (axes,) = _panels(title, shown, 1, 1, (4.0, height))
    axes.set_xticks(places, ticks)
    if is_slanted:
        axes.set_xticklabels(ticks, rotation=30, ha="right", rotation_mode="anchor")
    axes.set(xlabel=_label(x_label, 60), ylabel=_label(y_label, 50))
    ends = {}
    for one in shown:
        means, sds = zip(*map(one.at, steps), strict=True)
        bars = sds if has_bars(series) and any(sds) else None
        axes.errorbar(places, means, bars, elinewidth=0.8, capsize=2, **one.look.line())
        ends[one.label] = [mean for mean in means if not math.isnan(mean)][-1]
    _widen(axes, "y")
    # In the order in which the lines end, since nobody can match twenty of them by colour.
    _legend(axes, [(one, one.look.line()) for one in sorted(shown, key=lambda one: -ends[one.label])])
    return figure


def boxes(title: str, series: list[Series], splits: list[str]) -> Figure:
    """A panel for each split and a row for each method, so that names read across however many there are."""
    size = (max(1.2, 3 / len(splits), _room(splits)), 0.24 * len(series) + 0.6)
    figure, panels = _panels(title, series, len(splits), 6, size, sharey=True)
    for axes, split in zip(panels, splits, strict=True):
        for row, one in enumerate(series):
            scores = one.scores.get(split, ())
            if not one.scores:
                axes.text(
                    0.05, row, "missing", color=_SOFT, va="center", transform=axes.get_yaxis_transform()
                )
            if len(scores) >= 3:
                ink = {"color": one.look.colour, "linewidth": 0.7}
                parts: dict[str, Any] = dict.fromkeys(
                    ("boxprops", "whiskerprops", "medianprops", "capprops"), ink
                )
                axes.boxplot(scores, positions=[row], **parts, **_BOX)
            axes.plot(scores, [row] * len(scores), **one.look.point(2.8))
        axes.set_yticks(range(len(series)), [_label(one.label) for one in series])
        axes.set(title=_label(split_title(split)), ylim=(len(series) - 0.5, -0.5))
        _widen(axes, "x", ticks=4)
        axes.grid(axis="y")
    figure.supxlabel("Macro-F1 (%)", size="medium")
    return figure


def scatter(title: str, series: list[Series], home: str, shifted: list[str]) -> Figure:
    """A panel for each shifted split, against the split in distribution."""
    shown = [one for one in series if home in one.scores]
    shown.sort(key=lambda one: -fmean(one.scores.get(shifted[0], [0])))
    figure, panels = _panels(title, shown, len(shifted), 2, (3.1, max(2.8, _ROW * len(shown) + 0.5)))
    bars = has_bars(series)
    for axes, split in zip(panels, shifted, strict=True):
        for one in shown:
            (x, wide), (y, tall) = one.at(home), one.at(split)
            axes.errorbar(x, y, tall * bars, wide * bars, elinewidth=0.8, **one.look.point(5.5))
        # Each axis has its own range: equal ones would squeeze all methods into a strip.
        for name, own in (("x", home), ("y", split)):
            _widen(axes, name)
            axes.set(**{f"{name}label": f"Macro-F1 (%), {_label(split_title(own))}"})
        axes.axline((0, 0), slope=1, color=_SOFT, linestyle=":", linewidth=0.8)
    _legend(panels[:2][-1], [(one, one.look.point(5.5)) for one in shown])
    return figure


def _panels(
    title: str, named: list[Series], count: int, per_row: int, size: tuple[float, float], sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """`size` is each panel's. The figure is wider by the longest name."""
    rows = math.ceil(count / per_row)
    columns = math.ceil(count / rows)
    width = columns * size[0] + _room(one.label for one in named) + 0.6
    figure = Figure(figsize=(width, rows * size[1] + 0.3), layout="constrained")
    figure.suptitle(_label(title, int(width / 0.08)), x=0.01, ha="left", size=9)
    panels = list(figure.subplots(rows, columns, sharey=sharey, squeeze=False).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _legend(axes: Axes, keys: Sequence[tuple[Series, dict[str, Any]]]) -> None:
    handles, names = [Line2D([], [], **style) for _, style in keys], [_label(one.label) for one, _ in keys]
    axes.legend(handles, names, loc="upper left", bbox_to_anchor=(1, 1))


def _widen(axes: Axes, name: Any, ticks: int = 6) -> None:
    """At least four points of F1 along the axis, so that noise does not look like a gap."""
    low, high = getattr(axes, f"get_{name}lim")()
    if high - low <= 4:
        middle = min(max((low + high) / 2, 1.8), 98.2)
        low, high = min(low, middle - 2), max(high, middle + 2)
    axes.set(**{f"{name}lim": (low, high)})
    getattr(axes, f"{name}axis").set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
    axes.grid(axis=name)


def _room(names: Iterable[str]) -> float:
    return _CHARACTER * max((len(_label(name)) for name in names), default=0)


def _label(name: str, longest: int = 36) -> str:
    """A user's name, short enough to draw. The middle goes, since variants differ at the end."""
    name, half = printable(name), longest // 2
    if len(name) <= longest:
        return name
    return f"{name[:half]}\N{HORIZONTAL ELLIPSIS}{name[1 - half :]}"
