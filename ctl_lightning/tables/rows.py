"""A table of any format, opened: its columns, how it is stored, and its rows as a stream."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.phrases import counted
from ctl_lightning.tables import limits

Row = dict[str, Any]
SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}


@dataclass
class Reading:
    """How to open a table. The user's `encoding`, `separator` and `sheet` overrule the guesses.

    Attributes:
        expected: Column names that the caller hopes to find, which helps to find the header.
        is_limited: Whether every row will be held in memory, so that too many are refused at once.
        pool: The most rows to read, at random, from a format that knows how many it has.
    """

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    split: str = "train"
    expected: Sequence[str] = ()
    is_limited: bool = False
    pool: int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            spelled = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}
            self.separator = spelled.get(self.separator, self.separator)
            is_usable = len(self.separator) == 1 and self.separator not in "\"'\\\r\n"
            require(
                is_usable, f"separator must be one character, such as ';', or tab, not {self.separator!r}."
            )
        try:
            b"\0\0\0\0".decode(self.encoding or "utf-8", "replace")
        except (LookupError, ValueError) as error:
            raise UserError(
                f"There is no encoding {self.encoding!r}. Give one such as utf-8 or cp1252."
            ) from error


@dataclass(frozen=True)
class Form:
    """How a table is stored. What does not apply to its kind is None."""

    kind: str
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    sheet: str | None = None
    split: str | None = None
    header: bool = True

    def describe(self) -> str:
        parts = [
            f"{SEPARATORS.get(self.separator, repr(self.separator))}-separated"
            if self.separator
            else self.kind,
            self.encoding,
            self.sheet and f"sheet {self.sheet!r}",
            self.split and f"split {self.split}",
            not self.header and "no header",
        ]
        return ", ".join(part for part in parts if part)


@dataclass
class Rows:
    """Iterating gives (number, row) pairs in flat memory, and can be repeated.

    Attributes:
        columns: Distinct names. A column that has none is called `column_<position>`.
        unit: What the rows' numbers count: lines, rows or records.
        titles: The header's own cells, which may be blank or repeated.
        schema: The Arrow schema, where the format has one.
        notes: What the user should know about how the table was opened.
        left_out: How many lines of each kind the last pass found that are not rows.
    """

    source: str
    form: Form
    columns: list[str]
    scan: Callable[[], Iterable[tuple[int, Row]]]
    unit: str = "row"
    titles: list[str] | None = None
    schema: Any = None
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        for number, row in self.scan():
            for cell in row.values():
                if isinstance(cell, str | bytes) and len(cell) > limits.CELL_CHARACTERS:
                    raise limits.cell_too_long(self.where(number))
            yield number, row

    def where(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def left_out_notes(self) -> list[str]:
        """Empty lines go unmentioned: they hold nothing that could be missed."""
        kinds = {
            "above the table": f"{counted(self.left_out['above the table'], self.unit)} above the table",
            "repeated header": counted(self.left_out["repeated header"], "repeated header"),
            "total": "the last row, which is a total",
        }
        return [f"Left out {what}." for kind, what in kinds.items() if self.left_out[kind]]


def empty(source: object) -> UserError:
    return UserError(f"{source} is empty: it has no rows of data. Save or export it again.")


def distinct_names(titles: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, title in enumerate(titles):
        name = title if title.strip() else f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
