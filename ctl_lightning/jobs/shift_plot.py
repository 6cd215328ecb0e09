"""Macro-F1 against the strength of a simulated shift."""

from collections.abc import Mapping
from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure

from ctl_lightning.core.files import atomic_file
from ctl_lightning.core.results import Scores, agreement_of

# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^Dv<>"


def draw_shift_plot(scores_by_method: Mapping[str, Scores], title: str, path: Path) -> None:
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for (method, splits), colour, marker in zip(scores_by_method.items(), cycle(_COLOURS), cycle(_MARKERS)):
        points = {
            share: 100 * s["f1"] for name, s in splits.items() if (share := agreement_of(name)) is not None
        }
        axes.plot(list(points), list(points.values()), color=colour, marker=marker, label=method)
        axes.set_xticks(list(points), [f"{share:g}%" for share in points])
    axes.invert_xaxis()
    axes.set(
        title=title, xlabel="Test labels that the shortcut agrees with", ylabel="Macro-F1", ylim=(0, 102)
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, loc="lower left")
    with atomic_file(path) as scratch:
        figure.savefig(scratch, dpi=150)
