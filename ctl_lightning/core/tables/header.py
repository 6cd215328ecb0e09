"""Finds where a grid's header is, if it has one, and where its data begins."""

import re
from collections import Counter
from collections.abc import Sequence

from ctl_lightning.core.tables import names
from ctl_lightning.core.tables.cells import as_number

_TOP_ROWS = 30


class _Body:
    """What the columns hold, which tells a row of data from the rows above the data."""

    def __init__(self, rows: list[list[str]]) -> None:
        distinct = list(dict.fromkeys(map(tuple, rows)))  # a repeated header must not pass for a class
        self.values = [
            Counter(_plain(row[position]) for row in distinct if row[position])
            for position in range(len(rows[0]))
        ]
        self.used = [
            position for position, values in enumerate(self.values) if values.total() > len(distinct) / 2
        ]
        self.numeric, self.classes = set(), set()
        for position in self.used:
            values = self.values[position]
            if sum(count for value, count in values.items() if _is_numeric(value)) >= values.total() / 2:
                self.numeric.add(position)
            if sum(count for count in values.values() if count > 1) >= values.total() / 2:
                self.classes.add(position)

    def is_data(self, row: list[str]) -> bool:
        return any(_is_numeric(row[position]) for position in self.numeric) or any(
            self.values[position][_plain(row[position])] > 1 for position in self.classes
        )

    def is_full(self, row: list[str]) -> bool:
        """An index column, which comes first, may lack a name."""
        blank = [position for position in self.used if not row[position]]
        return not blank or (blank == self.used[:1] and len(self.used) > 2)

    def stands_out(self, row: list[str]) -> bool:
        """Whether the row breaks a pattern that all the others keep."""
        return any(row[position] for position in self.numeric) or any(
            self.values[position].total() > 20 and list(self.values[position].values()).count(1) == 1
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
    best, best_score, data_rows = None, 0, 0
    for index, row in enumerate(rows[:_TOP_ROWS]):
        filled = [cell for cell in row if cell]
        if len(filled) > 1 and filled == [str(position) for position in range(len(filled))] and index == 0:
            return index  # how pandas names the columns that have no names
        score = sum(2 if names.key(cell) in wanted else names.is_known(cell) for cell in filled)
        if body.is_data(row) and not (score > 1 and len(filled) > 1 and index == 0 and _all_names(row)):
            data_rows += 1
        elif len(filled) > 1 or index == 0 or after_gap[index]:
            # Export details such as "Date, 3 May" come above the header, and are narrow or end in a gap.
            ends_block = index + 1 < len(rows) and after_gap[index + 1]
            score = score and 4 * score + 2 * body.is_full(row) + (not ends_block)
            is_title = len(filled) == 1 and len(body.used) > 1 + (not row[0])
            if score > best_score and not is_title and (data_rows < 3 or score >= 8):
                best, best_score = index, score
    if best is not None and best_score < 8:
        # One familiar word may be an export detail; a later row that also reads as a header outranks it.
        later = _by_contrast(rows, body)
        if later is not None and later > best and (after_gap[later] or not body.is_full(rows[best])):
            return later
    return best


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
    named = [index for index in above if _all_names(top[index])]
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


def _all_names(row: list[str]) -> bool:
    return all(_is_name(cell) for cell in row if cell)


def _is_name(cell: str) -> bool:
    return len(cell) <= 50 and bool(names.words(cell)) and not _is_sentence(cell) and not _is_numeric(cell)


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 4 or cell.endswith((".", "!", "。"))


def _is_numeric(cell: str) -> bool:
    """Numbers, and dates and times in figures."""
    return as_number(cell) is not None or bool(re.fullmatch(r"\d[\d\s:/.T+-]{4,30}Z?", cell, re.IGNORECASE))


def _plain(cell: str) -> str:
    return cell.casefold()
