"""From a file, a folder or a Hub id to labelled examples."""

import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import Example, LabelSet, has_several_labels, label_counts
from ctl_lightning.core.phrases import counted, quoted
from ctl_lightning.tables import labels, limits, names
from ctl_lightning.tables.cells import alone, as_list, as_text, pick
from ctl_lightning.tables.columns import ColumnChooser, expected_names
from ctl_lightning.tables.labels import SPREADSHEET_ERRORS, UNLABELLED, class_key
from ctl_lightning.tables.rows import Form, Reading, Row, Rows
from ctl_lightning.tables.sources import open_rows

Where = Mapping[str, Any] | None
ROLES = ("text", "pair", "label", "group")
_GRIDS = ("delimited", "xlsx", "xls", "ods")


@dataclass(frozen=True)
class Table:
    """What `read_examples` found. A column is a name, or a position where the file has no header."""

    source: str
    examples: list[Example]
    form: Form
    columns: list[str | int]  #: all that the file has
    roles: dict[str, str | int]  #: the columns of the `text` and the `label`, and of any `pair` and `group`
    skipped: int  #: rows with a blank text or label
    left_out: dict[str, int]  #: lines that are no rows: above the table, repeated header, total
    warnings: list[str]  #: what was guessed, merged or skipped

    @property
    def labels(self) -> dict[str, int]:
        """How many examples each class has. Of several labels, each counts by itself."""
        return dict(sorted(label_counts(self.examples).items()))

    def describe(self) -> str:
        """One line for a log."""
        columns = ", ".join(f"{role} from column {column!r}" for role, column in self.roles.items())
        return f"{self.source} ({self.form.describe()}): {counted(len(self.examples), 'row')}; {columns}."


class UnlabelledError(UserError):
    """No row has a label, as in the test split of a competition."""


def cell_text(rows: Rows, number: int, row: Row, column: str) -> str:
    """One cell as a text or a label."""
    cell = alone(pick(row, column))
    if isinstance(cell, list | dict):
        several = f"{quoted(column)} holds several values, {quoted(as_text(cell))}"
        raise UserError(f"{rows.where(number)}: {several}. Give each row one, or choose another column.")
    return as_text(cell)


class Collector:
    """`separator` stands between a cell's labels. The spellings of a `known` table are kept."""

    def __init__(self, chooser: ColumnChooser, separator: str | None, known: Table | None = None) -> None:
        self.chooser, self.rows, self.separator, self.known = chooser, chooser.rows, separator, known
        self.columns = {role: name for role in ROLES for name, own in chooser.taken.items() if own == role}
        self.is_several = bool(separator or (known and has_several_labels(known.examples)))
        self.skipped: dict[str, list[int]] = defaultdict(list)

    def read(self, where: Mapping[str, Any] | None) -> Table:
        """The examples of the rows that match `where`."""
        rows, chooser = self.rows, self.chooser
        examples = self._spelled_alike(self._collect(where or {}))
        text, label = (f"In {rows.source}, {chooser.show(self.columns[role])}" for role in ("text", "label"))
        require(examples or list(self.skipped) != ["text"], f"{text} is blank in every row. Set text_column.")
        if not label_counts(examples).keys() - {UNLABELLED}:
            raise UnlabelledError(f"{label} is unlabelled: blank or -1 in every row. `predict` needs none.")
        if self.known is None:
            rows.notes += labels.check_classes(examples, label)
        for what, numbers in self.skipped.items():
            count = counted(len(numbers), "row")
            rows.notes.append(f"Skipped {count} with no {what} (first on {rows.unit} {numbers[0]}).")
        warnings = rows.notes + rows.left_out_notes()
        for warning in warnings:
            log.warning("%s: %s", rows.source, warning)
        roles = {role: chooser.public(name) for role, name in self.columns.items()}
        columns, skipped = list(map(chooser.public, rows.columns)), sum(map(len, self.skipped.values()))
        return Table(rows.source, examples, rows.form, columns, roles, skipped, +rows.left_out, warnings)

    def _collect(self, where: Mapping[str, Any]) -> list[Example]:
        """Each label is as `_label` gives it. The values in `where` compare as labels do."""
        rows, examples, was_several = self.rows, [], self.is_several
        text_column, pair_column, label_column, group_column = (self.columns.get(role, "") for role in ROLES)
        no_label = {"", *SPREADSHEET_ERRORS, UNLABELLED if label_column in rows.class_labels else ""}
        wanted = {self.chooser.require(c, "where"): {*map(class_key, as_list(where[c]))} for c in where}
        self.skipped.clear()
        for number, row in rows:
            if wanted and not all(class_key(pick(row, name)) in keys for name, keys in wanted.items()):
                continue
            text, label = cell_text(rows, number, row, text_column), self._label(number, row, label_column)
            if self.is_several != was_several:  # a list turned up, so the earlier rows are lists too
                return self._collect(where)
            if text and label not in no_label:
                pair = cell_text(rows, number, row, pair_column) if pair_column else None
                group = group_column and sys.intern(cell_text(rows, number, row, group_column) or "(blank)")
                examples.append(Example(text, label, pair, group or None))
                limits.EXAMPLES.check(len(examples), rows.source)
            elif any(map(as_text, row.values())) or rows.form.kind not in _GRIDS:
                self.skipped["label" if text else "text"].append(number)
        require(examples or self.skipped or not where, f"No row of {rows.source} has {where}. Check `where`.")
        last = examples[-1] if examples[1:] else Example("", "")
        is_sum = last.text.casefold().rstrip(":") in ("total", "totals", "grand total", "sum")
        if is_sum and sum(example.label == last.label for example in examples) == 1:
            examples.pop()
            rows.left_out["total"] += 1
        return examples

    def _label(self, number: int, row: Row, column: str) -> Any:
        """A label; or, of several, a tuple of names. With a separator, a blank cell says that none applies."""
        cell = pick(row, column)
        several = labels.listed_names(cell)
        if column == names.EXPORTED_LABELS[1]:  # two annotators who disagree have not given a text two labels
            choices = (pick(own, column.partition(".")[2]) for own in as_list(row.get("annotations")))
            if len({frozenset(map(as_text, own)) for own in choices if own}) > 1:
                several = None
        self.is_several |= len(several or ()) > 1
        if several is not None and self.is_several:
            return tuple(filter(None, several))
        label = cell_text(self.rows, number, row, column)
        says_none = self.separator and (self.rows.form.kind in _GRIDS or cell == "")
        if not self.is_several or label in SPREADSHEET_ERRORS or not (label or says_none):
            return sys.intern(label)
        return tuple(filter(None, map(as_text, label.split(self.separator or "\udfff"))))

    def _spelled_alike(self, examples: list[Example]) -> list[Example]:
        known, notes = self.known.examples if self.known else [], self.rows.notes
        cells: Counter[Any] = Counter(example.label for example in examples)
        meant = {cell: tuple(as_list(cell)) for cell in cells}
        widths, values = set(map(len, meant.values())), {name for own in meant.values() for name in own}
        if len(widths) == 1 and widths != {1} and values == {"0", "1"}:
            notes.append("Every list is of 0 and 1, so the labels are the positions of its ones, from 0.")
            meant = {cell: tuple(str(i) for i, name in enumerate(cell) if name == "1") for cell in cells}
        counts = Counter(name for example in examples for name in meant[example.label])
        spellings, merged = labels.unify(counts, label_counts(known))
        groups = Counter(example.group for example in examples if example.group)
        by_group, merged_groups = labels.unify(groups, {own.group for own in known if own.group})
        notes += merged + merged_groups
        spelled: dict[Any, str] = spellings
        if self.is_several:
            spelled = {cell: LabelSet(map(spellings.__getitem__, own)) for cell, own in meant.items()}
        return [Example(e.text, spelled[e.label], e.pair, by_group.get(e.group or "")) for e in examples]


