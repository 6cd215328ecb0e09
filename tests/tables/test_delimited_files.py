import csv
import gzip
import zipfile
from pathlib import Path

import pytest
from table_samples import (
    HEADER,
    REVIEWS,
    delimited,
    pairs,
    read_pairs,
    records,
    save,
    save_parquet,
    save_workbook,
)

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import read_examples

PLAIN = delimited([HEADER, *REVIEWS])
NUMBERED = [(index, *row) for index, row in enumerate(REVIEWS)]
SAME_TABLE = {
    "semicolons": delimited([HEADER, *REVIEWS], delimiter=";"),
    "bars and CR": delimited([HEADER, *REVIEWS], delimiter="|", lineterminator="\r"),
    "all quoted": delimited([HEADER, *REVIEWS], quoting=csv.QUOTE_ALL),
    "single quotes": delimited([row[::-1] for row in REVIEWS], delimiter=";", quotechar="'"),
    "backslashes": delimited([HEADER, *REVIEWS], quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "literal quotes": "".join(f"{text}\t{label}\n" for text, label in REVIEWS),
    "spaces after commas": "label, text\n" + "".join(f"{row[1]}, {delimited([row[:1]])}" for row in REVIEWS),
    "sep line": "sep=:\n" + delimited([HEADER, *REVIEWS], delimiter=":"),
    "title": "Our reviews\n\n" + PLAIN,
    "padded title": "Reviews,\n,\n" + PLAIN,
    "export details": "Exported,2024-05-01\nTitle,Reviews\nRows,30\n" + PLAIN,
    "details over unknown names": delimited([("Date", "3 May"), (), ("Avis", "Humeur"), *REVIEWS]),
    "group names": "Details,Values\n" + PLAIN,
    "no header": delimited(REVIEWS),
    "unknown names": delimited([("v2", "v1"), *REVIEWS]),
    "survey question": delimited([("What did you think of your meal?", "Mood"), *REVIEWS]),
    "upper case": delimited([("TEXT ", " LABEL"), *REVIEWS]),
    "repeated header": delimited([HEADER, *REVIEWS[:9]]) + "\ufeff" + delimited([HEADER, *REVIEWS[9:]]),
    "index": delimited([("", *HEADER), *NUMBERED]),
    "index and no header": delimited(NUMBERED),
    "numbers for names": delimited([("", 0, 1), *NUMBERED]),
    "empty rows": delimited([HEADER, (), *REVIEWS[:5], ("", ""), ("  ",), *REVIEWS[5:], ("", ""), ()]),
    "trailing separators": delimited([(*row, "", "") for row in (HEADER, *REVIEWS)]),
    "a year for a name": delimited([("text", 2020, "label"), *((a, 7, b) for a, b in REVIEWS)]),
    "title with other separators": "Reviews, comments, labels\n"
    + delimited([("A", "B"), *REVIEWS], delimiter="\t"),
    "total": PLAIN + "Total,30\n",
    "no last line end": PLAIN.rstrip(),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_each_way_of_saving_reads_the_same(tmp_path, name):
    table = read_examples(save(tmp_path / "data.csv", SAME_TABLE[name]))
    assert (pairs(table), table.skipped) == (REVIEWS, 0)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[
            (name, "Café 料理 🙂")
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ],
        ("cp1252", "The crêpe cost €5 – “fine”"),
        ("cp1252", "Die Bedienung ließ zu wünschen übrig"),
        ("mac_roman", "Le café était très bon"),
        ("cp1250", "Jedzenie było pyszne, obsługa się spóźniła"),
        ("cp1251", "Еда была очень вкусной, но обслуживание медленное"),
        ("cp932", "料理はとても美味しかったですが、サービスが遅かった"),
        ("gbk", "这家餐厅的菜非常好吃，但是服务太慢了"),
    ],
)
def test_encodings(tmp_path, encoding, text):
    rows = [*REVIEWS, (text, "pos")]
    assert read_pairs(save(tmp_path / "data.csv", delimited([HEADER, *rows]), encoding)) == rows


def test_one_late_byte_decides_the_encoding(tmp_path):
    rows = [("word " * 2000 + "end", "pos")] * 120 + [("A fine café", "neg")]
    table = read_examples(save(tmp_path / "data.csv", delimited([HEADER, *rows]), "cp1252"))
    assert (table.form.encoding, table.examples[-1].text) == ("cp1252", "A fine café")


