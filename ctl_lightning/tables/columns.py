"""Chooses the text and label columns: as asked, else by their names, else by what they hold."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import Any

from ctl_lightning.core.errors import UserError, did_you_mean, require
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.tables import names
from ctl_lightning.tables.cells import as_list, paths, pick, trimmed
from ctl_lightning.tables.labels import class_key
from ctl_lightning.tables.profiles import Profile, profile
from ctl_lightning.tables.rows import Rows, empty

Column = str | int | None


def column_list(columns: Any) -> list[Column]:
    """The columns in a list, which may be written out as "[toxic, threat]". One column is a list of one."""
    if isinstance(columns, str) and re.fullmatch(r"\s*\[.+\]\s*", columns):
        found = re.findall(r""""[^"]*"|'[^']*'|[^,\s][^,]*""", columns.strip()[1:-1])
        return [name.strip().strip("\"'") for name in found]
    return as_list(columns)


def expected_names(*columns: Any) -> list[str]:
    """Those of the columns that are given by name."""
    given = (column for own in columns for column in column_list(own))
    return [column for column in given if isinstance(column, str) and not column.strip().isdecimal()]


class ColumnChooser:
    """Hands out each column of a table at most once. Ask for the named columns before the guessed ones."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.taken: dict[str, str] = {}
        if not rows.columns or next(iter(rows), None) is None:
            raise empty(rows.source)
        self._first = next(iter(rows))[1]
        cells = (cell for _, row in islice(rows, 200) for cell in row.items())
        self.paths = list(dict.fromkeys(path for name, cell in cells for path in paths(cell, name)))
        self.columns = list(dict.fromkeys(rows.columns + self.paths[:500]))

    def find(self, column: str | int) -> str | None:
        """The column that a name in any case, a position or a dotted path stands for."""
        columns, spelled = self.rows.columns, str(column).strip()
        if isinstance(column, str) and column in columns:
            return column
        if spelled.isdecimal() and len(spelled) < 10 and int(spelled) < len(columns):
            return columns[int(spelled)]
        if "." in spelled and any(pick(row, spelled) is not None for _, row in self.rows):
            return spelled
        alike = {names.key(name): name for name in reversed(self.columns)}
        return None if spelled.startswith("-") else alike.get(names.key(spelled))

    def named(self, column: Column, role: str) -> str | None:
        """The column that the user gave for `role`."""
        if column is None:
            return None
        name = self.find(column)
        if name is None:
            raise self._refusal(f"no column {column!r}.{did_you_mean(str(column), self.columns)}", role)
        both = f"both {self.taken.get(name)}_column and {role}_column"
        require(name not in self.taken, f"{self.show(name)} is given as {both}. Choose a column for each.")
        return self._take(name, role)

    def remembered(self, column: Column, role: str) -> str | None:
        """The column that served as `role` in another file, if this one has it too."""
        name = column is not None and self.find(column)
        if not name or name in self.taken:
            return None
        if not expected_names(column) and name != column:  # a position proves little
            looks = self._head[name]
            if (looks.could_be_text and (looks.is_varied or looks.length > 20)) != (role in ("text", "pair")):
                return None
        return self._take(name, role)

    def named_pair(self, text: str | None = None, pair: str | None = None) -> tuple[str, str] | None:
        """Two columns whose names say that they are a pair, and that agree with what is chosen already."""
        usable = {names.key(name): name for name in (*reversed(self._free()), text, pair) if name}
        for first, second in ((usable.get(a), usable.get(b)) for a, b in names.PAIRS):
            if first and second and text in (None, first) and pair in (None, second):
                return self._take(first, "text"), self._take(second, "pair")
        return None

    def text(self) -> str:
        """The column `text`; else one of words with a familiar name; else by far the longest."""
        for name in self._free("text"):
            return self._take(name, "text", [path for path in self.paths if names.ends_in(path, names.TEXT)])
        length = {name: self._head[name].length for name in self.text_candidates()}
        longest = max(length.values())
        # A familiar name counts for nothing over a few words beside a column of paragraphs.
        close = [name for name in length if length[name] > longest / 2 or not longest]
        familiar = [name for name in length if names.ends_in(name, names.TEXT) and length[name] > longest / 8]
        chosen = [name for name in familiar if name in close] or familiar or close
        chosen = [name for name in chosen if name not in self.paths] or chosen
        if len(chosen) > 1:
            raise self._refusal("several columns of text. A pair takes pair_column.", "text", length)
        return self._take(chosen[0], "text", [name for name in length if length[name] > 20])

    def text_candidates(self) -> list[str]:
        """The columns that could hold the texts. Refuses a table that has none."""
        looks, labels = self._head, self._free("label") + self._free("labels")
        wordy = [name for name in self._contents() if looks[name].could_be_text and name not in labels]
        varied = [name for name in wordy if looks[name].is_varied]
        familiar = [name for name in self._free() if names.ends_in(name, names.TEXT) or not self.columns[1:]]
        # Where the texts are missing, a column of categories must not stand in for them.
        blank = [name for name in familiar if not looks[name].filled]
        chosen = varied or blank[:1] or familiar + [name for name in wordy if looks[name].length > 20]
        if not chosen:
            raise self._refusal("no column that holds text.", "text")
        return chosen

    def label(self) -> str:
        """The column `label`; else one with a familiar name; else the only one of short, repeated values."""
        if len(self.rows.questions) > 1:
            raise self._refusal("answers to several questions.", "label", self.rows.questions)
        answered = [name for name in self.rows.questions if name not in self.taken]
        for name in answered + self._free("label") + self._free("labels"):
            return self._take(name, "label", [own for own in self.paths if names.ends_in(own, names.LABEL)])
        looks = profile(self.rows, self.columns)
        for name in self.rows.unsaved:  # it may be the label, though it looks blank
            looks[name].filled, looks[name].could_be_label = max(own.filled for own in looks.values()), True
        filled = [name for name in self._contents() if looks[name].filled]
        familiar = [name for name in filled if names.ends_in(name, names.LABEL)]
        lists = [name for name in self._free() if isinstance(self._first.get(name), list)]
        lists = [name for name in lists if names.ends_in(name, names.LABELS)]
        if len(lists) == 1 and set(familiar) <= set(lists):
            return self._take(lists[0], "label")
        flags = [name for name in filled if looks[name].is_flag]
        fullest = max(own.filled for own in looks.values())
        filled = [name for name in filled if looks[name].filled > fullest / 20] or filled
        classes = [name for name in filled if looks[name].could_be_label]
        # Columns that are merely short let the check of the labels say what is wrong with them.
        chosen = (
            [name for name in familiar if looks[name].could_be_label]
            or [name for name in familiar if looks[name].length <= 60]
            or classes
            or [name for name in filled if looks[name].length <= 60 and not looks[name].has_dates]
        )
        chosen = [name for name in chosen if name not in self.paths] or chosen
        is_sure = len(chosen) == 1 and names.ends_in(chosen[0], names.SURELY_LABEL)
        if flags[1:] and set(flags) & set(chosen) and not is_sure:
            form = ", ".join(str(self.public(name)) for name in flags[:100])
            fault = f'several columns of 0 and 1. For a label each, give --label_column "[{form}]".'
            raise self._refusal(fault, "label", chosen + flags + classes)
        if not chosen:
            raise self._refusal("no column that holds labels, or needs --separator.", "label")
        if len(chosen) > 1:
            raise self._refusal("several columns that could be the label.", "label", chosen + classes)
        return self._take(chosen[0], "label", classes)

    def label_among(self, classes: Iterable[str]) -> str | None:
        """The column that holds these classes, or else one that is named as labels are."""
        keys, half = set(map(class_key, classes)), max(looks.filled for looks in self._head.values()) / 2
        held = {name: map(class_key, self._head[name].counts.elements()) for name in self._contents()}
        likely = [name for name in held if sum(key in keys for key in held[name]) > half]
        chosen = [name for name in likely or held if names.ends_in(name, names.LABEL)] or likely
        return self._take(chosen[0], "label") if len(chosen) == 1 else None

    def public(self, name: str) -> str | int:
        """What the user would type for this column."""
        if self.rows.form.header or name not in self.rows.columns:
            return name
        return self.rows.columns.index(name)

    def show(self, name: str) -> str:
        """The column, for a message."""
        if self.rows.form.header:
            return quoted(name, 60)
        return f"column {self.public(name)} ({quoted(trimmed(self._first.get(name)), 30)})"

    def _take(self, name: str, role: str, rivals: Iterable[str] = ()) -> str:
        if name in self.rows.unsaved:
            fault = f"{self.show(name)} holds formulas with no saved values"
            raise UserError(f"In {self.rows.source}, {fault}. Open the workbook, and save it.")
        self.taken[name] = role
        others = listed([self.show(rival) for rival in rivals if rival not in self.taken])
        if others:
            self.rows.notes.append(f"The {role} is {self.show(name)}, not {others}. See {role}_column.")
        return name

    @cached_property
    def _head(self) -> dict[str, Profile]:
        return profile(islice(self.rows, 2_000), self.columns)

    def _free(self, key: str | None = None) -> list[str]:
        return [name for name in self.columns if name not in self.taken and key in (None, names.key(name))]

    def _contents(self) -> list[str]:
        return [name for name in self._free() if not names.is_bookkeeping(name)]

    def _refusal(self, fault: str, role: str, candidates: Iterable[str] = ()) -> UserError:
        shown = listed(list(map(self.show, dict.fromkeys(candidates or self.columns))), 20)
        lead = "See" if self.rows.form.header else "It has no header, so give a position. See"
        return UserError(f"{self.rows.source} has {fault} {lead} {shown}. Set {role}_column to one of them.")
