"""Keeping a text from running as a formula when a spreadsheet opens a CSV file."""

import re

_STARTS = "=+@-"
_NUMBER = re.compile(r"[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def no_formula(text: str) -> str:
    """After an apostrophe it stays text."""
    bare = text.strip()
    return f"'{text}" if len(bare) > 1 and bare[0] in _STARTS and not _NUMBER.fullmatch(bare) else text


def unguarded(text: str) -> str:
    """Undoes `no_formula`."""
    return re.sub(rf"^'(?=\s*[{_STARTS}])", "", text)
