"""Dotted paths into nested records: `review.text`, `annotations.0.result.value`."""

from collections.abc import Iterator
from typing import Any


def pick(value: Any, path: str) -> Any:
    """A list is entered by a position; without one, it gives the different values of its items."""
    if isinstance(value, dict):
        if path in value:
            return value[path]
        key = max((key for key in value if path.startswith(f"{key}.")), key=len, default=None)
        return None if key is None else pick(value[key], path[len(key) + 1 :])
    if not isinstance(value, list):
        return None
    first, _, rest = path.partition(".")
    if first.isdecimal():
        item = value[int(first)] if len(first) < 10 and int(first) < len(value) else None
        return pick(item, rest) if rest else item
    found = [pick(item, path) for item in value]
    flat = [
        cell
        for cells in found
        if cells is not None
        for cell in (cells if isinstance(cells, list) else [cells])
    ]
    return list({repr(cell): cell for cell in flat}.values()) or None


def paths(value: Any, path: str) -> Iterator[str]:
    """The paths to the plain values inside `value`, which lies at `path`."""
    for item in value[:3] if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) else ():
            yield from list(paths(inner, f"{path}.{key}")) or [f"{path}.{key}"]
