"""summary.csv and scores.csv. Scores are fractions, unrounded; what is undefined is blank."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from ctl_lightning.study.report.intervals import mean_and_sd
from ctl_lightning.study.report.study import Entry, Score, Study

_SUMMARY = (
    *("data", "method", "split", "seeds", "f1_mean", "f1_sd", "diff", "diff_low", "diff_high"),
    *("planned_seeds", "paired_seeds", "accuracy_mean", "worst_group_accuracy_mean", "setting"),
)
_SCORES = ("data", "method", "seed", "split", *Score._fields, "epoch", "seconds", "backbone", "hardware")
# What a spreadsheet would evaluate. A plain number, such as a level named -1, is harmless.
_FORMULA = re.compile(r"(?![+-][\d.]+\Z)[=+\-@\t\r]")


def summary_csv(study: Study) -> str:
    return _csv(_SUMMARY, _summary_rows(study))


def scores_csv(study: Study) -> str:
    rows = (
        (data, method, seed, split, *r.splits[split], r.epoch, r.seconds, r.backbone, r.hardware)
        for data, comparison in study.comparisons.items()
        for method, entry in comparison.entries.items()
        for seed, r in entry.results.items()
        for split in comparison.splits
        if split in r.splits
    )
    return _csv(_SCORES, rows)


def _summary_rows(study: Study) -> Iterator[Sequence[object]]:
    for data, comparison in study.comparisons.items():
        for method, entry in comparison.entries.items():
            for split in comparison.splits or [""]:
                f1 = entry.f1(split)
                if entry.results and not f1:
                    continue  # another method's own split, which this one was never to be scored on
                *difference, pairs = comparison.difference(method, split) or (None,) * 4
                yield (
                    *(data, method, split, len(f1), *mean_and_sd(f1.values()), *difference),
                    *(entry.planned, pairs),
                    *(_mean(entry, split, name) for name in ("accuracy", "worst_group_accuracy")),
                    entry.choice.setting if entry.choice else None,
                )


def _mean(entry: Entry, split: str, name: str) -> float | None:
    values = [getattr(r.splits[split], name) for r in entry.results.values() if split in r.splits]
    return fmean(values) if values and None not in values else None


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row
        )
    return text.getvalue()