def read_examples(source: str | Path, *, where: Where = None, **options: Any) -> Table:
    """Read labelled texts, and log a warning for whatever was guessed, merged or skipped.

    Args:
        source: A file, a data set folder, or a Hub id.
        where: Read only the rows in which each of these columns holds its value, or one of a list.
        options: Those of `choose_columns`, and `label_separator`, the mark between several labels in a cell.
    """
    separator = options.pop("label_separator", None)
    require(separator != "", "label_separator is empty. Give the mark between two labels, such as '|'.")
    return Collector(choose_columns(source, is_limited=not where, **options), separator).read(where)


def choose_columns(source: str | Path, **options: Any) -> ColumnChooser:
    """Open `source`, and take `text_column`, `label_column`, `pair_column` and `group_column`.

    Each is a name, or a position from 0. The text and the label are found unasked where that is unambiguous; the
    pair by names such as `text_pair`, unless the text is named; the group never. Other options are `Reading`'s.
    """
    given = {role: options.pop(f"{role}_column", None) for role in ROLES}
    chooser = ColumnChooser(open_rows(source, Reading(expected=expected_names(*given.values()), **options)))
    named = {role: chooser.named(column, role) for role, column in given.items()}
    if not named["text"] and not chooser.named_pair(None, named["pair"]):
        chooser.text()
    if not named["label"]:
        chooser.label()
    return chooser


def read_like(source: str | Path, like: Table, split: str, where: Where = None, **options: Any) -> Table:
    """Read a validation or test file with the columns and the label spellings of the training file."""
    separator, expected = options.pop("label_separator", None), expected_names(*like.roles.values())
    rows = open_rows(source, Reading(split=split, expected=expected, is_limited=not where, **options))
    chooser, found = ColumnChooser(rows), {}
    same_layout = len(rows.columns) == len(like.columns) and not (rows.form.header and like.form.header)
    for role, column in like.roles.items():
        if same_layout and not rows.form.header and column in like.columns:
            take = chooser.remembered if like.form.header else chooser.named
            found[role] = take(like.columns.index(column), role)
        elif same_layout or expected_names(column):
            found[role] = chooser.remembered(column, role)
    lacks = {role: f"{rows.source} has no column {column!r}" for role, column in like.roles.items()}
    if "pair" in lacks and not chooser.named_pair(found.get("text"), found.get("pair")):
        require(found.get("pair"), f"{lacks['pair']} for the second text. Name it as in {like.source}.")
    if "group" in lacks and not found.get("group"):
        rows.notes.append(f"It has no column {like.roles['group']!r}, so its examples have no groups.")
    if "text" not in chooser.taken.values():
        chooser.text()
    if not found.get("label") and not chooser.label_among(like.labels):
        raise UnlabelledError(f"{lacks['label']}, nor another with labels. `predict` needs none.")
    return Collector(chooser, separator, like).read(where)
