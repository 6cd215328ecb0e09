"""From a file, a folder or a Hub id to labelled examples."""

import sys
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.examples import Example, has_several_labels, label_counts
from ctl_lightning.core.phrases import counted, listed, quoted
from ctl_lightning.tables import limits
from ctl_lightning.tables.cells import alone, as_text
from ctl_lightning.tables.columnar import is_class_label
from ctl_lightning.tables.columns import Column, ColumnChooser, expected_names
from ctl_lightning.tables.label_sets import (
    annotators_differ,
    check_separator,
    label_sets,
    listed_names,
    names_in,
)
from ctl_lightning.tables.labels import SPREADSHEET_ERRORS, UNLABELLED, check_classes, class_key, unify
from ctl_lightning.tables.nested import pick
from ctl_lightning.tables.rows import Reading, Row, Rows
from ctl_lightning.tables.sources import open_rows
from ctl_lightning.tables.table import Table

NO_GROUP = "(blank)"
_GRIDS = ("delimited", "xlsx", "xls", "ods")
Where = Mapping[str, Any]


class UnlabelledError(UserError):
    """No row has a label, as in the test split of a competition."""


class _SeveralLabelsError(Exception):
    """A list of labels turned up, so the rows must be read again."""


class _Columns(NamedTuple):
    text: str
    label: str
    pair: str | None
    group: str | None


def read_examples(
    source: str | Path,
    *,
    text_column: Column = None,
    label_column: Column = None,
    pair_column: Column = None,
    group_column: Column = None,
    split: str = "train",
    where: Where | None = None,
    label_separator: str | None = None,
    **reading: Any,
) -> Table:
    """Read labelled texts, and log a warning for whatever was guessed, merged or skipped.

    Args:
        source: A file, a data set folder, or a Hub id.
        text_column: A name, or a position from 0. Found unasked where that is unambiguous.
        label_column: Likewise.
        pair_column: The second text. Found unasked from names such as `text_pair`, unless the text is named.
        group_column: What else an example belongs to. Never chosen unasked.
        split: Which split of a folder or Hub data set to read.
        where: Read only the rows in which each of these columns holds its value, or one of a list.
        label_separator: The mark between several labels in a cell. Lists need none.
        reading: `encoding`, `separator`, `sheet` and `pool`, as in `Reading`.
    """
    check_separator(label_separator)
    columns = text_column, label_column, pair_column, group_column
    chosen = choose_columns(source, *columns, split=split, is_limited=not where, **reading)
    return _read(*chosen, None, where, label_separator)


def choose_columns(
    source: str | Path,
    text_column: Column,
    label_column: Column,
    pair_column: Column,
    group_column: Column,
    **reading: Any,
) -> tuple[ColumnChooser, _Columns]:
    expected = expected_names(text_column, label_column, pair_column, group_column)
    chooser = ColumnChooser(open_rows(source, Reading(expected=expected, **reading)))
    text, label = chooser.named(text_column, "text"), chooser.named(label_column, "label")
    pair, group = chooser.named(pair_column, "pair"), chooser.named(group_column, "group")
    if text is None and (both := chooser.named_pair(None, pair)):
        text, pair = both
    text = text or chooser.text()
    return chooser, _Columns(text, label or chooser.label(), pair, group)


def read_like(
    source: str | Path, like: Table, split: str, where: Where | None = None, **reading: Any
) -> Table:
    """Read a validation or test file with the columns and the label spellings of the training file."""
    roles = (like.text_column, like.label_column, like.pair_column, like.group_column)
    rows = open_rows(
        source, Reading(split=split, expected=expected_names(*roles), is_limited=not where, **reading)
    )
    chooser = ColumnChooser(rows)
    same_layout = len(rows.columns) == len(like.columns) and not (rows.form.header and like.form.header)

    def same(column: Column, role: str) -> str | None:
        if same_layout and not rows.form.header and not like.form.header:
            return chooser.named(column, role)
        if column in like.columns and same_layout and not rows.form.header:
            column = like.columns.index(column)
        return chooser.remembered(column, role) if same_layout or expected_names(column) else None

    text, label, pair, group = map(same, roles, _Columns._fields)
    if like.pair_column is not None and (both := chooser.named_pair(text, pair)):
        text, pair = both
    if like.pair_column is not None and pair is None:
        raise UserError(
            f"{rows.source} has no column {like.pair_column!r} for the second text of each pair. "
            f"Give it the columns of {like.source}."
        )
    if like.group_column is not None and group is None:
        rows.notes.append(f"It has no column {like.group_column!r}, so its examples have no groups.")
    text = text or chooser.text()
    label = label or chooser.label_among(like.labels)
    if label is None:
        raise UnlabelledError(
            f"{rows.source} has no column {like.label_column!r}, nor another with the training labels. "
            "Give a file with labels; `predict` takes one without."
        )
    return _read(chooser, _Columns(text, label, pair, group), like, where, like.label_separator)


