"""From a file, a folder or a Hub id to labelled examples."""

import re
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import Example, LabelSet, has_several_labels, label_counts, names_of
from ctl_lightning.core.phrases import counted, quoted
from ctl_lightning.tables import limits
from ctl_lightning.tables.cells import alone, as_list, as_text, pick
from ctl_lightning.tables.columns import ColumnChooser, column_list, expected_names
from ctl_lightning.tables.labels import UNLABELLED, check_classes, class_key, frozen, meanings, unify
from ctl_lightning.tables.rows import Form, Reading, Row, Rows
from ctl_lightning.tables.sources import open_rows
from ctl_lightning.tables.tools import Prodigy, with_answers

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
    roles: dict[str, Any]  #: the columns of `text`, `pair`, `label` and `group`; perhaps a list for labels
    skipped: int  #: rows with a blank text or label
    left_out: dict[str, int]  #: lines that are no rows: above the table, repeated header, total
    warnings: list[str]  #: what was guessed, merged or skipped
    numbers: list[int]  #: of each example's line, row or record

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
    cell = row.get(column)
    if isinstance(cell, str):
        return as_text(cell)
    cell = alone(pick(row, column))
    if isinstance(cell, list | dict):
        several = f"{quoted(column)} holds several values, {quoted(as_text(cell))}"
        raise UserError(f"{rows.where(number)}: {several}. Give each row one, or choose another column.")
    return as_text(cell)


