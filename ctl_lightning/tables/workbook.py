"""Workbooks: xlsx, xls and ods."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import listed
from ctl_lightning.tables import names
from ctl_lightning.tables.cells import trimmed
from ctl_lightning.tables.file import File
from ctl_lightning.tables.grid import GridRow, rows_of_grid
from ctl_lightning.tables.rows import Form, Reading, Rows, empty


def open_workbook(file: File, reading: Reading) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with file.open() as stream, file.failures("workbook", CalamineError):
        book = CalamineWorkbook.from_filelike(stream)
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if reading.sheet is not None:
            titles = [_title(str(reading.sheet), book.sheet_names, file)]
        sheets = [sheet for sheet in map(book.get_sheet_by_name, titles or book.sheet_names) if sheet.height]
    if not sheets:
        raise empty(file.path)
    wanted = names.TEXT | set(map(names.key, reading.expected))

    def rank(sheet: Any) -> tuple[bool, bool, int]:
        """Notes and summaries are short, or lack a header that names a text."""
        top = {
            names.key(trimmed(cell))
            for _, cells in islice(_grid(sheet), 12)
            if len(cells) > 1
            for cell in cells
        }
        return names.key(sheet.name) == reading.split, bool(top & wanted) and sheet.height > 10, sheet.height

    sheet = max(sheets, key=rank)
    form = Form(file.suffix[1:] if file.suffix in (".xls", ".ods") else "xlsx", sheet=sheet.name)
    width = max(len(cells) for _, cells in _grid(sheet))
    rows = rows_of_grid(str(file.path), form, lambda: _grid(sheet), reading.expected, width=width)
    if others := [repr(other.name) for other in sheets if other is not sheet]:
        rows.notes.append(
            f"Only the sheet {sheet.name!r} was read, not {listed(others)}. Set sheet to change that."
        )
    return rows


def _title(given: str, titles: list[str], file: File) -> str:
    """A name, in any case, or a position from 0."""
    spelled = {str(position): title for position, title in enumerate(titles)}
    spelled |= {title.strip().casefold(): title for title in titles}
    title = spelled.get(given.strip().casefold(), "")
    require(title, f"{file.path} has no sheet {given!r}. Set sheet to one of {listed(titles, 20)}.")
    return title


def _grid(sheet: Any) -> Iterator[GridRow]:
    """calamine leaves out the empty columns on the left, and gives '' for a blank and a float for any number."""
    for number, cells in enumerate(sheet.iter_rows(), 1):
        cells = [""] * sheet.start[1] + cells
        while cells and cells[-1] == "":
            cells.pop()
        yield number, [None if cell == "" else _whole(cell) for cell in cells]


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
