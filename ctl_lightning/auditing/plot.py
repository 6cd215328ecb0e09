"""The geometry of the report's plots: how many texts hold a feature, against one label's share of them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.search import Survey

WIDTH, HEIGHT = 440, 300
LEFT, RIGHT, TOP, BOTTOM = 42, 428, 20, 262
MOST_PANELS = 6
MOST_NAMES = 20
_CHARACTER_WIDTH, _HALF_A_LINE = 6.4, 6


class Panel:
    """One label's plot, in SVG coordinates.

    Attributes:
        background: Where tested words lie that were not reported.
        curve: The least share that is significant.
    """

    def __init__(self, survey: Survey, label: str, findings: list[Finding], most: float) -> None:
        column = survey.labels.index(label)
        self.label, self.most, self.prior = label, most, survey.significance.prior[column]
        step = 0.1 if self.prior >= 0.4 else 0.2
        self.floor = max(np.floor(self.prior / step - 0.5) * step, 0)
        self.shares, self.counts = (
            np.arange(self.floor, 1.001, step),
            10 ** np.arange(1, np.log10(most), dtype=int),
        )
        counts = survey.word_votes.sum(axis=1)
        shares = survey.word_votes[:, column] / counts
        quiet = (shares >= self.floor) & (survey.significance.score(survey.word_votes)[:, column] == 0)
        # Snapped to a grid, a large vocabulary costs no more dots than a small one.
        self.background = np.unique(3 * np.round(np.c_[self.x(counts), self.y(shares)][quiet] / 3), axis=0)
        sizes = np.unique(np.geomspace(MIN_TEXTS, most, 90).round())
        needed = survey.significance.least_share(sizes, column)
        self.curve = np.c_[self.x(sizes), self.y(needed)][needed <= 1]
        shown = [f for f in findings if f.label == label and f.share >= self.floor]
        shown.sort(key=lambda finding: finding.verdict != "shortcut")
        self.dots = [((self.x(f.count), self.y(f.share)), f) for f in shown]

    def x(self, count: Any) -> Any:
        return np.round(LEFT + (RIGHT - LEFT) * np.log(count / MIN_TEXTS) / np.log(self.most / MIN_TEXTS), 1)

    def y(self, share: Any) -> Any:
        return np.round(BOTTOM - (BOTTOM - TOP) * (share - self.floor) / (1 - self.floor), 1)

    def names(self) -> Iterator[tuple[tuple[float, float], str, Finding]]:
        """Name the first dots that have room beside them, clear of other names and of other dots."""
        taken = [(x, y, 2.0, 2) for (x, y), _ in self.dots]  # the middles and half sizes of boxes
        for (x, y), finding in self.dots[:MOST_NAMES]:
            text = finding.feature if len(finding.feature) <= 20 else finding.feature[:19] + "\u2026"
            half = _CHARACTER_WIDTH * len(text) / 2
            for u, v in ((x + 7 + half, y), (x - 7 - half, y), (x, y - 11), (x, y + 12)):
                is_clear = all(
                    abs(u - a) >= half + w or abs(v - b) >= _HALF_A_LINE + h for a, b, w, h in taken
                )
                if is_clear and LEFT + half < u < WIDTH - half:
                    taken.append((u, v, half, _HALF_A_LINE))
                    yield (round(u, 1), round(v + 4, 1)), text, finding
                    break


def panels(survey: Survey, findings: list[Finding]) -> list[Panel]:
    """For the labels with the most findings."""
    found = Counter(finding.label for finding in findings)
    labels = sorted(sorted(survey.labels, key=lambda label: -found[label])[:MOST_PANELS])
    most = max(100, survey.word_votes.sum(axis=1).max(initial=0), *(finding.count for finding in findings))
    return [Panel(survey.parts.get(label, survey), label, findings, 1.2 * most) for label in labels]