class Collector:
    """Makes examples of the rows, once the columns are chosen. The spellings of a `known` table are kept."""

    def __init__(self, chooser: ColumnChooser, separator: str | None, known: Table | None = None) -> None:
        self.chooser, self.rows, self.separator, self.known = chooser, chooser.rows, separator, known
        self.columns = {role: [name for name, own in chooser.taken.items() if own == role] for role in ROLES}
        self.skipped: dict[str, list[int]] = {"text": [], "label": []}
        self.numbers: list[int] = []

    def read(self, where: Where) -> Table:
        """The examples of the rows that match `where`."""
        rows, chooser = self.rows, self.chooser
        examples = self._examples(self._records(where or {}))
        text, label = (f"In {rows.source}, {chooser.show(self.columns[r][0])}" for r in ("text", "label"))
        skipped = {what: numbers for what, numbers in self.skipped.items() if numbers}
        require(examples or skipped or not where, f"No row of {rows.source} has {where}. Check `where`.")
        require(examples or list(skipped) != ["text"], f"{text} is blank in every row. Set text_column.")
        if all(set(names_of(example.label)) <= {UNLABELLED} for example in examples):
            raise UnlabelledError(f"{label} is unlabelled: blank or -1 in every row. `predict` needs none.")
        if self.known is None:
            rows.notes += check_classes(examples, label)
        for what, numbers in skipped.items():
            count = counted(len(numbers), "row")
            rows.notes.append(f"Skipped {count} with no {what} (first on {rows.unit} {numbers[0]}).")
        warnings = rows.notes + rows.left_out_notes()
        for warning in warnings:
            log.warning("%s: %s", rows.source, warning)
        roles = {role: alone(list(map(chooser.public, own))) for role, own in self.columns.items() if own}
        columns, total = list(map(chooser.public, rows.columns)), sum(map(len, skipped.values()))
        return Table(
            rows.source, examples, rows.form, columns, roles, total, +rows.left_out, warnings, self.numbers
        )

    def _records(self, where: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        """(number, text, the label's cell, pair, group) for each row. `where` compares values as labels."""
        rows, records = self.rows, []
        (text_column,), pairs, _, groups = self.columns.values()
        found = {name: self.chooser.find(name) or "" for name in where}
        for name in found:
            require(found[name], f"{rows.source} has no column {name!r} for `where`. See {rows.columns}.")
        wanted = {found[name]: set(map(class_key, as_list(where[name]))) for name in where}
        for number, row in rows:
            if wanted and not all(class_key(pick(row, name)) in keys for name, keys in wanted.items()):
                continue
            text = cell_text(rows, number, row, text_column)
            if text:
                pair = cell_text(rows, number, row, pairs[0]) if pairs else None
                group = sys.intern(cell_text(rows, number, row, groups[0]) or "(blank)") if groups else None
                records.append((number, text, self._label_cell(number, row), pair, group))
                limits.EXAMPLES.check(len(records), rows.source)
            elif any(map(as_text, row.values())) or rows.form.kind not in _GRIDS:
                self.skipped["text"].append(number)
        return records

    def _label_cell(self, number: int, row: Row) -> Any:
        columns = self.columns["label"]
        if row.get("answer") in Prodigy.refusals and columns != ["answer"]:
            return None
        if len(columns) > 1:
            return frozen({self.chooser.public(c): cell_text(self.rows, number, row, c) for c in columns})
        cell = pick(row, columns[0])
        if cell is None and self.rows.form.kind not in _GRIDS:  # with a separator, only '' says "none"
            return None
        several = frozen(cell)
        return sys.intern(cell_text(self.rows, number, row, columns[0])) if several is None else several

    def _examples(self, records: list[tuple[Any, ...]]) -> list[Example]:
        rows, known = self.rows, self.known.examples if self.known else []
        cells = Counter(record[2] for record in records)
        is_sum = records[1:] and re.fullmatch(r"(?i)(totals?|grand total|sum):*", records[-1][1])
        if is_sum and cells[records[-1][2]] == 1:
            del cells[records.pop()[2]]
            rows.left_out["total"] += 1
        firsts = {record[2]: record[0] for record in reversed(records)}
        places = {cell: rows.where(firsts[cell]) for cell in cells}
        meant = meanings(places, self.separator, bool(self.separator) or has_several_labels(known))
        if self.columns["label"][0] in rows.class_labels:
            meant[UNLABELLED] = None
        meant = {cell: own for cell, own in meant.items() if own is not None}
        counts = Counter(name for cell, own in meant.items() for name in as_list(own) * cells[cell])
        spelled, merged = unify(counts, label_counts(known))
        groups = Counter(group for _, _, cell, _, group in records if group and cell in meant)
        by_group, merged_groups = unify(groups, {example.group for example in known if example.group})
        rows.notes += merged + merged_groups
        labels = {cell: spelled.get(own) or LabelSet(spelled[n] for n in own) for cell, own in meant.items()}
        self.skipped["label"] += [record[0] for record in records if record[2] not in meant]
        kept = [record for record in records if record[2] in meant]
        self.numbers = [record[0] for record in kept]
        return [Example(text, labels[cell], pair, by_group.get(group)) for _, text, cell, pair, group in kept]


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
    pair by names such as `text_pair`, unless the text is named; the group never. A list of label columns has
    a 0 or 1 for each label. Other options are `Reading`'s.
    """
    given = {role: options.pop(f"{role}_column", None) for role in ROLES}
    rows = open_rows(source, Reading(expected=expected_names(*given.values()), **options))
    chooser, labels = ColumnChooser(with_answers(rows)), given.pop("label")
    named = {role: chooser.named(column, role) for role, column in given.items()}
    for column in [labels] if labels in rows.columns else column_list(labels):
        named["label"] = chooser.named(column, "label")
    if not named["text"] and not chooser.named_pair(None, named["pair"]):
        chooser.text()
    if not named.get("label"):
        chooser.label()
    return chooser


def read_like(source: str | Path, like: Table, split: str, where: Where = None, **options: Any) -> Table:
    """Read a validation or test file with the columns and the label spellings of the training file."""
    separator, expected = options.pop("label_separator", None), expected_names(*like.roles.values())
    rows = open_rows(source, Reading(split=split, expected=expected, is_limited=not where, **options))
    chooser, found = ColumnChooser(with_answers(rows)), {}
    same_layout = len(rows.columns) == len(like.columns) and not (rows.form.header and like.form.header)
    for role, column in ((role, column) for role, own in like.roles.items() for column in as_list(own)):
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
    count = list(chooser.taken.values()).count("label")
    require(count in (0, len(as_list(like.roles["label"]))), f"{lacks['label']}, only some. Add the others.")
    if not count and not chooser.label_among(like.labels):
        raise UnlabelledError(f"{lacks['label']}, nor another with labels. `predict` needs none.")
    return Collector(chooser, separator, like).read(where)
