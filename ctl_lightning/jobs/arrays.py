"""Checking the lists, arrays and Series that Python callers pass."""

from collections.abc import Sized
from typing import Any

import numpy as np

from ctl_lightning.core.errors import UserError, require


def as_texts(values: Any) -> tuple[list[str], list[str] | None]:
    """The texts, and the second texts if there are two columns."""
    require(
        not isinstance(values, str | bytes), "Expected several texts, and got one string. Put it in a list."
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
        require(not _is_missing(label), f"Label {row} is missing. Drop the rows that have no label.")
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
    return classes, positions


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
