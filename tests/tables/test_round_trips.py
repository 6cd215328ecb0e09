"""Any table, saved in any dialect, reads back the same. A failure names the seed that made the table."""

import csv
import gzip
import json
import random

import pytest
from table_samples import (
    HEADER,
    delimited,
    json_lines,
    read_pairs,
    records,
    save,
    save_parquet,
    save_workbook,
)

from ctl_lightning.core.errors import UserError

WORDS = ["good", "film", "NA", "007", "é", "料", "🙂"]
PIECES = [*WORDS, *" ,;|\t\"'\\\n\x85\u2028#{", " ", ", ", '""', "\r\n"]
CLASSES = [("0", "1"), ("-1", "1", "0"), ("pos", "neg"), ("NA", "null", "007"), ("a, b", "c;d")]
SEEDS = 200


def any_table(chance, shape=str, classes=CLASSES):
    labels = chance.choice(classes)
    pieces = [*WORDS, *chance.sample(PIECES, chance.randint(1, 8))]
    texts = ("".join(chance.choices(pieces, k=chance.randint(1, 10))) for _ in range(chance.randint(8, 30)))
    return [(shape(text).strip() or "blank", labels[index % len(labels)]) for index, text in enumerate(texts)]


def in_any_dialect(chance, header, rows):
    grid = [header, *rows] if header else list(rows)
    if chance.random() < 0.5:
        grid = [row[::-1] for row in grid]
    if chance.random() < 0.3:
        grid = [("" if header and not index else 100 + index, *row) for index, row in enumerate(grid)]
    if chance.random() < 0.3:
        grid.insert(4, chance.choice([(), [""] * len(grid[0]), grid[0] if header else ()]))
    if chance.random() < 0.3:
        grid = [("Export of May",), (), *grid]
    separator = chance.choice(",;\t|")
    text = (f"sep={separator}\n" if chance.random() < 0.2 else "") + delimited(
        grid,
        delimiter=separator,
        quoting=chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=chance.choice(["\n", "\r\n"]),
    )
    content = text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return gzip.compress(content) if chance.random() < 0.2 else content


@pytest.mark.slow
def test_any_text_under_a_header(tmp_path):
    for seed in range(SEEDS):
        chance = random.Random(seed)
        rows = any_table(chance)
        content = in_any_dialect(chance, chance.choice([HEADER, ("TEXT", "Label")]), rows)
        assert read_pairs(save(tmp_path / f"{seed}.csv", content)) == rows, seed


@pytest.mark.slow
def test_any_sentences_with_no_header(tmp_path):
    for seed in range(SEEDS):
        chance = random.Random(seed)
        # With no header, labels that all hold a separator need `separator`.
        rows = any_table(chance, "We thought it was {} on the whole.".format, CLASSES[:-1])
        assert read_pairs(save(tmp_path / f"{seed}.txt", in_any_dialect(chance, None, rows))) == rows, seed


@pytest.mark.slow
def test_any_text_between_tabs_with_literal_quotes(tmp_path):
    """Where nearly all the quotes could be regular, the file is refused. It is never misread."""
    refused = 0
    for seed in range(SEEDS):
        chance = random.Random(seed)
        rows = any_table(chance, lambda text: " ".join(text.split()))
        rows += [('A 5" screen', rows[0][1]), ('He said "no" twice', rows[1][1])]
        line_end = chance.choice(["\n", "\r\n", "\r"])
        content = "".join(f"{text}\t{label}{line_end}" for text, label in [HEADER, *rows])
        try:
            assert read_pairs(save(tmp_path / f"{seed}.tsv", content)) == rows, seed
        except UserError:
            refused += 1
    assert refused <= SEEDS / 100


def test_any_text_in_the_structured_formats(tmp_path):
    for seed in range(SEEDS // 15):
        chance = random.Random(seed)
        rows = any_table(chance, lambda text: text.replace("\r", ""))
        encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
        for path in (
            save(tmp_path / f"{seed}.json", json.dumps(records(rows), ensure_ascii=False), encoding),
            save(tmp_path / f"{seed}.jsonl", json_lines(records(rows)), encoding),
            save_parquet(tmp_path / f"{seed}.parquet", records(rows)),
            save_workbook(tmp_path / f"{seed}.xlsx", Sheet=[HEADER, *rows]),
        ):
            assert read_pairs(path) == rows, path.name
