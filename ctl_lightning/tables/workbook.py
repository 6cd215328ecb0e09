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
    """The rows of the sheet that was given by name or position, or of the likeliest."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with file.open("workbook", CalamineError) as stream:
        book = CalamineWorkbook.from_filelike(stream)
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if reading.sheet is not None:
            spelled = {str(position): title for position, title in enumerate(book.sheet_names)}
            spelled |= {title.strip().casefold(): title for title in book.sheet_names}
            choice = f"no sheet {reading.sheet!r}. Set sheet to one of {listed(book.sheet_names, 20)}"
            titles = [spelled.get(str(reading.sheet).strip().casefold(), "")]
            require(titles[0], f"{file.path} has {choice}.")
        sheets = [sheet for sheet in map(book.get_sheet_by_name, titles or book.sheet_names) if sheet.height]
    if not sheets:
        raise empty(file.path)
    wanted = names.TEXT | set(map(names.key, reading.expected))

    def rank(sheet: Any) -> tuple[bool, bool, int]:
        """Notes and summaries are short, or lack a header that names a text."""
        top = [cell for _, cells in islice(_grid(sheet), 12) if len(cells) > 1 for cell in cells]
        names_text = any(names.key(trimmed(cell)) in wanted for cell in top)
        return names.key(sheet.name) == reading.split, names_text and sheet.height > 10, sheet.height

    sheet = max(sheets, key=rank)
    form = Form(file.suffix[1:] if file.suffix in (".xls", ".ods") else "xlsx", sheet=sheet.name)
    rows = rows_of_grid(str(file.path), form, lambda: _grid(sheet), reading.expected)
    others = listed([repr(other.name) for other in sheets if other is not sheet])
    if others:
        rows.notes.append(f"Only the sheet {sheet.name!r} was read, not {others}. Set sheet to change that.")
    return rows


def _grid(sheet: Any) -> Iterator[GridRow]:
    """calamine leaves out the empty columns on the left, and gives '' for a blank and a float for any number."""
    for number, cells in enumerate(sheet.iter_rows(), 1):
        cells = [None] * sheet.start[1] + list(map(_typed, cells))
        while cells and cells[-1] is None:
            cells.pop()
        yield number, cells


def _typed(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return None if cell == "" else cell
