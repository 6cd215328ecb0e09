"""Labels as they come back from a spreadsheet."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.phrases import quoted
from ctl_lightning.tables.cells import as_text
from ctl_lightning.tables.labels import SPREADSHEET_ERRORS, UNLABELLED, class_key

_TYPO = 0.8
_BLANKS = {*map(class_key, {"", "nan", UNLABELLED, *SPREADSHEET_ERRORS})}


class LabelReader:
    """Finds a label however it is spelled. One that is not known is added to `labels`, unless it looks like a typo."""

    def __init__(
        self, known: Sequence[str], has_several: bool, cure: str, separator: str | None = None
    ) -> None:
        self.labels, self._known = list(known), len(known)
        self._has_several, self._cure = has_several, cure
        self._marks = re.escape(separator) if separator else "[|;,]"
        self._positions = {class_key(label): position for position, label in enumerate(known)}

    @property
    def new(self) -> list[str]:
        return self.labels[self._known :]

    def __call__(self, cell: Any, where: str) -> tuple[int, ...] | None:
        """Positions among `labels`, or None for a blank. Of several labels, `[]` or `none` is none of them."""
        if self._has_several and isinstance(cell, list | tuple | set):
            return tuple(self._position(as_text(name), where) for name in cell)
        text = as_text(cell)
        if class_key(text) in _BLANKS - self._positions.keys():
            return None
        if not self._has_several or class_key(text) in self._positions:
            return (self._position(text, where),)
        names = [name.strip(" '\"") for name in re.split(self._marks, text.strip("[]"))]
        return tuple(self._position(name, where) for name in names if name and text.lower() != "none")

    def _position(self, label: str, where: str) -> int:
        key = class_key(label)
        if key not in self._positions:
            is_cut_short = len(key) > 2 and any(own.startswith(key) for own in self._positions)
            is_near = get_close_matches(key, self._positions, 1, _TYPO) or is_cut_short
            is_swapped = sorted(key) in map(sorted, self._positions)
            require(
                not (is_near or is_swapped) or any(map(str.isdigit, key)),
                f"{where}: there is no label {quoted(label)}.{did_you_mean(label, self.labels)} {self._cure}",
            )
            self._positions[key] = len(self.labels)
            self.labels.append(label)
        return self._positions[key]
