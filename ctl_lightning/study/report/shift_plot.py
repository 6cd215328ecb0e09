"""Macro-F1 against the strength of a simulated shift, from one run of each method."""

from collections.abc import Mapping
from pathlib import Path

from ctl_lightning.core.files import atomic_file
from ctl_lightning.core.results import Scores
from ctl_lightning.study.report.charts import Series, shift_lines
from ctl_lightning.study.report.drawing import draw
from ctl_lightning.study.report.looks import looks_of


def draw_shift_plot(scores_by_method: Mapping[str, Scores], title: str, path: Path) -> None:
    looks = looks_of({method: method for method in scores_by_method})
    series = [
        Series(method, looks[method], {name: [100 * scores["f1"]] for name, scores in splits.items()})
        for method, splits in scores_by_method.items()
    ]
    names = list(dict.fromkeys(name for splits in scores_by_method.values() for name in splits))
    (image,) = draw(shift_lines(title, series, names), [path.suffix[1:]]).values()
    with atomic_file(path) as scratch:
        scratch.write_bytes(image)
