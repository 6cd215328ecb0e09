"""Finds where a grid's header is, if it has one, and where its data begins."""

import re
from collections import Counter
from collections.abc import Sequence

from ctl_lightning.tables import names
from ctl_lightning.tables.cells import as_number

_TOP_ROWS = 30


class _Body:
    """What the columns hold, which tells a row of data from the rows above the data."""

    def __init__(self, rows: list[list[str]]) -> None:
        distinct = list(dict.fromkeys(map(tuple, rows)))  # a repeated header must not pass for a class
        self.values = [
            Counter(row[position].casefold() for row in distinct if row[position])
            for position in range(len(rows[0]))
        ]
        self.used = [
            position for position, values in enumerate(self.values) if values.total() > len(distinct) / 2
        ]
        self.like_names = sum(map(_all_names, distinct)) / len(distinct)
        self.like_questions = sum(any(cell.endswith("?") for cell in row) for row in distinct) / len(distinct)
        self.numeric, self.classes = set(), set()
        for position in self.used:
            values = self.values[position]
            if sum(count for value, count in values.items() if _is_numeric(value)) >= values.total() / 2:
                self.numeric.add(position)
            if sum(count for count in values.values() if count > 1) >= values.total() / 2:
                self.classes.add(position)

    def is_data(self, row: list[str]) -> bool:
        return any(_is_numeric(row[position]) for position in self.numeric) or any(
            self.values[position][row[position].casefold()] > 1 for position in self.classes
        )

    def count_names(self, row: list[str]) -> int:
        """Familiar names that their columns never repeat. Beside two, even a year is a column's name."""
        return sum(
            names.is_known(cell) and values[cell.casefold()] == 1
            for cell, values in zip(row, self.values, strict=True)
        )

    def is_full(self, row: list[str]) -> bool:
        """An index column, which comes first, may lack a name."""
        blank = [position for position in self.used if not row[position]]
        return not blank or (blank == self.used[:1] and len(self.used) > 2)

    def reads_as_header(self, row: list[str]) -> bool:
        """Names, or a survey's questions; unless the texts and rare classes below look just the same."""
        if _all_names(row):
            return bool(self.numeric) or self.like_names < 0.5 or self.stands_out(row)
        return self.like_questions < 0.3 and all(_is_name(cell) or cell.endswith("?") for cell in row if cell)

    def stands_out(self, row: list[str]) -> bool:
        """Whether the row breaks a pattern that all the others keep, and could be a wordy header."""
        if any(len(cell) > 100 or cell.endswith((".", "!")) for cell in row):
            return False
        return any(row[position] for position in self.numeric) or any(
            self.values[position].total() > 5 and list(self.values[position].values()).count(1) == 1
            for position in self.classes
        )


def find_header(
    rows: list[list[str]], after_gap: list[bool], expected: Sequence[str], is_plain_text: bool
) -> tuple[int | None, int]:
    """(the header's index or None, the index of the first row of data).

    Args:
        rows: The first rows that are not blank, trimmed and of equal length.
        after_gap: For each, whether a blank row comes before it.
        expected: Column names that the user gave.
        is_plain_text: Whether the file is of a kind that seldom has a header over a single column.
    """
    wanted = {names.key(name) for name in expected}
    if all(sum(map(bool, row)) == 1 for row in rows) and len({row.index(max(row)) for row in rows}) == 1:
        header = _over_one_column([max(row) for row in rows], after_gap, wanted, is_plain_text)
        return header, 0 if header is None else header + 1
    body = _Body(rows)
    header = _by_names(rows, after_gap, body, wanted)
    if header is None:
        header = _by_contrast(rows, body)
    if header is not None:
        return header, header + 1
    # With no header, only a gap tells a title from a text that lacks its label.
    for index, row in enumerate(rows[:_TOP_ROWS]):
        if body.is_data(row) or body.is_full(row):
            return None, index if after_gap[index] else 0
    return None, 0