@pytest.mark.parametrize("encoding", [None, "utf-8"])
@pytest.mark.parametrize(("size", "line"), [(2, 3), (50, 17), (9000, 5), (9000, 8990)])
def test_a_stray_byte_in_utf8_is_named_by_its_line(tmp_path, size, line, encoding):
    lines = [
        b"text,label\n",
        *(f"Die Tür {n} ließ sich schön öffnen,{n % 2}\n".encode() for n in range(size)),
    ]
    lines[line - 1] = b"It didn\x92t open,0\n"
    with pytest.raises(UserError, match=f"line {line} .*not utf-8.*--encoding"):
        read_examples(save(tmp_path / "data.csv", b"".join(lines)), encoding=encoding)


def test_a_stray_byte_garbles_no_file_of_one_line(tmp_path):
    content = '[{"text": "très bon café", "label": 1}, {"text": "trop ?", "label": 0}]'.encode()
    with pytest.raises(UserError, match=r"line 1 .*not utf-8"):
        read_examples(save(tmp_path / "data.json", content.replace(b"?", b"\xa0")))


def test_a_guessed_encoding_is_named_and_can_be_overruled(tmp_path):
    rows = [*REVIEWS, ("Ω", "pos")]
    path = save(tmp_path / "data.csv", delimited([HEADER, *rows]), "cp737")
    guessed = read_examples(path)
    assert f"read as {guessed.form.encoding}, which is a guess" in guessed.warnings[0]
    assert "set encoding" in guessed.warnings[0]
    told = read_examples(path, encoding="cp737")
    assert (pairs(told), told.warnings) == (rows, [])


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"encoding": "utf-8"}, "line 32 .* not utf-8.*--encoding"),
        ({"encoding": "klingon"}, "no encoding 'klingon'"),
        ({"encoding": "base64"}, "no encoding 'base64'"),
        ({"separator": "::"}, "one character"),
    ],
)
def test_options_that_do_not_fit_the_file(tmp_path, form, message):
    with pytest.raises(UserError, match=message):
        read_examples(save(tmp_path / "data.csv", PLAIN + "A fine café,pos\n", "cp1252"), **form)


@pytest.mark.parametrize(("separator", "given"), [("@", "@"), ("\t", "tab"), ("\t", "\\t"), ("|", "|")])
def test_a_separator_can_be_given(tmp_path, separator, given):
    rows = [(f"Text {index}", ("a, b", "c, d")[index % 2]) for index in range(20)]
    assert (
        read_pairs(save(tmp_path / "data.txt", delimited(rows, delimiter=separator)), separator=given) == rows
    )


def test_fasttext_lines(tmp_path):
    content = "".join(f"__label__{label} {text}\n" for text, label in REVIEWS)
    assert read_pairs(save(tmp_path / "data.train", content + "\nAt the end __label__neg")) == [
        *REVIEWS,
        ("At the end", "neg"),
    ]
    table = read_examples(save(tmp_path / "data.txt", content + "__label__pos __label__neg Both\n"))
    assert table.examples[-1].label.names == ("neg", "pos")
    assert "only 1 row" in table.warnings[0]


@pytest.mark.parametrize("name", ["data.csv", "export/data.xlsx", "data.parquet"])
def test_a_zip_of_one_table(tmp_path, name):
    inner = {
        ".csv": lambda path: save(path, PLAIN, "utf-16"),
        ".xlsx": lambda path: save_workbook(path, Sheet=[HEADER, *REVIEWS]),
        ".parquet": lambda path: save_parquet(path, records()),
    }[Path(name).suffix](tmp_path / Path(name).name)
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(inner, name)
        for beside in ("__MACOSX/._data.csv", "README.txt", "export/"):
            archive.writestr(beside, "")
    assert read_pairs(tmp_path / "data.zip") == REVIEWS


def test_gzip_is_known_by_its_content(tmp_path):
    assert read_pairs(save(tmp_path / "data.csv", gzip.compress(PLAIN.encode()))) == REVIEWS


def test_values_that_other_readers_damage_are_text(tmp_path):
    rows = [("NA", "007"), ("null", "7"), ("007", "NA"), ("a\x85b\u2028c", "null"), ("one\ntwo", "007")]
    assert read_pairs(save(tmp_path / "data.csv", [HEADER, *rows])) == rows


