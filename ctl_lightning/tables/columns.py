"""Chooses the text and label columns: as asked, else by their names, else by what they hold."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

from ctl_lightning.core.errors import UserError, did_you_mean, require
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.tables import names, nested
from ctl_lightning.tables.cells import alone, as_text, trimmed
from ctl_lightning.tables.labels import class_key
from ctl_lightning.tables.profiles import Profile, profile
from ctl_lightning.tables.rows import Row, Rows, empty

Column = str | int | None


def expected_names(*columns: Column) -> list[str]:
    """Those of the columns that are given by name."""
    return [column for column in columns if isinstance(column, str) and not column.strip().isdecimal()]


class ColumnChooser:
    """Hands out each column of a table at most once. Ask for the named columns before the guessed ones."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.taken: dict[str, str] = {}
        self._first_row = next(iter(rows), None)
        if self._first_row is None:
            raise empty(rows.source)
        cells = (cell for _, row in islice(rows, 200) for cell in row.items())
        self.paths = list(dict.fromkeys(path for name, cell in cells for path in nested.paths(cell, name)))
        self.columns = list(dict.fromkeys(rows.columns + self.paths[:500]))

    def named(self, column: Column, role: str) -> str | None:
        """The column that the user gave for `role`, by name or position."""
        if column is None:
            return None
        name = self.find(column)
        if name is None:
            hint = did_you_mean(str(column), self.columns) if self.rows.form.header else ""
            raise UserError(
                f"{self.rows.source} has no column {column!r}.{hint} "
                f"{self._choices(self.columns, role, 'Its columns are')}"
            )
        if name in self.taken:
            raise UserError(
                f"{self.show(name)} is given as both {self.taken[name]}_column and {role}_column. "
                "Choose a different column for each."
            )
        return self.take(name, role)

    def find(self, column: str | int) -> str | None:
        columns, spelled = self.rows.columns, str(column).strip()
        if isinstance(column, str) and column in columns:
            return column
        if spelled.isdecimal() and len(spelled) < 10 and int(spelled) < len(columns):
            return columns[int(spelled)]
        if spelled.startswith("-"):
            return None
        if "." in spelled and any(nested.pick(row, spelled) is not None for _, row in self.rows):
            return spelled
        return next((name for name in self.columns if names.key(name) == names.key(spelled)), None)

    def remembered(self, column: Column, role: str) -> str | None:
        """The column that served as `role` in another file, if this one has it too."""
        name = None if column is None else self.find(column)
        if name is None or name in self.taken:
            return None
        if not expected_names(column) and name != column:  # a position proves little
            looks = self._head.get(name)
            is_text = looks is not None and looks.could_be_text and (looks.is_varied or looks.length > 20)
            if is_text != (role in ("text", "pair")):
                return None
        return self.take(name, role)

    def take(self, name: str, role: str) -> str:
        self.taken[name] = role
        return name

    def named_pair(self, text: str | None = None, pair: str | None = None) -> tuple[str, str] | None:
        """Two columns whose names say that they are a pair, and that agree with what is chosen already."""
        usable = {names.key(name): name for name in (*reversed(self._free()), text, pair) if name}
        for first, second in ((usable.get(a), usable.get(b)) for a, b in names.PAIRS):
            if first and second and text in (None, first) and pair in (None, second):
                return self.take(first, "text"), self.take(second, "pair")
        return None

    def text(self) -> str:
        free = self._free()
        if exact := [name for name in free if names.key(name) == "text"]:
            return self._take_beside_nested(exact[0], "text", names.TEXT)
        candidates = self.text_candidates()
        if candidates[0] not in self._head:
            return self.take(candidates[0], "text")
        varied = [name for name in candidates if self._head[name].is_varied] or candidates
        by_length = sorted(varied, key=lambda name: -self._head[name].length)
        longest = self._head[by_length[0]].length
        # A familiar name counts for nothing over a few words beside a column of paragraphs.
        close = [name for name in by_length if self._head[name].length > longest / 2]
        familiar = [
            name
            for name in by_length
            if names.ends_in(name, names.TEXT) and self._head[name].length > longest / 8
        ]
        chosen = [name for name in familiar if name in close] or familiar or close
        chosen = [name for name in chosen if name not in self.paths] or chosen
        if len(chosen) > 1:
            raise UserError(
                f"{self.rows.source} has more than one column of text. "
                f"{self._choices(varied, 'text', 'The candidates are')} "
                "For a pair of texts, set pair_column too."
            )
        if others := [name for name in by_length if name != chosen[0] and self._head[name].length > 20]:
            self.rows.notes.append(
                f"The text is {self.show(chosen[0])}, and not {listed(list(map(self.show, others)))}. "
                "Set text_column or pair_column to change that."
            )
        if not familiar and self._head[chosen[0]].could_be_label and not self._head[chosen[0]].is_varied:
            self.rows.notes.append(
                f"The text is {self.show(chosen[0])}, whose few values repeat. Set text_column if not."
            )
        return self.take(chosen[0], "text")

    def text_candidates(self) -> list[str]:
        free = [name for name in self._free() if name in self._head]
        blank = [name for name in self._free() if name not in free and names.ends_in(name, names.TEXT)]
        if blank and not any(self._head[name].could_be_text and self._head[name].is_varied for name in free):
            return blank[:1]  # the texts are missing, and a column of categories must not stand in for them
        wordy = [name for name in free if self._head[name].could_be_text and not _is_bookkeeping(name)]
        # Where names and looks both fail, a column may still be the only one there is.
        candidates = [name for name in wordy if names.key(name) not in ("label", "labels")] or [
            name for name in self._free() if names.ends_in(name, names.TEXT) or len(self.rows.columns) == 1
        ]
        if not any(name in self._head for name in candidates):
            raise UserError(
                f"{self.rows.source} has no column that holds text. "
                f"{self._choices(self.columns, 'text', 'Its columns are')}"
            )
        return [name for name in candidates if name in self._head]

    def label(self) -> str:
        free = self._free()
        exact = [name for key in ("label", "labels") for name in free if names.key(name) == key]
        first = self._first_row[1] if self._first_row else {}
        lists = [
            name for name in names.EXPORTED_LABELS if name in self.paths or isinstance(first.get(name), list)
        ]
        if exact or lists:
            return self._take_beside_nested([*exact, *lists][0], "label", names.LABEL | {"accept"})
        profiles = profile(self.rows, self.columns)
        fullest = max((looks.filled for looks in profiles.values()), default=0)
        filled = [name for name in free if name in profiles and not _is_bookkeeping(name)]
        familiar = [name for name in filled if names.ends_in(name, names.LABEL)]
        lists = [
            name for name in free if isinstance(first.get(name), list) and names.ends_in(name, names.LABELS)
        ]
        if len(lists) == 1 and not set(familiar) - set(lists):
            return self.take(lists[0], "label")
        filled = [name for name in filled if profiles[name].filled > fullest / 20] or filled
        classes = [name for name in filled if profiles[name].could_be_label]
        # The last two choices let the check of the labels say what is wrong with them.
        candidates = (
            [name for name in familiar if profiles[name].could_be_label]
            or [name for name in familiar if profiles[name].length <= 60]
            or classes
            or [name for name in filled if profiles[name].length <= 60 and not profiles[name].dates]
        )
        if not candidates:
            one_column = " Separate text and label by a comma, a semicolon or a tab." * (
                len(self.rows.columns) == 1
            )
            raise UserError(
                f"{self.rows.source} has no column that holds labels.{one_column} "
                f"{self._choices(self.columns, 'label', 'Its columns are')}"
            )
        if len(plain := [name for name in candidates if name not in self.paths]) == 1:
            candidates, classes = plain, list(dict.fromkeys(candidates + classes))
        if len(candidates) > 1:
            raise UserError(
                f"{self.rows.source} has more than one column that could be the label. "
                f"{self._choices(list(dict.fromkeys(candidates + classes)), 'label', 'The candidates are')}"
            )
        if others := [self.show(name) for name in classes if name != candidates[0]]:
            self.rows.notes.append(
                f"The label is {self.show(candidates[0])}, and not {listed(others)}. "
                "Set label_column to change that."
            )
        return self.take(candidates[0], "label")

    def label_among(self, classes: Iterable[str]) -> str | None:
        """The column that holds these classes, or else one that is named as labels are."""
        keys = set(map(class_key, classes))
        head = [row for _, row in islice(self.rows, 200)]
        free = [name for name in self._free() if not _is_bookkeeping(name)]
        hits = {
            name: sum(class_key(trimmed(alone(nested.pick(row, name)))[:200]) in keys for row in head)
            for name in free
        }
        likely = [name for name in free if hits[name] > len(head) / 2]
        familiar = [name for name in likely or free if names.ends_in(name, names.LABEL)]
        candidates = familiar or likely
        return self.take(candidates[0], "label") if len(candidates) == 1 else None

    def matching(self, where: Mapping[str, Any]) -> Rows:
        """The rows in which each column holds its value, or one of its list. Values compare as labels do."""
        rows, wanted = self.rows, {}
        for column, values in where.items():
            if (name := self.find(column)) is None:
                raise UserError(
                    f"{rows.source} has no column {column!r} for `where`.{did_you_mean(str(column), self.columns)} "
                    f"Its columns are {listed(list(map(self.show, self.columns)))}."
                )
            values = values if isinstance(values, list | tuple) else [values]
            wanted[name] = {class_key(as_text(value)) for value in values}

        def scan() -> Iterator[tuple[int, Row]]:
            for number, row in rows.scan():
                if all(
                    class_key(as_text(alone(nested.pick(row, name)))) in keys for name, keys in wanted.items()
                ):
                    yield number, row

        require(
            next(scan(), None), f"No row of {rows.source} has {dict(where)}. Check the values in `where`."
        )
        return replace(rows, scan=scan)

    def public(self, name: str) -> str | int:
        """What the user would type for this column."""
        return (
            name if self.rows.form.header or name not in self.rows.columns else self.rows.columns.index(name)
        )

    def show(self, name: str) -> str:
        return quoted(name, 60) if self.rows.form.header else f"column {self.public(name)}"

    def _take_beside_nested(self, name: str, role: str, familiar: frozenset[str]) -> str:
        rivals = [path for path in self._free() if path != name and names.ends_in(path, familiar)]
        if rivals := [
            self.show(path) for path in rivals if path in self.paths or path in names.EXPORTED_LABELS
        ]:
            self.rows.notes.append(
                f"The {role} is {self.show(name)}, and not {listed(rivals)}. Set {role}_column to change that."
            )
        return self.take(name, role)

    @cached_property
    def _head(self) -> dict[str, Profile]:
        return profile(islice(self.rows, 2_000), self.columns)

    def _free(self) -> list[str]:
        return [name for name in self.columns if name not in self.taken]

    def _choices(self, columns: list[str], role: str, lead: str) -> str:
        if self.rows.form.header:
            return f"{lead} {listed(list(map(self.show, columns)), 20)}. Set {role}_column to one of them."
        first = self._first_row[1] if self._first_row else {}
        shown = [f"{self.public(name)} ({quoted(str(first.get(name) or ''), 30)})" for name in columns]
        return f"It has no header. {lead} {listed(shown, 20)}. Set {role}_column to one of these positions."


def _is_bookkeeping(name: str) -> bool:
    """`review_id` numbers the rows, but `Class Index` numbers the classes."""
    words = names.words(name)
    return words[:1] == ["unnamed"] or (
        names.ends_in(name, names.BOOKKEEPING) and words[0] not in names.LABEL
    )
