"""The report for standard output: the scores, and the difference where the shift is greatest."""

import sys

from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.results import split_title
from ctl_lightning.study.report import document
from ctl_lightning.study.report.charts import PARTIAL
from ctl_lightning.study.report.study import Comparison, Study


def as_text(study: Study) -> str:
    blocks = [_block(data, comparison) for data, comparison in study.comparisons.items() if comparison.splits]
    legend = []
    if blocks:
        legend.append(f"Macro-F1 (%): mean {document.PLUS_MINUS} standard deviation over seeds.")
        if any(c.baseline and len(c.entries) > 1 for c in study.comparisons.values()):
            legend.append("Differences are paired by seed, with a 95% t interval.")
        if any(PARTIAL in block for block in blocks):
            legend.append(f"{PARTIAL} Fewer seeds than planned.")
        if waiting := [data for data, comparison in study.comparisons.items() if not comparison.splits]:
            blocks.append(printable(f"Missing altogether: {', '.join(waiting)}."))
    return _encodable("\n\n".join([*blocks, "\n".join([*legend, document.status(study)])]))


def _encodable(text: str) -> str:
    """An old terminal gets plainer signs, not an error at the end of a long benchmark."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for sign, plain in ((document.PLUS_MINUS, "+-"), (PARTIAL, "*")):
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, plain)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _block(data: str, comparison: Comparison) -> str:
    table = document.score_table(data, comparison)
    header, rows = [data, *table.header[1:]], table.rows
    if comparison.baseline and len(rows) > 1:
        split = (comparison.shifted or comparison.tests)[-1]
        header.append(f"{split_title(split)} vs {comparison.baseline}")
        for row, method in zip(rows, comparison.entries, strict=True):
            is_baseline = method == comparison.baseline
            row.append(
                document.Value("") if is_baseline else document.difference_value(comparison, method, split)
            )
    chosen = [
        f"{method}: {entry.choice.setting}, chosen by {entry.choice.rule}"
        for method, entry in comparison.entries.items()
        if entry.choice
    ]
    notes = map(printable, [*chosen, *document.grid_warnings(comparison)])
    return "\n".join([format_table(header, rows), *notes])
