"""What one cell holds, whichever format it came from, and how a dotted path finds a nested one."""

import json
import re
import unicodedata
from collections.abc import Iterator
from datetime import date, time
from typing import Any

_NUMBER = re.compile(r"[+-]?(\d{1,40}([.,]\d{0,40})?|\.\d{1,40})([eE][+-]?\d{1,2})?")
_INVISIBLE = "\x00\x1a\u200b\ufeff"


def as_string(cell: Any) -> str:
    """The cell as a spreadsheet would show it; a missing value is ''."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:  # NaN is how pandas marks a missing value
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=as_string)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "backslashreplace")
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def trimmed(cell: Any) -> str:
    """Without spaces or invisible marks at either end."""
    return as_string(cell).strip().strip(_INVISIBLE).strip()


def as_text(cell: Any) -> str:
    """The cell as a model reads it: trimmed, with composed accents, and valid Unicode."""
    text = trimmed(cell)
    if text.isascii():
        return text
    # JSON can hold half an emoji, which tokenizers reject.
    return unicodedata.normalize("NFC", text).encode("utf-8", "replace").decode()


def as_number(value: str) -> float | None:
    """With a decimal point or a decimal comma."""
    return float(value.replace(",", ".")) if _NUMBER.fullmatch(value) else None


def as_list(cell: Any) -> list[Any]:
    """A single value is a list of one."""
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def alone(cell: Any) -> Any:
    """A list of one value, as labelling tools store a choice, stands for that value."""
    if isinstance(cell, list) and len(cell) < 2:
        return next(iter(cell), None)
    return cell


def pick(value: Any, path: str) -> Any:
    """What lies at `review.text` or `tags.0`. Without a position, a list gives the different values of its items."""
    if isinstance(value, dict) and path in value:
        return value[path]
    if isinstance(value, list):
        if path.partition(".")[0].isdecimal():
            return pick({str(position): item for position, item in enumerate(value)}, path)
        cells = (cell for item in value for cell in as_list(pick(item, path)) if cell is not None)
        return list({repr(cell): cell for cell in cells}.values()) or None
    if not isinstance(value, dict):
        return None
    key = max((key for key in value if path.startswith(f"{key}.")), key=len, default="")
    return pick(value.get(key), path[len(key) + 1 :])


def paths(value: Any, path: str) -> Iterator[str]:
    """The paths to the plain values inside `value`, which lies at `path`."""
    for item in as_list(value)[:3]:
        if isinstance(item, dict):
            for key, inner in item.items():
                yield from list(paths(inner, f"{path}.{key}")) or [f"{path}.{key}"]
