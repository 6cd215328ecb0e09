"""Workbooks: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.phrases import listed
from ctl_lightning.tables import names
from ctl_lightning.tables.cells import trimmed
from ctl_lightning.tables.file import File
from ctl_lightning.tables.grid import GridRow, rows_of_grid
from ctl_lightning.tables.rows import Form, Reading, Rows, empty, joined

_FORMULA = rb'<c r="([A-Z]+)\d+"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v>%b</v>)?</c>'


def open_workbook(file: File, reading: Reading) -> Rows:
    """The sheet that was given by name or position, or the likeliest. `all` adds those with its columns."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with file.open("workbook", CalamineError) as stream:
        book = CalamineWorkbook.from_filelike(stream)
        titles = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if reading.sheet is not None:
            spelled = {"all": titles} | {str(at): [title] for at, title in enumerate(book.sheet_names)}
            spelled |= {title.strip().casefold(): [title] for title in book.sheet_names}
            titles = spelled.get(str(reading.sheet).strip().casefold(), [])
            choices = listed(book.sheet_names, 20)
            require(titles, f"{file.path} has no sheet {reading.sheet!r}. Set sheet to one of {choices}.")
        sheets = [sheet for sheet in map(book.get_sheet_by_name, titles or book.sheet_names) if sheet.height]
    sheets = [sheet for sheet in sheets if any(any(map(trimmed, cells)) for _, cells in _grid(sheet))]
    if not sheets:
        raise empty(file.path)
    wanted = names.TEXT | set(map(names.key, reading.expected))

    def rank(sheet: Any) -> tuple[bool, bool, int]:
        """Notes and summaries are short, or lack a header that names a text."""
        top = [cell for _, cells in islice(_grid(sheet), 12) if len(cells) > 1 for cell in cells]
        names_text = any(names.key(trimmed(cell)) in wanted for cell in top)
        is_split = reading.sheet is None and names.split_name(names.key(sheet.name)) == reading.split
        return is_split, names_text and sheet.height > 10, sheet.height

    best = max(sheets, key=rank)
    kind = file.suffix[1:] if file.suffix in (".xls", ".ods") else "xlsx"
    tables = {}
    for sheet in sheets:
        form = Form(kind, sheet=sheet.name)
        rows = rows_of_grid(str(file.path), form, partial(_grid, sheet), reading.expected)
        # A few are totals, or texts that begin with "=", and count as blanks.
        unsaved = _unsaved(file, book.sheet_names.index(sheet.name))
        rows.unsaved = [c for at, c in enumerate(rows.columns) if unsaved.count(at) > 1 + sheet.height / 50]
        tables[sheet.name] = rows
    keys = {name: {*map(names.key, filter(None, own.titles or own.columns))} for name, own in tables.items()}
    # A summary shares one column with the data, and more of the data shares the text and the label.
    rows, own = tables[best.name], keys[best.name]
    alike = [name for name in keys if keys[name] == own or (rows.form.header and len(keys[name] & own) > 1)]
    if len(alike) > 1 and not rank(best)[0]:
        found = f"{file.path} has sheets with the same columns: {listed(alike, 20)}"
        require(reading.sheet, f"{found}. Read them all with --sheet all, or name one.")
        rows = replace(joined([tables[name] for name in alike], rows.source), form=Form(kind, sheet="all"))
    others = listed([repr(name) for name in tables if name not in alike])
    if others:
        rows.notes.append(f"Left out the sheet {others}. Set sheet to change that.")
    return rows


def _unsaved(file: File, position: int) -> list[int]:
    """The column of each formula without a value, which calamine does not show. Only programs write such sheets."""
    with file.open() as stream, suppress(KeyError, zipfile.BadZipFile):
        archive = zipfile.ZipFile(stream)
        if file.suffix == ".ods" and re.search(rb'rows-spanned="(?!1")', archive.read("content.xml")):
            raise UserError(f"{file.path} has merged rows, which are read only from Excel. Save it as xlsx.")
        zero = b"0?" * (b"fullCalcOnLoad" in archive.read("xl/workbook.xml"))  # XlsxWriter stores 0 for none
        found = re.findall(_FORMULA % zero, archive.read(f"xl/worksheets/sheet{position + 1}.xml"))
        return [sum((letter - 64) * 26**at for at, letter in enumerate(name[::-1])) - 1 for name in found]
    return []


def _grid(sheet: Any) -> Iterator[GridRow]:
    """A cell that is merged downwards holds for each of its rows that has anything else, except in a header."""
    ends = {start: bottom for start, (bottom, _) in sheet.merged_cell_ranges or () if bottom > start[0]}
    held: dict[int, tuple[Any, int]] = {}
    for index, stored in enumerate(sheet.iter_rows()):
        cells = [None] * sheet.start[1] + list(map(_typed, stored))  # calamine leaves out the left margin
        if ends and any(map(trimmed, cells)) and not names.are_known(list(map(trimmed, cells))):
            held = {at: own for at, own in held.items() if own[1] >= index}
            held |= {at: (cell, ends[index, at]) for at, cell in enumerate(cells) if (index, at) in ends}
            cells = [held.get(at, [cell])[0] for at, cell in enumerate(cells)]
        while cells and cells[-1] is None:
            cells.pop()
        yield index + 1, cells


def _typed(cell: Any) -> Any:
    """calamine gives '' for a blank, and a float for any number."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    return None if cell == "" else cell
