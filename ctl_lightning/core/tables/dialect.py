"""Finds a text table's separator and quoting by trying each, and keeping what gives the most even rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from ctl_lightning.core.tables import limits, names
from ctl_lightning.core.tables.cells import as_number
from ctl_lightning.core.tables.rows import SEPARATORS

_TRIAL_LINES = 300_000
_SAMPLE_LINES = 2_000
_SAMPLE_CHARACTERS = 2**19
_NO_SEPARATOR = "\udfff"  # no decoded file holds a lone surrogate


@dataclass(frozen=True)
class Dialect:
    """No separator means one column; no quote means that quotes are part of the text."""

    separator: str | None
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False

    def reader(self, lines: Iterable[str]) -> "csv._reader":  # type: ignore[name-defined]
        csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
        return csv.reader(
            lines,
            delimiter=self.separator or _NO_SEPARATOR,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=True,
        )


@dataclass
class _Fit:
    """How well a dialect parses some lines."""

    widths: Counter[int]
    errors: int = 0
    wrapped: int = 0  # cells that begin and end with a quote
    stray: int = 0  # other cells with a quote in them

    @property
    def width(self) -> int:
        return max(self.widths, key=lambda width: (self.widths[width], width), default=0)

    @property
    def misfits(self) -> int:
        return self.errors + self.widths.total() - self.widths[self.width]

    @property
    def share(self) -> float:
        return self.widths[self.width] / max(self.errors + self.widths.total(), 1)


def sniff(all_lines: Callable[[], Iterator[str]], suffix: str, separator: str | None = None) -> Dialect:
    """The separator comes from the first lines. The quoting comes from many more: one quote swallows rows."""

    def lines() -> Iterator[str]:
        return islice(all_lines(), _TRIAL_LINES)

    sample = _sample(lines())
    separator = separator or _separator(sample, suffix)
    if separator is None:
        is_quoted = suffix in (".csv", ".tsv") and not _fit(Dialect(None), lines()).errors
        return Dialect(None, '"' if is_quoted else None)
    *quotings, literal = _quotings(separator, sample)
    fits = {dialect: _fit(dialect, lines()) for dialect in (*quotings, literal)}
    # The first wins a tie, but single quotes that wrap cells beat double quotes that find nothing to do.
    quoting = max(quotings, key=lambda dialect: (fits[dialect].share, -fits[dialect].wrapped))
    return literal if _quotes_are_text(lines, quoting, fits[quoting], fits[literal]) else quoting


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS and (len(sample) > 20 or size > limits.ROW_CHARACTERS):
            break
    return sample


def _quotings(separator: str, sample: list[str]) -> list[Dialect]:
    """The ways to quote that the sample gives any sign of; literal quotes come last."""
    text, edge = "".join(sample), re.escape(separator)
    dialects = [Dialect(separator)]
    if f'{separator} "' in text:
        dialects.append(Dialect(separator, padded=True))
    if '\\"' in text:
        dialects.append(Dialect(separator, escape="\\"))
    if re.search(rf"(^|[\r\n{edge}])'", text) and re.search(rf"'($|[\r\n{edge}])", text):
        dialects.append(Dialect(separator, "'"))
        if "\\'" in text:
            dialects.append(Dialect(separator, "'", "\\"))
    if f"\\{separator}" in text:
        dialects.append(Dialect(separator, None, "\\"))
    return [*dialects, Dialect(separator, None)]


def _parse(dialect: Dialect, lines: Iterable[str]) -> Iterator[list[str] | None]:
    """The rows that are not blank, and None for each that breaks the dialect."""
    reader = dialect.reader(_not_too_wide(lines, dialect.separator))
    while True:
        try:
            for cells in reader:
                if len(cells) > 1 or "".join(cells).strip():
                    yield cells
            return
        except csv.Error:
            yield None


def _not_too_wide(lines: Iterable[str], separator: str | None) -> Iterator[str]:
    """A trial needs only a long line's ends, and all of it could split into millions of cells."""
    for line in lines:
        is_wide = len(line) > 2**20 and separator and line.count(separator) > 2**18
        yield line[: 2**16] + line[-(2**16) :] if is_wide else line