def cell_text(rows: Rows, number: int, row: Row, column: str) -> str:
    """One cell as a text or a label."""
    if isinstance(cell := row.get(column), str):
        return as_text(cell)
    cell = alone(pick(row, column))
    if isinstance(cell, list | dict):
        raise UserError(
            f"{rows.where(number)}: {quoted(column)} holds several values, {quoted(as_text(cell))}. "
            "Give each row one text and one label, or choose another column."
        )
    return as_text(cell)


def _read(
    chooser: ColumnChooser, columns: _Columns, known: Table | None, where: Where | None, separator: str | None
) -> Table:
    rows = chooser.matching(where) if where else chooser.rows
    is_several = bool(separator or (known and has_several_labels(known.examples)))
    try:
        examples, skipped, first_seen = _collect(rows, columns, is_several, separator)
    except _SeveralLabelsError:
        is_several = True
        examples, skipped, first_seen = _collect(rows, columns, is_several, separator)
    notes = _as_label_sets(examples, known) if is_several else []
    counts = label_counts(examples)
    label_column = f"In {rows.source}, {chooser.show(columns.label)}"
    if not examples and "text" in skipped and "label" not in skipped:
        raise UserError(
            f"In {rows.source}, {chooser.show(columns.text)} is blank in every row. Set text_column."
        )
    if not set(map(class_key, counts)) - {UNLABELLED}:
        raise UnlabelledError(
            f"{label_column} is blank or -1 in every row, so the rows are unlabelled. "
            "Give a file with labels; `predict` takes one without."
        )
    spellings, merged = unify(counts, known.labels if known else ())
    notes += merged
    groups, group_notes = unify(
        Counter(example.group for example in examples if example.group),
        {example.group for example in known.examples if example.group} if known else (),
    )
    for index, example in enumerate(examples):
        label = example.label if is_several else spellings[example.label]
        group = example.group and groups[example.group]
        if (label, group) != (example.label, example.group):
            examples[index] = example._replace(label=label, group=group)
    if known is None and is_several:
        check_classes(counts, label_column, may_be_joined=False)
    elif known is None:
        classes = label_counts(examples)
        check_classes(classes, label_column)
        notes += _lone_labels(classes, {spellings[label]: n for label, n in first_seen.items()}, rows.unit)

    if unpaired := sum(example.pair == "" for example in examples):
        notes.append(f"Kept {counted(unpaired, 'row')} whose second text is blank.")

    warnings = [*rows.notes, *notes, *group_notes, *_left_out(rows, skipped)]
    for warning in warnings:
        log.warning("%s: %s", rows.source, warning)
    return Table(
        source=rows.source,
        examples=examples,
        form=rows.form,
        columns=[chooser.public(name) for name in rows.columns],
        text_column=chooser.public(columns.text),
        label_column=chooser.public(columns.label),
        pair_column=columns.pair and chooser.public(columns.pair),
        group_column=columns.group and chooser.public(columns.group),
        skipped=sum(count for count, _ in skipped.values()),
        left_out=dict(+rows.left_out),
        warnings=warnings,
        label_separator=separator,
    )


