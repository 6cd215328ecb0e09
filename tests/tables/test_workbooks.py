"""Merged cells, formulas and several sheets."""

import zipfile

import pytest
from openpyxl import load_workbook
from table_samples import HEADER, REVIEWS, pairs, read_pairs, save_workbook

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import read_examples

SORTED = sorted(REVIEWS, key=lambda row: row[1])


def merged(path, rows, *ranges):
    book = load_workbook(save_workbook(path, Sheet=rows))
    for cells in ranges:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_label_that_is_merged_downwards_holds_for_its_rows(tmp_path):
    rows = [(), (None, "Our reviews"), *((None, *row) for row in (HEADER, *SORTED, ("No label", None)))]
    table = read_examples(merged(tmp_path / "a.xlsx", rows, "B2:C2", "C4:C13", "C14:C33"))
    assert (pairs(table), table.skipped) == (SORTED, 1)


def test_merged_headers_and_wholly_merged_rows_give_no_examples(tmp_path):
    rows = [(*HEADER, "Seen"), (None, None, "by"), REVIEWS[0], (), *REVIEWS[1:]]
    assert read_pairs(merged(tmp_path / "a.xlsx", rows, "A1:A2", "B1:B2", "A3:A4", "B3:B4")) == REVIEWS


def with_formulas(path, name, stored=None):
    rows = [(text, 1 + n % 5, f'=IF(B{n + 2}>2,"pos","neg")') for n, (text, _) in enumerate(REVIEWS)]
    save_workbook(path, Notes=[("A note",)], Data=[("text", "stars", name), *rows])
    with zipfile.ZipFile(path) as archive:
        parts = {part: archive.read(part) for part in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for part, content in parts.items():
            for blank in (b"<v />", b"<v/>", b"<v></v>") if stored else ():
                content = content.replace(blank, b"<v>%b</v>" % stored)
            archive.writestr(part, content)
    return path


@pytest.mark.parametrize("stored", [None, b"0"])
@pytest.mark.parametrize(("name", "given"), [("label", None), ("category", None), ("mood", "mood")])
def test_labels_that_are_formulas_without_values_are_refused(tmp_path, name, given, stored):
    with pytest.raises(UserError, match=f"'{name}' holds formulas.*Open the workbook, and save it"):
        read_examples(with_formulas(tmp_path / "a.xlsx", name, stored), label_column=given)


def test_no_other_column_stands_in_for_formulas_unless_it_is_named(tmp_path):
    path = with_formulas(tmp_path / "a.xlsx", "mood")
    with pytest.raises(UserError, match="'stars', 'mood'"):
        read_examples(path)
    assert read_examples(path, label_column="stars").labels == dict.fromkeys("12345", 6)
    assert read_examples(with_formulas(tmp_path / "b.xlsx", "label", b"7")).labels == {"7": 30}


def test_a_text_that_pandas_stored_as_a_formula_is_only_skipped(tmp_path):
    table = read_examples(save_workbook(tmp_path / "a.xlsx", Sheet=[HEADER, *REVIEWS, ("=) so good", "pos")]))
    assert (pairs(table), table.skipped) == (REVIEWS, 1)


def test_sheets_with_the_same_columns_are_read_together_or_refused(tmp_path):
    path = save_workbook(
        tmp_path / "a.xlsx",
        North=[HEADER, *REVIEWS[:8]],
        Counts=[("label", "count"), ("pos", 20), ("neg", 10)],
        South=[("Label", "Text", "Seen"), *((label, text, "yes") for text, label in REVIEWS[8:])],
    )
    with pytest.raises(UserError, match=r"North, South.*--sheet all"):
        read_examples(path)
    table = read_examples(path, sheet="all")
    assert (pairs(table), table.form.sheet) == (REVIEWS, "all")
    assert table.warnings == ["Left out the sheet 'Counts'. Set sheet to change that."]


def test_a_sheet_serves_its_split_under_any_usual_name(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", Training=[HEADER, *REVIEWS[:20]], Dev=[HEADER, *REVIEWS[20:]])
    assert (read_pairs(path), read_pairs(path, split="validation")) == (REVIEWS[:20], REVIEWS[20:])
