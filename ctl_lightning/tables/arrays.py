"""Checking the lists, arrays and Series that Python callers pass."""

from collections.abc import Mapping, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import LabelSet
from ctl_lightning.tables.cells import trimmed
from ctl_lightning.tables.labels import are_vectors, several_labels

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def as_texts(values: Any) -> tuple[list[str], list[str] | None]:
    """The texts, and the second texts if there are two columns."""
    require(not isinstance(values, str | bytes), "Expected several texts, and got one. Put it in a list.")
    names = getattr(values, "column_names", None) or (isinstance(values, Mapping) and list(values))
    require(not names, f"Expected texts, and got a whole data set. Pass its column of texts, one of {names}.")
    table = _table(values)
    require(table.shape[1:] in ((1,), (2,)), f"The texts have the shape {table.shape}. Pass 1 column, or 2.")
    for (row, _), text in np.ndenumerate(table):
        if not isinstance(text, str):
            raise UserError(f"Text {row} is {text!r:.40}, not a string. Drop that row, or fill it with text.")
    return table[:, 0].tolist(), table[:, 1].tolist() if table.shape[1] == 2 else None


def as_labels(values: Any, count: int) -> tuple[np.ndarray, list[str]]:
    """The classes in their own type, and each example's label as an `Example` spells it."""
    rows, is_several = _label_rows(values)
    require(len(rows) == count, f"There are {count} texts, but {len(rows)} labels. Give one for each text.")
    for number, label in ((number, label) for number, row in enumerate(rows) for label in row):
        if _is_missing(label) or not trimmed(label):
            raise UserError(f"Label {number} is missing or blank. Drop what is missing, blank or nested.")
        if isinstance(label, (*_COLLECTIONS, dict)):
            raise UserError(f"Label {number} is {label!r:.40}. Give one label each, or each text a list.")
    cells = [label for row in rows for label in row]
    require(len({isinstance(c, str) for c in cells}) < 2, "The labels mix strings and numbers. Use one type.")
    are_whole = not any(float(cell) % 1 for cell in cells if isinstance(cell, Real))
    require(are_whole, "The labels are continuous scores, and a classifier needs classes. Round or bin them.")
    if _is_matrix(rows):
        classes = np.asarray(getattr(values, "columns", np.arange(len(rows[0]))))
        require(len(set(map(str, classes))) == len(classes), "Two label columns share a name. Rename one.")
        return classes, [LabelSet(map(str, classes[np.flatnonzero(row)])) for row in rows]
    classes = np.unique(np.asarray(cells if is_several or not hasattr(values, "dtype") else values))
    names = {label: str(label) for label in classes}
    if is_several:
        return classes, [LabelSet(names[label] for label in row) for row in rows]
    require(len(classes) >= 2, f"The labels hold {len(classes)} class(es), and a classifier needs two.")
    joined = several_labels(names.values())
    require(not joined, f"{joined!r} joins several labels. Give each text a list of them, or rename it.")
    return classes, [names[label] for label in cells]


def as_matrix(labels: Any, classes: np.ndarray) -> np.ndarray:
    """`[texts, classes]` of 0 and 1, from several labels in any form that `as_labels` takes."""
    if {*getattr(labels, "columns", ())} == {*classes}:
        labels = labels[list(classes)]
    rows, _ = _label_rows(labels)
    if not _is_matrix(rows):
        return np.array([[label in row for label in classes.tolist()] for row in rows], dtype=int)
    require(len(rows[0]) == len(classes), f"Each row of labels needs a 0 or 1 for {len(classes)} classes.")
    return np.array(rows, dtype=int)


def check_label_is_no_text(columns: Sequence[list[str]], labels: list[str], is_named: bool) -> None:
    """In a table of two columns, one may be the label. Under another spelling, only a name makes that likely."""
    cure = "would be read as the other text of a pair. Pass only the texts, such as frame['text']."
    for column in columns:
        if len(set(column)) == len(set(labels)) == len(set(zip(column, labels, strict=True))):
            require(not is_named and column != labels, f"One of the two columns holds the labels, and {cure}")


def as_groups(values: Any, count: int, name: str = "groups") -> list[str | None]:
    """Each text's group as a string, or None where it is missing."""
    table = _table([None] * count if values is None else values)
    require(table.shape == (count, 1), f"There are {count} texts, but {table.shape} {name}. Give one each.")
    return [None if _is_missing(group) else str(group) for group in table.flat]


def _is_matrix(rows: list[list[Any]]) -> bool:
    """Whether several labels come as rows of 0 and 1, and not as lists of names. Refuses any other number there."""
    distinct = set(map(tuple, rows))
    has_names = any(isinstance(cell, str) for row in distinct for cell in row)
    if has_names or not are_vectors([tuple(map(trimmed, row)) for row in distinct]):
        return False
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]) or not set(row) <= {0, 1}:
            raise UserError(f"Row {number} of the labels is {row!r:.60}. Give each label a 0 or a 1.")
    return True


def _label_rows(values: Any) -> tuple[list[list[Any]], bool]:
    """(each text's labels, whether a text can have several)."""
    table = _table(values)
    if table.shape[1] == 1 and len(table) and all(isinstance(row, _COLLECTIONS) for row in table.flat):
        return [list(row) for row in table.flat], True
    return table.tolist(), table.shape[1] > 1


def _table(values: Any) -> np.ndarray:
    """A row for each text, whatever holds them."""
    require(values is not None, "Expected a list, an array or a Series, and got None.")
    if hasattr(values, "toarray"):
        values = values.toarray()
    table = np.asarray(values if isinstance(values, Sized) else list(values), dtype=object)
    return table.reshape(-1, 1) if table.ndim < 2 else table


def _is_missing(value: Any) -> bool:
    """NaN differs from itself, and pandas.NA does not know."""
    return value is None or str(value != value) in ("True", "<NA>")
