"""A table of any format, opened: its columns, how it is stored, and its rows as a stream."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.phrases import counted
from ctl_lightning.tables import limits
from ctl_lightning.tables.names import key

Row = dict[str, Any]
SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "bar"}
_SPELLED = {name: mark for mark, name in SEPARATORS.items()} | {"\\t": "\t", "space": " "}


@dataclass
class Reading:
    """How to open a table. The user's `encoding`, `separator` and `sheet` overrule the guesses."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | int | None = None
    split: str = "train"
    expected: Sequence[str] = ()  #: names of columns that the caller hopes for, which help to find the header
    is_limited: bool = False  #: every row will be held in memory, so too many are refused at once
    pool: int | None = None  #: the most rows to read, at random, from a format that knows how many it has

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = _SPELLED.get(self.separator, self.separator)
            is_usable = len(self.separator) == 1 and self.separator not in "\"'\\\r\n"
            require(is_usable, f"--separator takes one character, or tab, and not {self.separator!r}.")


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
        """A few words for a log."""
        kind = f"{SEPARATORS[self.separator]}-separated" if self.separator in SEPARATORS else self.kind
        parts = [kind, self.encoding, self.sheet and f"sheet {self.sheet!r}", not self.header and "no header"]
        return ", ".join(part for part in parts if part)


@dataclass
class Rows:
    """Iterating gives (number, row) pairs in flat memory, and can be repeated."""

    source: str
    form: Form
    columns: list[str]  #: distinct names; a column that has none is called `column_<position>`
    scan: Callable[[], Iterable[tuple[int, Row]]]
    unit: str = "row"  #: what the rows' numbers count: lines, rows or records
    titles: list[str] | None = None  #: the header's own cells, which may be blank or repeated
    schema: Any = None  #: the Arrow schema, where the format has one
    class_labels: Sequence[str] = ()  #: the columns that `datasets` stored so, where -1 is unlabelled
    questions: Sequence[str] = ()  #: the columns in which a labelling tool recorded its answers
    unsaved: Sequence[str] = ()  #: the columns of formulas whose values were never worked out
    notes: list[str] = field(default_factory=list)  #: what the user should know about how it was opened
    left_out: Counter[str] = field(default_factory=Counter)  #: lines that were no rows in the last pass

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        longest = limits.CELL.most
        for number, row in self.scan():
            for cell in row.values():
                if isinstance(cell, str | bytes) and len(cell) > longest:
                    raise limits.CELL.exceeded(self.where(number))
            yield number, row

    def where(self, number: int) -> str:
        """A row's place, for a message."""
        return f"{self.source}, {self.unit} {number}"

    def left_out_notes(self) -> list[str]:
        """Empty lines go unmentioned: they hold nothing that could be missed."""
        return [f"Left out {counted(count, self.unit)}: {kind}." for kind, count in (+self.left_out).items()]


def joined(parts: list[Rows], source: str) -> Rows:
    """The rows of one table after another's. Columns whose names are alike are one."""
    firsts = {key(name): name for part in reversed(parts) for name in part.columns}
    spelled = {name: firsts[key(name)] for part in parts for name in part.columns}

    def scan() -> Iterator[tuple[int, Row]]:
        rows = (row for part in parts for _, row in part)
        return enumerate(({spelled[name]: cell for name, cell in row.items()} for row in rows), 1)

    columns, unsaved = list(dict.fromkeys(spelled.values())), [spelled[n] for p in parts for n in p.unsaved]
    whole = replace(parts[0], source=source, columns=columns, scan=scan, unit="row", titles=None)
    return replace(whole, unsaved=unsaved, notes=list({note: None for part in parts for note in part.notes}))


def empty(source: object) -> UserError:
    """The refusal of a table without rows."""
    return UserError(f"{source} is empty: it has no rows of data. Save or export it again.")


def distinct_names(titles: Iterable[str]) -> list[str]:
    """A name for each column, also where titles are blank or repeated."""
    names: dict[str, None] = {}
    for position, title in enumerate(titles):
        name = title if title.strip() else f"column_{position}"
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)