@pytest.mark.parametrize("position", [3, 2500])
def test_literal_quotes_that_pair_up_swallow_no_rows(tmp_path, position):
    rows = [(f"Text number {index}", str(index % 2)) for index in range(2600)]
    rows[position], rows[position + 5] = ('"It opens here', "1"), ('and closes here"', "0")
    assert read_pairs(save(tmp_path / "data.txt", "".join(f"{a}\t{b}\n" for a, b in rows))) == rows


def test_a_quoted_line_break_is_no_row_even_where_it_splits_evenly(tmp_path):
    rows = [("Good food", "1"), ("Cold, late\nand dear", "0"), ("Bad food", "0"), ("Nice", "1")]
    assert read_pairs(save(tmp_path / "data.csv", [HEADER, *rows])) == rows


def test_a_quoted_text_may_look_like_several_rows(tmp_path):
    rows = [*REVIEWS, ("It said:\tpos\nand then", "neg")]
    content = delimited(rows, delimiter="\t", quoting=csv.QUOTE_ALL)
    assert read_pairs(save(tmp_path / "data.tsv", content)) == rows


@pytest.mark.parametrize("content", [PLAIN + '"Fresh" it was not,neg\n', delimited([HEADER, *NUMBERED])])
def test_rows_that_break_the_dialect_are_refused_with_the_option(tmp_path, content):
    with pytest.raises(UserError, match=r"line \d+.*--separator"):
        read_examples(save(tmp_path / "data.csv", content))


def test_a_title_over_no_header_is_skipped(tmp_path):
    table = read_examples(save(tmp_path / "data.csv", "Export of May\n" + delimited(REVIEWS)))
    assert (pairs(table), table.skipped) == (REVIEWS, 1)


def test_a_first_row_of_a_rare_class_is_no_header(tmp_path):
    rows = [("The room was far too cold for us", "heating"), ("Where is it", "map"), *REVIEWS]
    assert read_pairs(save(tmp_path / "data.csv", [REVIEWS[0], *rows])) == [REVIEWS[0], *rows]
    assert read_pairs(save(tmp_path / "data.csv", rows)) == rows


@pytest.mark.parametrize("first", [("comment", "pos"), ("It was fine, I suppose.", "meh")])
def test_an_odd_first_row_is_not_taken_for_a_header(tmp_path, first):
    assert read_pairs(save(tmp_path / "data.csv", [first, *REVIEWS])) == [first, *REVIEWS]


def test_classes_may_be_named_like_columns(tmp_path):
    rows = [(("question", "review")[index % 2], text) for index, (text, _) in enumerate(REVIEWS)]
    assert read_pairs(save(tmp_path / "data.csv", rows)) == [row[::-1] for row in rows]


def test_a_footer_is_skipped_and_not_taken_for_a_cut_row(tmp_path):
    table = read_examples(save(tmp_path / "data.csv", PLAIN + "\n30 rows exported"))
    assert (pairs(table), table.skipped) == (REVIEWS, 1)


def test_what_is_left_out_is_counted_and_logged(tmp_path, caplog):
    rows = [("Our reviews",), HEADER, *REVIEWS, HEADER, (" ", "pos"), ("No label", ""), ("Lookup", "#N/A")]
    table = read_examples(save(tmp_path / "data.csv", rows))
    assert (len(table.examples), table.skipped) == (30, 3)
    assert table.left_out == {"above the table": 1, "repeated header": 1}
    assert "1 row with no text (first on line 34)" in caplog.text
    assert "2 rows with no label (first on line 35)" in caplog.text


@pytest.mark.parametrize("separator", ",;\t")
def test_a_control_character_in_a_text_stops_nothing(tmp_path, separator):
    for code in sorted(set(range(32)) - set(b"\t\n\r")):
        rows = [("text", "label"), (f'"so, a{chr(code)}b"', "pos"), *[("a dull day", "neg")] * 20]
        (tmp_path / "a.csv").write_text("".join(separator.join(row) + "\n" for row in rows), "utf-8")
        first, *others = read_examples(tmp_path / "a.csv").examples
        assert (first.text[:5], first.text[-1], first.label, len(others)) == ("so, a", "b", "pos", 20)
