"""Excel workbooks."""

import pickle
import re
import warnings
import weakref
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.tables import limits, names, streams
from ctl_lightning.core.tables.cells import listed, trimmed
from ctl_lightning.core.tables.grid import GridRow, rows_of_grid
from ctl_lightning.core.tables.rows import Form, Rows

SHEET_ROWS = 1_048_576
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")


class _Sheet:
    """A sheet's rows, parsed once and kept in a scratch file, since reading a table takes many passes."""

    def __init__(self, rows: Iterator[list[Any]], path: Path, expected: Sequence[str]) -> None:
        self.file = SpooledTemporaryFile(8 * streams.CHUNK)  # noqa: SIM115
        weakref.finalize(self, self.file.close)
        self.height = self.width = 0
        self.names_a_text = False
        wanted = names.TEXT | {names.key(name) for name in expected}
        for number, cells in enumerate(rows, 1):
            if cells:
                limits.check_columns(len(cells), path)
                pickle.dump((number, cells), self.file)
                self.height, self.width = self.height + 1, max(self.width, len(cells))
                if self.height <= 10 and len(cells) > 1:
                    self.names_a_text |= any(names.key(trimmed(cell)) in wanted for cell in cells)

    def grid(self) -> Iterator[GridRow]:
        offset = previous = 0
        for _ in range(self.height):
            self.file.seek(offset)  # another pass may be under way
            number, cells = pickle.load(self.file)
            offset = self.file.tell()
            yield from ((empty, ()) for empty in range(previous + 1, number))
            yield number, cells
            previous = number


def open_workbook(path: Path, expected: Sequence[str], split: str) -> Rows:
    has_formulas = _check_archive(path)
    with _book(path) as book, _book(path, formulas=True) if has_formulas else nullcontext() as formulas:
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheets = {
            sheet.title: _Sheet(_rows(sheet, formulas and formulas[sheet.title]), path, expected)
            for sheet in visible or book.worksheets
        }

    def rank(title: str) -> tuple[bool, bool, int]:
        """Notes and summaries are short, or lack a header that names a text."""
        sheet = sheets[title]
        return names.key(title) == split, sheet.names_a_text and sheet.height > 10, sheet.height

    filled = [title for title, sheet in sheets.items() if sheet.height]
    if not filled:
        raise streams.empty(path)
    title = max(filled, key=rank)
    sheet = sheets[title]
    rows = rows_of_grid(str(path), Form("xlsx", sheet=title), sheet.grid, expected, width=sheet.width)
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


def _rows(sheet: Any, formulas: Any) -> Iterator[list[Any]]:
    rows = _values(sheet)
    if formulas:  # a program that saves the text "=)" makes it a formula with no value
        rows = (list(map(_stored, *both)) for both in zip(rows, _values(formulas), strict=True))
    for cells in rows:
        while cells and cells[-1] is None:
            cells.pop()
        yield [_unescaped(cell) if isinstance(cell, str) else cell for cell in cells]


def _values(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # the stated size is often wrong
    return (list(cells) for cells in islice(sheet.iter_rows(values_only=True), SHEET_ROWS))


def _stored(cell: Any, formula: Any) -> Any:
    is_computed = isinstance(formula, str) and re.match(r"=[A-Z.]+\(.*\)$", formula, re.DOTALL)
    return formula if cell is None and isinstance(formula, str) and not is_computed else cell


def _unescaped(text: str) -> str:
    """Excel stores a carriage return as _x000D_, and openpyxl leaves it so."""
    return _ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), text)
