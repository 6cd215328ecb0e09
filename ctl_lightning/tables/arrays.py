"""Checking the lists, arrays and Series that Python callers pass."""

from collections.abc import Mapping, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import LabelSet
from ctl_lightning.tables.cells import trimmed
from ctl_lightning.tables.labels import several_labels

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_MIXED = "The labels mix strings and numbers. Convert them to one type."
_CONTINUOUS = "The labels are continuous scores, and a classifier needs classes. Round or bin them."


def as_texts(values: Any) -> tuple[list[str], list[str] | None]:
    """The texts, and the second texts if there are two columns."""
    require(
        not isinstance(values, str | bytes), "Expected several texts, and got one string. Put it in a list."
    )
    if names := getattr(values, "column_names", None) or (isinstance(values, Mapping) and list(values)):
        raise UserError(
            f"Expected texts, and got a whole data set. Pass its column of texts, one of {names}."
        )
    table = np.asarray(_sized(values), dtype=object)
    table = table[:, None] if table.ndim == 1 else table
    require(
        table.ndim == 2 and table.shape[1] in (1, 2),
        f"Expected one column of texts, or two for pairs, and got the shape {table.shape}. Pass only the texts.",
    )
    for (row, _), text in np.ndenumerate(table):
        if not isinstance(text, str):
            raise UserError(f"Text {row} is {text!r:.40}, not a string. Drop that row, or fill it with text.")
    return table[:, 0].tolist(), table[:, 1].tolist() if table.shape[1] == 2 else None


def as_labels(values: Any, count: int) -> tuple[np.ndarray, list[str]]:
    """The classes in their own type, and each example's label as an `Example` spells it."""
    values = _sized(values)
    if several := _as_label_sets(values, count):
        return several
    objects = _column(values, count, "labels")
    for row, label in enumerate(objects):
        require(
            not isinstance(label, (*_COLLECTIONS, dict)),
            f"Label {row} is {label!r:.40}. Give each text a string or a number, or each text a list of them.",
        )
        is_blank = _is_missing(label) or not trimmed(label)
        require(not is_blank, f"Label {row} is missing or blank. Drop the rows that have no label.")
    kinds = {isinstance(label, str) for label in objects}
    require(len(kinds) <= 1, _MIXED)
    labels = np.asarray(values).reshape(-1)
    require(
        labels.dtype.kind != "f" or np.array_equal(labels, labels.round()),
        _CONTINUOUS,
    )
    classes, positions = np.unique(labels, return_inverse=True)
    require(
        len(classes) >= 2,
        f"The labels hold {len(classes)} class(es), and a classifier needs two. Add examples.",
    )
    joined = several_labels(names := [str(label) for label in classes])
    require(
        not joined, f"{joined!r} joins several labels. Give each text a list of its labels, or rename it."
    )
    return classes, [names[position] for position in positions]


def is_matrix(labels: Any) -> bool:
    """Whether several labels come as rows of 0 and 1, and not as lists of names."""
    table = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels, dtype=object)
    return table.ndim == 2 and table.shape[1] > 1 and set(table.flat) <= {0, 1}


def _as_label_sets(values: Any, count: int) -> tuple[np.ndarray, list[str]] | None:
    """From a matrix of 0 and 1, whose classes are its columns, or from a list of labels for each text."""
    table = values.toarray() if hasattr(values, "toarray") else np.asarray(values, dtype=object)
    if table.ndim == 1 and len(table) and all(isinstance(row, _COLLECTIONS) for row in table):
        rows = [list(row) for row in table]
    elif table.ndim == 2 and table.shape[1] > 1:
        rows = table.tolist()
    else:
        return None
    require(
        len(rows) == count,
        f"There are {count} texts, but {len(rows)} rows of labels. Give one for each text.",
    )
    cells = [cell for row in rows for cell in row]
    require(
        all(isinstance(c, str | Real | np.bool_) and not _is_missing(c) and trimmed(c) for c in cells),
        "Some of the labels are missing, blank or nested. Give each text a list of its labels, or a row of 0 and 1.",
    )
    require(len({isinstance(cell, str) for cell in cells}) <= 1, _MIXED)
    require(all(isinstance(cell, str) or cell == int(cell) for cell in cells), _CONTINUOUS)
    if is_matrix(rows):
        classes = np.asarray(getattr(values, "columns", np.arange(len(rows[0]))))
        require(
            len(set(map(str, classes))) == len(classes), "Two columns of labels share a name. Rename one."
        )
        rows = [classes[np.flatnonzero(row)].tolist() for row in rows]
    else:
        classes = np.unique(cells)
    names = {label: str(label) for label in classes}
    return classes, [LabelSet(names[label] for label in row) for row in rows]


def check_label_is_no_text(columns: Sequence[list[str]], labels: list[str], is_named: bool) -> None:
    """In a table of two columns, one may be the label. Under another spelling, only its name makes that sure."""
    for column in columns:
        if len(set(column)) == len(set(labels)) == len(set(zip(column, labels, strict=True))):
            cure = "would be read as the other text of a pair. Pass only the texts, such as frame['text']."
            require(not is_named and column != labels, f"One of the two columns holds the labels, and {cure}")
            log.warning(f"One of the two columns has one value for each class. If it is the label, it {cure}")


def as_groups(values: Any, count: int, name: str = "groups") -> list[str | None]:
    if values is None:
        return [None] * count
    return [None if _is_missing(group) else str(group) for group in _column(_sized(values), count, name)]


def _sized(values: Any) -> Any:
    require(values is not None, "Expected a list, an array or a Series, and got None.")
    return values if isinstance(values, Sized) else list(values)


def _column(values: Any, count: int, name: str) -> np.ndarray:
    column = np.asarray(values, dtype=object)
    require(
        column.shape in ((count,), (count, 1)),
        f"There are {count} texts, but the {name} have the shape {column.shape}. Give one for each text.",
    )
    return column.reshape(-1)


def _is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA has no truth value
        return True