def _as_label_sets(examples: list[Example], known: Table | None) -> list[str]:
    """Turns the names that were collected into labels, and returns notes."""
    collected: list[Any] = [example.label for example in examples]
    labels, notes = label_sets(collected, known.labels if known else ())
    examples[:] = [example._replace(label=label) for example, label in zip(examples, labels, strict=True)]
    if bare := sum(not label.names for label in labels):
        notes.append(
            f"Read {counted(bare, 'row')} as having none of the labels. Remove any that are unlabelled."
        )
    lone = [quoted(name) for name, count in label_counts(examples).items() if count == 1]
    if known is None and lone and len(examples) >= 20:
        notes.append(f"Only one row has the label {listed(lone, 5)}.")
    if known is None and 0 < (several := sum(len(label.names) > 1 for label in labels)) < len(labels) / 20:
        notes.append(
            f"Several labels stand in only {counted(several, 'row')}, but that makes each label a question of "
            "its own. If a text should have one, correct those."
        )
    return notes


def _label_in(rows: Rows, number: int, row: Row, column: str, is_several: bool, separator: str | None) -> Any:
    """A label; or, of several, a tuple of names. With a separator, a blank cell says that none applies."""
    cell = pick(row, column)
    names = None if annotators_differ(row, column) else listed_names(cell)
    if names is None or not is_several:
        if names and len(names) > 1:
            raise _SeveralLabelsError
        label = cell_text(rows, number, row, column)
        is_missing = label in SPREADSHEET_ERRORS or not (
            label or (separator and (rows.form.kind in _GRIDS or cell == ""))
        )
        if not is_several or is_missing:
            return sys.intern(label)
    return names_in(cell, separator)


def _collect(
    rows: Rows, columns: _Columns, is_several: bool, separator: str | None
) -> tuple[list[Example], dict[str, list[int]], dict[str, int]]:
    """(examples, [how many, the first row] for each kind of blank, the first row of each label)."""
    no_label = (
        SPREADSHEET_ERRORS | {""} | ({UNLABELLED} if is_class_label(rows.schema, columns.label) else set())
    )
    examples: list[Example] = []
    skipped: dict[str, list[int]] = {}
    first_seen: dict[str, int] = {}
    doubted = 0
    for number, row in rows:
        text = cell_text(rows, number, row, columns.text)
        label = _label_in(rows, number, row, columns.label, is_several, separator)
        if not text or label in no_label:
            if any(map(as_text, row.values())) or rows.form.kind not in _GRIDS:
                skipped.setdefault("label" if text else "text", [0, number])[0] += 1
            else:
                rows.left_out["empty"] += 1
            continue
        pair = columns.pair and cell_text(rows, number, row, columns.pair)
        group = columns.group and sys.intern(cell_text(rows, number, row, columns.group) or NO_GROUP)
        examples.append(Example(text, label, pair, group))
        first_seen.setdefault(label, number)
        limits.check_row_count(len(examples), rows.source)
        doubted += row.get("answer") in ("reject", "ignore") and columns.label != "answer"
    if doubted:
        rows.notes.append(
            f"Kept {counted(doubted, 'row')} whose answer is reject or ignore. To leave out what annotators "
            "did not accept, give TextTable where: {train: {answer: accept}}."
        )
    if len(examples) > 1 and _is_total(examples):
        del first_seen[examples.pop().label]
        rows.left_out["total"] += 1
    return examples, skipped, first_seen


def _is_total(examples: list[Example]) -> bool:
    """Whether the last row is a spreadsheet's sum of the labels above it."""
    last = examples[-1]
    return last.text.casefold().rstrip(":") in ("total", "totals", "grand total", "sum") and (
        sum(example.label == last.label for example in examples) == 1
    )


def _lone_labels(classes: Counter[str], first_seen: dict[str, int], unit: str) -> list[str]:
    """A class of one row is most often a typing slip or a row of units."""
    if len(classes) == 1:
        return [f"Every row has the label {quoted(next(iter(classes)))}, and training needs two classes."]
    lone = [f"{quoted(label)} ({unit} {first_seen[label]})" for label, count in classes.items() if count == 1]
    return [f"Only one row has the label {listed(lone, 5)}."] if lone and classes.total() >= 20 else []


def _left_out(rows: Rows, skipped: dict[str, list[int]]) -> list[str]:
    notes = [
        f"Skipped {counted(count, 'row')} with no {what} (first on {rows.unit} {first})."
        for what, (count, first) in skipped.items()
    ]
    return notes + rows.left_out_notes()
