"""The geometry of the report's plots: how many texts hold a feature, against one label's share of them."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.search import Survey

WIDTH, HEIGHT = 440, 300
LEFT, RIGHT, TOP, BOTTOM = 42, 428, 20, 262
MOST_PANELS = 6
MOST_NAMES = 10
_CHARACTER_WIDTH, _LINE_HEIGHT = 6.4, 12

Point = tuple[float, float]


@dataclass(frozen=True)
class Panel:
    """One label's plot, in SVG coordinates.

    Attributes:
        background: Where tested words lie that were not reported.
        curve: The least share that is significant.
    """

    label: str
    prior_y: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    background: list[Point]
    curve: list[Point]
    dots: list[tuple[Point, Finding]]
    names: list[tuple[Point, str, Finding]]


def panels(survey: Survey, findings: list[Finding]) -> list[Panel]:
    """For the labels with the most findings."""
    found = Counter(finding.label for finding in findings)
    labels = sorted(sorted(survey.labels, key=lambda label: -found[label])[:MOST_PANELS])
    most = max(100, survey.word_votes.sum(axis=1).max(initial=0), *(finding.count for finding in findings))
    return [_panel(survey, label, [f for f in findings if f.label == label], 1.2 * most) for label in labels]


def _panel(survey: Survey, label: str, findings: list[Finding], most: float) -> Panel:
    survey = survey.about(label)
    column = survey.labels.index(label)
    prior = survey.significance.prior[column]
    step = 0.1 if prior >= 0.4 else 0.2
    floor = max(np.floor(prior / step - 0.5) * step, 0)

    def x(count: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * float(np.log(count / MIN_TEXTS) / np.log(most / MIN_TEXTS)), 1)

    def y(share: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * float((share - floor) / (1 - floor)), 1)

    counts = survey.word_votes.sum(axis=1)
    shares = survey.word_votes[:, column] / counts
    quiet = (shares >= floor) & (survey.significance.score(survey.word_votes)[:, column] == 0)
    # Snapped to a grid, a large vocabulary costs no more dots than a small one.
    background = {
        (3.0 * round(x(n) / 3), 3.0 * round(y(s) / 3))
        for n, s in zip(counts[quiet], shares[quiet], strict=True)
    }
    sizes = np.unique(np.geomspace(MIN_TEXTS, most, 90).round())
    needed = survey.significance.least_share(sizes, column)
    dots = [((x(f.count), y(f.share)), f) for f in findings if f.share >= floor]
    dots.sort(key=lambda dot: (dot[1].verdict != "shortcut", -dot[1].z))
    return Panel(
        label=label,
        prior_y=y(prior),
        x_ticks=[(x(10**power), f"{10**power:,}") for power in range(1, int(np.log10(most)) + 1)],
        y_ticks=[(y(share), f"{share:.0%}") for share in np.arange(floor, 1.001, step)],
        background=sorted(background),
        curve=[(x(size), y(share)) for size, share in zip(sizes, needed, strict=True) if share <= 1],
        dots=dots[::-1],
        names=_names(dots),
    )


def _names(dots: list[tuple[Point, Finding]]) -> list[tuple[Point, str, Finding]]:
    """Name the first dots that have room beside them, clear of other names and of other dots."""
    names: list[tuple[Point, str, Finding]] = []
    taken = [(x - 2, y - 2, x + 2, y + 2) for (x, y), _ in dots]
    for (x, y), finding in dots[: 3 * MOST_NAMES]:
        text = finding.feature if len(finding.feature) <= 20 else finding.feature[:19] + "\u2026"
        width = _CHARACTER_WIDTH * len(text)
        for left, middle in (
            (x + 7, y),
            (x - 7 - width, y),
            (x - width / 2, y - 11),
            (x - width / 2, y + 12),
        ):
            box = (left, middle - _LINE_HEIGHT / 2, left + width, middle + _LINE_HEIGHT / 2)
            clear = not any(box[0] < r and l < box[2] and box[1] < b and t < box[3] for l, t, r, b in taken)  # noqa: E741
            if clear and left > LEFT and box[2] < WIDTH and len(names) < MOST_NAMES:
                taken.append(box)
                names.append(((round(left + width / 2, 1), round(middle + 4, 1)), text, finding))
                break
    return names
