"""Reads a cell's labels, gives each class one spelling, and refuses columns that do not hold classes."""

import ast
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, has_several_labels, label_counts, names_of
from ctl_lightning.core.phrases import counted, listed, quoted
from ctl_lightning.tables.cells import alone, as_number, as_text

UNLABELLED = "-1"
SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
# 1.0, 1,0 and 1e+00, but neither 007 nor 1,000, which say more than their value does.
_FLOAT = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.0*|,00?|(\.\d+)?[eE][+-]\d\d?|\.\d+[eE]\d\d?|[eE]00?)")
_DECIMAL = re.compile(r"-?\d+,(0+|50?|[27]5)")
_LIST = re.compile(r"""[\[({]\s*(['"]).*\1\s*,?\s*(['"]).+\2\s*[\])}]""")


def listed_names(cell: Any) -> tuple[str, ...] | None:
    """None unless the cell is a list of plain values, or one as JSON or Python writes it."""
    if isinstance(cell, str):
        return _written(cell.strip()) if cell.lstrip().startswith("[") and len(cell) <= 20_000 else None
    is_plain = isinstance(cell, list) and not any(isinstance(item, list | dict) for item in cell)
    return tuple(map(as_text, cell)) if is_plain else None


@lru_cache(maxsize=4096)
def _written(text: str) -> tuple[str, ...] | None:
    # NumPy writes no commas, and Python would take its two strings for one.
    for parse, spelled in ((json.loads, text), (ast.literal_eval, text.replace("' '", "', '"))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return listed_names(parse(spelled))
    return None


def class_key(label: Any) -> str:
    """Equal for labels that differ only by case, by spaces, or as 1 differs from 1.0."""
    return " ".join(_whole(unicodedata.normalize("NFKC", as_text(alone(label)))).casefold().split())


def unify(counts: Counter[str], known: Iterable[str] = ()) -> tuple[dict[str, str], list[str]]:
    """(the spelling to use for each label, notes). A `known` spelling wins, then the most common."""
    has_fractions = any(not (as_number(label) or 0.0).is_integer() for label in counts)
    spellings = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        spellings[class_key(label)].append(label)
    preferred = {class_key(label): label for label in known}
    chosen, merged = {}, []
    for key, labels in spellings.items():
        spelling = preferred.get(key, labels[0] if has_fractions else _whole(labels[0]))
        chosen.update(dict.fromkeys(labels, spelling))
        merged += [f"{own!r:.40} as {spelling!r:.40}" for own in labels if _whole(own) != _whole(spelling)]
    return chosen, [f"Some values differ only by case or spaces. Read {listed(merged)}."] if merged else []


def check_classes(examples: list[Example], column: str) -> list[str]:
    """Refuses joined labels, scores, ids and free text, and gives notes. `column` is for the message."""
    counts = label_counts(examples)
    joined = not has_several_labels(examples) and several_labels(counts)
    require(
        not joined,
        f"{column} holds several labels in a cell, such as {joined!r:.40}. Set label_separator to the mark "
        "between them; or, if each combination is a class, give it a name of its own.",
    )
    rows, values = counts.total(), [number for number in map(as_number, counts) if number is not None]
    is_numeric = len(values) >= 0.9 * len(counts)
    found = f"{len(counts):,} different values in {rows:,} rows, such as {listed([*map(quoted, counts)][:3])}"
    if is_numeric and not all(value.is_integer() for value in values):
        most = 10 if all(-1 <= value <= 1 for value in values) else 20  # half stars are classes
        are_few = len(counts) <= most and (rows <= 5 or len(counts) <= rows * 0.75)
        require(are_few, f"{column} holds scores, not classes: {found}. Round them, or set label_column.")
    repeat = rows < 10 or len(counts) <= rows * (0.5 if is_numeric and rows >= 50 else 0.9)
    require(repeat, f"{column} holds ids or free text, not classes: {found}. Set label_column to another.")
    lone = [quoted(label) for label, count in counts.items() if count == 1 and len(examples) >= 20]
    sizes = Counter(min(len(names_of(example.label)), 2) for example in examples)
    notes = {
        f"Only one row has the label {listed(lone, 5)}.": lone,  # most often a typing slip
        f"Read {counted(sizes[0], 'row')} as having no label. Remove any that are unlabelled.": sizes[0],
        f"Several labels stand in only {counted(sizes[2], 'row')}.": 0 < sizes[2] < len(examples) / 20,
    }
    return list(filter(notes.get, notes))


def several_labels(labels: Collection[str]) -> str | None:
    """A cell that joins labels. In a class such as 'Food, drink' or 'food#price', the parts do not move about."""
    for label in filter(_LIST.fullmatch, labels):
        return label
    for mark in ",;|#+/& ":
        parts = {label: list(map(str.strip, class_key(label).strip("[]").split(mark))) for label in labels}
        joined = {label: own for label, own in parts.items() if len(set(own)) > 1}
        if all(_DECIMAL.fullmatch(label) for label in joined):
            continue
        orders = Counter(frozenset(own) for own in set(map(tuple, joined.values())))
        leading = {own[0] for own in parts.values()}
        for label, own in joined.items():
            if orders[frozenset(own)] > 1 or (mark in ",;|#" and leading.issuperset(own)):
                return label
    return None


def _whole(label: str) -> str:
    number = as_number(label) if _FLOAT.fullmatch(label) else None
    return str(int(number)) if number is not None and number.is_integer() else label