def _fit(dialect: Dialect, lines: Iterable[str]) -> _Fit:
    fit = _Fit(Counter())
    for cells in _parse(dialect, lines):
        if cells is None:
            fit.errors += 1
            continue
        fit.widths[len(cells)] += 1
        for cell in cells:
            if '"' in cell or "'" in cell:
                cell = cell.strip()
                if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "\"'":
                    fit.wrapped += 1
                elif '"' in cell:
                    fit.stray += 1
    return fit


def _separator(sample: list[str], suffix: str) -> str | None:
    ranks = {}
    for order, separator in enumerate(SEPARATORS):
        if not any(separator in line for line in sample):
            continue
        fits = {dialect: _fit(dialect, sample) for dialect in _quotings(separator, sample)}
        standard = fits[Dialect(separator)]
        if standard.width == 1 and set(standard.widths) == {1} and standard.errors <= 1:
            continue  # it occurs only inside quotes
        dialect = max(fits, key=lambda dialect: (fits[dialect].width > 1, fits[dialect].share))
        rows = [cells for cells in _parse(dialect, sample) if cells]
        known = max((sum(map(names.is_known, cells)) for cells in rows[:30] if len(cells) > 1), default=0)
        fit = fits[dialect]
        if known > 1 or (fit.width > 1 and fit.share >= 0.5 and (known or not _is_prose(rows, separator))):
            is_even = fit.width > 1 and fit.share >= 0.9
            ranks[separator] = (
                is_even,
                known > 1,
                fit.share,
                -fit.errors,
                known,
                dialect.quote is not None,
                -order,
            )
    if not ranks and suffix == ".tsv" and "\t" in sample[0]:
        return "\t"
    return max(ranks, key=lambda separator: ranks[separator], default=None)


def _is_prose(rows: list[list[str]], separator: str) -> bool:
    """Whether these are whole sentences, cut at their own commas."""
    if separator == "\t":
        return False
    if len(rows[0]) == 1 and names.is_known(rows[0][0].strip()):
        return True
    split = [cells for cells in rows if len(cells) > 1]
    for side in (0, -1):
        ends = [cells[side].strip() for cells in split]
        if len(split) >= 0.9 * len(rows) and (
            (len(set(ends)) <= len(ends) / 2 and len(set(ends)) > 1)
            or all(as_number(end) is not None for end in ends[1:] or ends)
        ):
            return False  # a column of labels or ids
    spaced = sum(all(cell.startswith(" ") for cell in cells[1:]) for cells in split)
    return spaced > len(split) / 2


def _quotes_are_text(lines: Callable[[], Iterator[str]], quoting: Dialect, fit: _Fit, literal: _Fit) -> bool:
    if not fit.errors and literal.wrapped > fit.widths.total() / 2:
        return False
    if literal.misfits > fit.misfits or literal.width != fit.width:
        return literal.share > fit.share and literal.width > 1 and fit.share < 0.5
    if literal.misfits < fit.misfits:
        return (
            literal.stray > 1 or not literal.wrapped or fit.errors > 1 or _has_rows_in_quotes(lines, quoting)
        )
    if literal.widths.total() > fit.widths.total():
        return _has_rows_in_quotes(lines, quoting)
    # A program that quotes also quotes every cell that has a quote in it.
    if quoting.quote == "'":
        return _has_bare_apostrophes(lines, quoting)
    return literal.stray > 0 and literal.stray >= literal.wrapped


def _has_bare_apostrophes(lines: Callable[[], Iterator[str]], quoting: Dialect) -> bool:
    rows = _parse(replace(quoting, quote=None, escape=None), lines())
    return any("'" in cell and not cell.startswith("'") for cells in rows for cell in cells or ())


def _has_rows_in_quotes(lines: Callable[[], Iterator[str]], quoting: Dialect) -> bool:
    """Whether the lines that open or close a quote carry labels or ids, as the other rows do."""
    quote = quoting.quote or '"'
    plain: list[list[str]] = []
    suspect: list[list[str]] = []
    for cells in _parse(Dialect(quoting.separator, None), lines()):
        if cells and len(cells) > 1:
            rows = suspect if sum(cell.count(quote) for cell in cells) % 2 else plain
            if len(rows) < _SAMPLE_LINES:
                rows.append([_shape(cell) for cell in (cells[0], cells[-1])])
    return any({cells[side] for cells in suspect} <= {cells[side] for cells in plain} for side in (0, 1))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell.strip()[:100])
