"""Reproduces "Uninformative Input Features and Counterfactual Invariance", and audits confounded samples."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.cell import Cell, Counts
from ctl_lightning.shifts.grammar import LABELS, Sentence, sample
from ctl_lightning.shifts.lexicon import TARGETS
from ctl_lightning.shortcuts.features.informativeness import Significance, z_scores
from ctl_lightning.shortcuts.search import search

SIZE = 4000
ALPHAS = (-0.8, -0.4, 0.0, 0.4, 0.8)
BETAS = (0.1, 0.3, 0.5, 0.7, 0.9)
SPANS = ("target", "copula", "adjective")
Setting = tuple[float, float, float]


def measure(setting: Setting, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each span: its z, and whether that is significant."""
    sentences = sample(SIZE, *setting, seed)
    labels = np.eye(2)[[LABELS.index(sentence.label) for sentence in sentences]]
    values = np.array([(s.target == TARGETS[0], s.plain_copula, s.positive_adjective) for s in sentences]).T
    votes = np.stack([values @ labels, ~values @ labels], axis=1)
    significance = Significance(labels.mean(axis=0), features=2 * len(SPANS))
    z, passed = z_scores(votes, significance.prior), significance.score(votes)
    return z.max(axis=(1, 2)), passed.max(axis=(1, 2)) > 0


def informative_in_theory(alpha: float, beta_pos: float, beta_neg: float) -> list[bool]:
    return [alpha != 0, beta_pos != beta_neg, not np.isclose(beta_pos, 1 - beta_neg)]


def labels_changed(sentences: list[Sentence]) -> list[float]:
    """For each span: the share of labels that change when it alone is swapped."""
    interventions = (
        lambda s: s._replace(target=TARGETS[s.target == TARGETS[0]]),
        lambda s: s._replace(plain_copula=not s.plain_copula),
        lambda s: s._replace(positive_adjective=not s.positive_adjective),
    )
    return [float(np.mean([swap(s).label != s.label for s in sentences])) for swap in interventions]


def cells(folder: Path) -> Iterator[Cell]:
    yield Cell("z", "z", _z_tests)
    for seed, setting in enumerate(product((0.4, 0.8), BETAS[::2], BETAS[::2]), start=1000):
        yield Cell(f"audit-{seed}", "audit", partial(_verdicts, setting, seed))


def _z_tests() -> Counts:
    settings = list(product(ALPHAS, BETAS, BETAS))
    z, significant = map(np.array, zip(*(measure(s, seed) for seed, s in enumerate(settings)), strict=True))
    agrees = significant == np.array([informative_in_theory(*setting) for setting in settings])
    return {
        "z": z.round(2).tolist(),
        "significant": significant.tolist(),
        "agree": int(agrees.sum()),
        "cases": agrees.size,
    }


def _verdicts(setting: Setting, seed: int) -> Counts:
    from ctl_lightning.encoders.word_encoder import WordEncoder

    examples = [sentence.example()._replace(group=None) for sentence in sample(SIZE, *setting, seed)]
    found = {f.feature: f.verdict for f in search(examples, WordEncoder()).findings if f.is_erasable}
    targets, others = [found.pop(target, None) for target in TARGETS], list(found.values())
    return {
        "targets": len(targets),
        "targets named": targets.count("shortcut"),
        "others": len(others),
        "others named": others.count("shortcut"),
    }


def draw(counts: Counts, path: Path) -> None:
    shape = (len(ALPHAS), len(BETAS), len(BETAS), len(SPANS))
    z, significant = (np.reshape(counts[key], shape) for key in ("z", "significant"))
    figure = Figure(figsize=(12, 3.3), layout="constrained")
    axes = figure.subplots(1, 4, width_ratios=(1, 1, 1, 1.35))
    beta_pos, beta_neg, alpha = r"$\beta_+$", r"$\beta_-$", r"$\alpha$"
    views: tuple[tuple[Any, ...], ...] = (
        (np.s_[:, :, 2, 0], ALPHAS, alpha, beta_pos, r"Target: informative iff $\alpha \neq 0$"),
        (np.s_[2, :, :, 1], BETAS, beta_pos, beta_neg, r"Copula: iff $\beta_+ \neq \beta_-$"),
        (np.s_[2, :, :, 2], BETAS, beta_pos, beta_neg, r"Adjective: iff $\beta_+ \neq 1 - \beta_-$"),
    )
    for axis, (cells, rows, row_name, column_name, title) in zip(axes, views, strict=False):
        axis.imshow(
            np.where(significant[cells], z[cells] + 12, 0), cmap="Blues", vmin=0, vmax=52, origin="lower"
        )
        for (row, column), value in np.ndenumerate(z[cells]):
            colour = "white" if value > 20 else "black" if significant[cells][row, column] else "grey"
            axis.text(column, row, f"{value:.0f}", ha="center", va="center", color=colour, size=9)
        axis.set_xticks(range(len(BETAS)), BETAS)
        axis.set_yticks(range(len(rows)), rows)
        axis.set(xlabel=column_name, ylabel=row_name)
        axis.set_title(title, size=10.5)
    _draw_interventions(axes[3], z[-1, 2, 2])
    figure.supxlabel(
        f"z on {SIZE:,} sentences a cell. White cells are not significant.", size=9, color="grey"
    )
    figure.savefig(path, dpi=100)


def _draw_interventions(axis: Axes, z: np.ndarray) -> None:
    changed = labels_changed(sample(SIZE, ALPHAS[-1], BETAS[2], BETAS[2], seed=0))
    for span, x, y, marker, colour in zip(
        SPANS, z, changed, "osx", ("#c2410c", "#9ecae1", "#08306b"), strict=True
    ):
        axis.scatter(x, y, s=70, marker=marker, color=colour, label=span)
    axis.annotate(
        "informative,\nyet invariant", (z[0], changed[0]), (0, 12), textcoords="offset points", ha="right"
    )
    axis.annotate("uninformative,\nyet causal", (z[1], changed[1]), (12, -16), textcoords="offset points")
    axis.set(xlabel="z", ylabel="share of labels changed", ylim=(-0.1, 1.1))
    axis.set_title(rf"Interventions at $\alpha$ = {ALPHAS[-1]}, $\beta_\pm$ = {BETAS[2]}", size=10.5)
    axis.legend(loc="center", facecolor="0.96")
