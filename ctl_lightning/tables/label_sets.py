"""Cells that hold several labels: a list, a list written out, or labels joined by a separator."""

import ast
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import LabelSet
from ctl_lightning.tables.cells import as_text
from ctl_lightning.tables.labels import unify
from ctl_lightning.tables.names import EXPORTED_LABELS
from ctl_lightning.tables.nested import pick
from ctl_lightning.tables.rows import Row

Names = tuple[str, ...]
_LONGEST_WRITTEN_LIST = 20_000


def listed_names(cell: Any) -> Names | None:
    """None unless the cell is a list of plain values, or one as JSON or Python writes it."""
    if isinstance(cell, str):
        return _written(cell.strip()) if cell.lstrip().startswith("[") else None
    is_plain = isinstance(cell, list) and not any(isinstance(item, list | dict) for item in cell)
    return tuple(map(as_text, cell)) if is_plain else None


def annotators_differ(row: Row, column: str) -> bool:
    """Label Studio lists each annotator's choices, and two who disagree have not given a text two labels."""
    if column != EXPORTED_LABELS[1] or not isinstance(annotations := row.get("annotations"), list):
        return False
    choices = (pick(annotation, column.partition(".")[2]) for annotation in annotations)
    return len({frozenset(map(as_text, own)) for own in choices if isinstance(own, list)}) > 1


def names_in(cell: Any, separator: str | None) -> Names:
    if (names := listed_names(cell)) is None:
        names = tuple(map(as_text, as_text(cell).split(separator) if separator else [cell]))
    return tuple(filter(None, names))


def label_sets(rows: Sequence[Names], known: Iterable[str] = ()) -> tuple[list[LabelSet], list[str]]:
    """Each row's labels, spelled alike, and notes."""
    distinct, notes = Counter(rows), []
    widths, values = set(map(len, distinct)), {name for names in distinct for name in names}
    meant = {names: names for names in distinct}
    if len(widths) == 1 and widths != {1} and values == {"0", "1"}:
        notes.append("Every list is of 0 and 1, so the labels are the positions of its ones, from 0.")
        meant = {names: tuple(str(i) for i, name in enumerate(names) if name == "1") for names in distinct}
    spellings, merged = unify(Counter(name for names in rows for name in meant[names]), known)
    sets = {names: LabelSet(spellings[name] for name in own) for names, own in meant.items()}
    return [sets[names] for names in rows], notes + merged


def check_separator(separator: str | None) -> None:
    require(separator != "", "label_separator is empty. Give the mark between two labels, such as '|'.")


@lru_cache(maxsize=4096)
def _written(text: str) -> Names | None:
    if len(text) <= _LONGEST_WRITTEN_LIST:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                # NumPy writes no commas, and Python would take its two strings for one.
                return listed_names(parse(text if parse is json.loads else text.replace("' '", "', '")))
    return None
