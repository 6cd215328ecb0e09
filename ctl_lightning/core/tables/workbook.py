"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import limits, names, streams
from ctl_lightning.core.tables.cells import listed, trimmed
from ctl_lightning.core.tables.grid import GridRow, rows_of_grid
from ctl_lightning.core.tables.rows import Form, Rows

SHEET_ROWS = 1_048_576
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


def open_workbook(path: Path, expected: Sequence[str], split: str) -> Rows:
    has_formulas = _check_archive(path)
    with _book(path) as book:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
        extents = {sheet.title: _extent(sheet, expected) for sheet in sheets}
    filled = [title for title, (_, height, _) in extents.items() if height]
    if not filled:
        raise streams.empty(path)
    # Notes and summaries are short, and lack a header that names a text or a label.
    title = max(filled, key=lambda title: (names.key(title) == split, *extents[title][:2]))
    width = extents[title][2]
    limits.check_columns(width, path)
    form = Form("xlsx", sheet=title)
    rows = rows_of_grid(str(path), form, lambda: _grid(path, title, has_formulas), expected, width=width)
    if others := [repr(other) for other in filled if other != title]:
        rows.notes.append(
            f"Only the sheet {title!r} was read, not {listed(others)}. To read another, save it alone."
        )
    return rows


def _check_archive(path: Path) -> bool:
    """Refuses an archive that is no workbook or too large, and says whether it has formulas."""
    with _failures(path), zipfile.ZipFile(path) as archive:
        if not any(name.startswith("xl/") for name in archive.namelist()):
            raise UserError(
                f"{path} is an archive or a document, not a workbook. Unpack it, or save it as xlsx or CSV."
            )
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                with archive.open(name) as member:
                    while chunk := member.read(streams.CHUNK):
                        if b"</f>" in chunk:
                            return True
    return False


@contextmanager
def _failures(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise streams.damaged(path, "workbook", error) from error


@contextmanager
def _book(path: Path, formulas: bool = False) -> Iterator[Any]:
    from openpyxl import load_workbook

    # It warns about styles and extensions that it would drop on saving, which we never do.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    with (
        _failures(path),
        path.open("rb") as file,  # given a path, openpyxl insists on the extension
        closing(load_workbook(file, read_only=True, data_only=not formulas, keep_links=False)) as book,
    ):
        yield book


def _values(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # the stated size is often wrong
    return (list(cells) for cells in islice(sheet.iter_rows(values_only=True), SHEET_ROWS))


def _extent(sheet: Any, expected: Sequence[str]) -> tuple[bool, int, int]:
    """(whether it looks like a table of texts, how many rows have a value, the width of those)."""
    wanted = {names.key(name) for name in expected}
    is_named, height, width = False, 0, 0
    for cells in _values(sheet):
        filled = [position for position, cell in enumerate(cells) if cell is not None]
        if filled:
            height, width = height + 1, max(width, filled[-1] + 1)
            if height <= 10 and len(filled) > 1:
                titles = [trimmed(cells[position]) for position in filled]
                is_named |= any(
                    names.key(title) in wanted or names.key(title) in names.TEXT for title in titles
                )
    return is_named and height > 10, height, width


def _grid(path: Path, title: str, has_formulas: bool) -> Iterator[GridRow]:
    with ExitStack() as books:
        values = _values(books.enter_context(_book(path))[title])
        formulas = _values(books.enter_context(_book(path, formulas=True))[title]) if has_formulas else None
        for number, cells in enumerate(values, 1):
            if formulas:  # a program that saves the text "=)" makes it a formula with no value
                cells = [_stored(cell, formula) for cell, formula in zip(cells, next(formulas), strict=True)]
            while cells and cells[-1] is None:
                cells.pop()
            yield number, [_unescaped(cell) if isinstance(cell, str) else cell for cell in cells]


def _stored(cell: Any, formula: Any) -> Any:
    is_computed = isinstance(formula, str) and re.match(r"=[A-Z.]+\(.*\)$", formula, re.DOTALL)
    return formula if cell is None and isinstance(formula, str) and not is_computed else cell


def _unescaped(text: str) -> str:
    """Excel stores a carriage return as _x000D_, and openpyxl leaves it so."""
    return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), text)