def _by_names(rows: list[list[str]], after_gap: list[bool], body: _Body, wanted: set[str]) -> int | None:
    """The top row with the most familiar names. Titles and export details may have some too."""
    first = [cell for cell in rows[0] if cell]
    if len(first) > 1 and first == [str(position) for position in range(len(first))]:
        return 0  # how pandas names the columns that have no names
    ranks: dict[int, tuple[int, bool, bool]] = {}
    data_rows = 0
    for index, row in enumerate(rows[:_TOP_ROWS]):
        if body.is_data(row) and not (index == 0 and body.count_names(row) > 1):
            data_rows += 1
            continue
        score = _familiarity(row, wanted)
        is_title = sum(map(bool, row)) == 1 and (
            len(body.used) > 1 + (not row[0]) or (index > 0 and not after_gap[index])
        )
        if score > (data_rows > 2) and not is_title:
            ranks[index] = (score, body.is_full(row), after_gap[index + 1 : index + 2] != [True])
    best = max(ranks, key=lambda index: ranks[index], default=None)
    if best is not None and ranks[best][0] == 1:
        later = _by_contrast(rows, body)  # "Date, 3 May" above a header of unfamiliar names
        if later is not None and later > best and (after_gap[later] or not body.is_full(rows[best])):
            return later
    return best


def _familiarity(row: list[str], wanted: set[str]) -> int:
    keys = {names.key(cell) for cell in row if cell}
    has_both_roles = bool(keys & names.TEXT and keys & names.LABEL)
    return sum(map(names.is_known, row)) + 2 * len(keys & wanted) + has_both_roles


def _by_contrast(rows: list[list[str]], body: _Body) -> int | None:
    top = rows[:_TOP_ROWS]
    if not body.numeric and not body.classes:
        first = next((index for index, row in enumerate(top) if body.is_full(row)), 0)
        others = rows[first + 1 :]
        return first if _all_names(top[first]) and sum(map(_all_names, others)) < len(others) / 2 else None
    # A lone number, as in "Rows, 1000", does not start the data; a run of them does.
    is_data = [body.is_data(row) for row in rows[: _TOP_ROWS + 3]]
    above = [
        index
        for index, row in enumerate(top)
        if not is_data[index]
        and body.is_full(row)
        and sum(is_data[:index]) <= (2 if _all_names(row) and all(is_data[index + 1 : index + 3]) else 0)
        and not any(is_data[other] and _is_sentence(max(top[other], key=len)) for other in range(index))
        and not (index and is_data[index - 1] and len(body.classes) and not body.numeric)
    ]
    named = [index for index in above if body.reads_as_header(top[index])]
    if named:
        return named[-1]
    return next((index for index in above if body.stands_out(top[index])), None)


def _over_one_column(
    cells: list[str], after_gap: list[bool], wanted: set[str], is_plain_text: bool
) -> int | None:
    for index, cell in enumerate(cells[:5]):
        is_named = names.key(cell) in wanted or (names.is_known(cell) and _is_name(cell))
        if is_named and (index == 0 or after_gap[index] or names.key(cell) in {"text", *wanted}):
            return index
    first, others = cells[0], cells[1:]
    if is_plain_text or not _is_name(first):
        return None
    if " " in first:
        return 0 if names.key(names.words(first)[-1]) == "text" else None
    is_only_word = len(others) > 2 and sum(" " in cell for cell in others) >= 0.9 * len(others)
    return 0 if "_" in first or first == "0" or is_only_word else None


def _all_names(row: Sequence[str]) -> bool:
    return all(_is_name(cell) for cell in row if cell)


def _is_name(cell: str) -> bool:
    return len(cell) <= 50 and bool(names.words(cell)) and not _is_sentence(cell) and not _is_numeric(cell)


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 4 or cell.endswith((".", "!", "。"))


def _is_numeric(cell: str) -> bool:
    """Numbers, and dates and times in figures."""
    return as_number(cell) is not None or bool(re.fullmatch(r"\d[\d\s:/.T+-]{4,30}Z?", cell, re.IGNORECASE))
