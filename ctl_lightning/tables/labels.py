"""Gives each class one spelling, and refuses columns that do not hold classes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.tables.cells import as_number

UNLABELLED = "-1"
SPREADSHEET_ERRORS = frozenset({"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"})
# 1.0, 1,0 and 1e+00, but neither 007 nor 1,000, which say more than their value does.
_FLOAT = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.0*|,00?|(\.\d+)?[eE][+-]\d\d?|\.\d+[eE]\d\d?|[eE]00?)")
_DECIMAL = re.compile(r"-?\d+,(0+|50?|[27]5)")
_LIST = re.compile(r"""[\[({]\s*(['"]).*\1\s*,?\s*(['"]).+\2\s*[\])}]""")


def class_key(label: str) -> str:
    """Equal for labels that differ only by case, by spaces, or as 1 differs from 1.0."""
    return " ".join(_whole(unicodedata.normalize("NFKC", label)).casefold().split())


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
        merged += [
            f"{quoted(label)} as {quoted(spelling)}" for label in labels if _whole(label) != _whole(spelling)
        ]
    return chosen, [f"Some values differ only by case or spaces. Read {listed(merged)}."] if merged else []


def check_classes(counts: Counter[str], column: str, may_be_joined: bool = True) -> None:
    """`column` names the column and its file, for the message."""
    if may_be_joined and (several := several_labels(counts)):
        raise UserError(
            f"{column} holds several labels in a cell, such as {quoted(several)}. Set label_separator to the mark "
            "between them; or, if each combination is a class, give it a name of its own."
        )
    rows, numbers = counts.total(), [as_number(label) for label in counts]
    values = [number for number in numbers if number is not None]
    is_numeric = len(values) >= 0.9 * len(counts)
    some = listed([quoted(label) for label in list(counts)[:3]])
    found = f"{len(counts):,} different values in {rows:,} rows, such as {some}"
    if is_numeric and not all(value.is_integer() for value in values):
        most = 10 if all(-1 <= value <= 1 for value in values) else 20  # half stars are classes
        if len(counts) > most or (rows > 5 and len(counts) > rows * 0.75):
            raise UserError(
                f"{column} holds scores, not classes: {found}. "
                "Round them into a few classes, or set label_column to another column."
            )
    if rows >= 10 and len(counts) > rows * (0.5 if is_numeric and rows >= 50 else 0.9):
        raise UserError(
            f"{column} holds ids or free text, not classes: {found}. "
            "Set label_column to a column whose values repeat."
        )


def several_labels(labels: Collection[str]) -> str | None:
    """A cell that joins labels. In a class such as 'Food, drink' or 'food#price', the parts do not move about."""
    if written_list := next(filter(_LIST.fullmatch, labels), None):
        return written_list
    for mark in ",;|#+/& ":
        parts = {
            label: [part.strip() for part in class_key(label).strip("[]").split(mark)] for label in labels
        }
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
