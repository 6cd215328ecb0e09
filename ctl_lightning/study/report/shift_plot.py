"""Macro-F1 against the strength of a simulated shift."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ctl_lightning.core.files import atomic_file
from ctl_lightning.study.report.charts import shift_lines
from ctl_lightning.study.report.drawing import Series
from ctl_lightning.study.report.figure_files import draw
from ctl_lightning.study.report.looks import looks_of


def draw_shift_plot(points: Mapping[str, Mapping[str, Sequence[float]]], title: str, path: Path) -> None:
    """`points` has each seed's macro-F1 in percent, by method and split."""
    looks = looks_of({method: method for method in points})
    series = [Series(method, looks[method], splits) for method, splits in points.items()]
    names = list(dict.fromkeys(name for splits in points.values() for name in splits))
    (image,) = draw(shift_lines(title, series, names), [path.suffix[1:]])
    with atomic_file(path) as scratch:
        scratch.write_bytes(image)
