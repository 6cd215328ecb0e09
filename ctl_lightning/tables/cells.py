"""What one cell holds, whichever format it came from."""

import json
import re
import unicodedata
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


def alone(cell: Any) -> Any:
    """A list of one value, as annotation tools store a choice, stands for that value."""
    return (cell[0] if cell else None) if isinstance(cell, list) and len(cell) < 2 else cell


def trimmed(cell: Any) -> str:
    return as_string(cell).strip().strip(_INVISIBLE).strip()


def as_text(cell: Any) -> str:
    """The cell as a model reads it: trimmed, with composed accents, and valid Unicode."""
    text = trimmed(cell)
    if text.isascii():
        return text
    # JSON can hold half an emoji, which tokenizers reject.
    return unicodedata.normalize("NFC", text).encode("utf-8", "replace").decode()


def as_number(value: str) -> float | None:
    return float(value.replace(",", ".")) if _NUMBER.fullmatch(value) else None
