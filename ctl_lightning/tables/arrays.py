"""Checking the lists, arrays and Series that Python callers pass."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.tables.cells import trimmed
from ctl_lightning.tables.labels import several_labels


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


def as_labels(values: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes in their own type, and each example's position among them."""
    values = _sized(values)
    objects = _column(values, count, "labels")
    for row, label in enumerate(objects):
        require(
            not isinstance(label, list | tuple | set | frozenset | dict | np.ndarray),
            f"Label {row} is {label!r:.40}, and a text can have only one label. Give a string or a number.",
        )
        is_blank = _is_missing(label) or not trimmed(label)
        require(not is_blank, f"Label {row} is missing or blank. Drop the rows that have no label.")
    kinds = {isinstance(label, str) for label in objects}
    require(len(kinds) <= 1, "The labels mix strings and numbers. Convert them to one type.")
    labels = np.asarray(values).reshape(-1)
    require(
        labels.dtype.kind != "f" or np.array_equal(labels, labels.round()),
        "The labels are continuous scores, and a classifier needs classes. Round or bin them.",
    )
    classes, positions = np.unique(labels, return_inverse=True)
    require(
        len(classes) >= 2,
        f"The labels hold {len(classes)} class(es), and a classifier needs two. Add examples.",
    )
    several = several_labels([str(label) for label in classes])
    require(
        not several,
        f"{several!r} joins several labels, and a text can have only one. Keep one, or rename it.",
    )
    return classes, positions


def check_label_is_no_text(columns: Sequence[list[str]], labels: list[str], is_named: bool) -> None:
    """In a table of two columns, one may be the label. Under another spelling, only its name makes that sure."""
    for column in columns:
        if len(set(column)) == len(set(labels)) == len(set(zip(column, labels, strict=True))):
            cure = "would be read as the other text of a pair. Pass only the texts, such as frame['text']."
            require(not is_named and column != labels, f"One of the two columns holds the labels, and {cure}")
            log.warning(f"One of the two columns has one value for each class. If it is the label, it {cure}")


def as_groups(values: Any, count: int) -> list[str | None]:
    if values is None:
        return [None] * count
    return [None if _is_missing(group) else str(group) for group in _column(_sized(values), count, "groups")]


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
