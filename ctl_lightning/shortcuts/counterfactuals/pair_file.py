"""The file of opposites, which a run writes and a user may edit."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import regex

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.examples import Example
from ctl_lightning.core.formulas import no_formula, unguarded
from ctl_lightning.core.phrases import quoted
from ctl_lightning.core.versions import check_format
from ctl_lightning.shortcuts.counterfactuals.opposites import Opposites
from ctl_lightning.shortcuts.invariances.reading import LONGEST_WORD, MOST_WORDS
from ctl_lightning.shortcuts.lists import STRUCTURED, delimited_rows, read_lines, structured
from ctl_lightning.shortcuts.patterns import fold, holds, phrase_name
from ctl_lightning.tables.cells import trimmed

FORMAT = 1
_HEADER = f"""\
# ctl-lightning opposites, format {FORMAT}
# A word, its opposite, and the label of each. To change them, edit a copy and give it as `counterfactuals`.
"""
_VERSION = regex.compile(r"# ctl-lightning opposites, format (\d+)")


def opposites_text(pairs: Sequence[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(no_formula, pair) for pair in pairs)
    return _HEADER + text.getvalue()


def read_opposites(path: Path, examples: Sequence[Example]) -> list[Opposites]:
    """A row without labels takes them from the examples, and is left out if they say nothing of its words."""
    lines = read_lines(path, "opposites")
    if lines and (version := _VERSION.search(lines[0])):
        check_format(int(version[1]), FORMAT, path)
    rows = structured(path, lines) if path.suffix.lower() in STRUCTURED else delimited_rows(lines, path)
    rows = [*map(list, rows.items())] if isinstance(rows, dict) else rows
    rows = [row if isinstance(row, list) else [row] for row in rows]
    rows = rows[1:] if rows and [fold(str(cell)) for cell in rows[0][:2]] == ["word", "opposite"] else rows
    require(rows, f"{path} has no pairs. Give one a line, such as: early, late")
    require(len(rows) <= MOST_WORDS, f"{path} has {len(rows):,} pairs, and the limit is {MOST_WORDS:,}.")
    sizes = Counter(example.label for example in examples)
    return [pair for row in rows for pair in _labelled(_checked(row, path, list(sizes)), examples, sizes)]


def _checked(row: Sequence[object], path: Path, labels: list[str]) -> list[str]:
    cells = [" ".join(trimmed(str(cell)).split()) for cell in row]
    cells = [unguarded(cell) for cell in cells if cell]
    cells = cells[0].split() if len(cells) == 1 and cells[0].count(" ") == 1 else cells
    require(
        len(cells) in (2, 4)
        and fold(cells[0]) != fold(cells[1])
        and max(map(len, cells[:2])) <= LONGEST_WORD,
        f"{path}: {quoted(', '.join(cells))} is no pair. Give a word and its opposite, and perhaps the label of each.",
    )
    for label in cells[2:]:
        require(
            label in labels and cells[2] != cells[3],
            f"{path}: The pair {quoted(', '.join(cells))} needs two different labels of the training texts."
            f"{did_you_mean(label, labels) * (label not in labels)} Mend them, or leave them out.",
        )
    return cells


def _labelled(cells: list[str], examples: Sequence[Example], sizes: Counter[str]) -> Iterator[Opposites]:
    if len(cells) == 4:
        yield Opposites(*cells)
        return
    texts, labels = [example.text for example in examples], sorted(sizes)
    first, second = (
        Counter(examples[row].label for row in np.flatnonzero(holds(texts, phrase_name(word))).tolist())
        for word in cells
    )
    lean = np.zeros(len(labels))
    for sign, counts in ((1, first), (-1, second)):
        rates = np.array([counts[label] / sizes[label] for label in labels])
        lean += sign * rates / max(rates.sum(), 1e-12) * counts.total() / (counts.total() + 2)
    if np.ptp(lean) > 0:
        yield Opposites(cells[0], cells[1], labels[lean.argmax()], labels[lean.argmin()])
