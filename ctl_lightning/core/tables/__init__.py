"""Reading labelled texts from files as people save them."""

import csv
import gzip
import json
from dataclasses import dataclass
from pathlib import Path

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example


@dataclass(frozen=True)
class Table:
    """Labelled texts, and how they were read."""

    source: str
    examples: list[Example]
    text_column: str | int
    label_column: str | int
    pair_column: str | int | None
    group_column: str | int | None
    skipped: int
    encoding: str | None = "utf-8"
    separator: str | None = None

    def describe(self) -> str:
        return f"{self.source}: {len(self.examples):,} rows, {self.skipped} skipped."


def read_examples(
    source: str | Path,
    *,
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    pair_column: str | int | None = None,
    group_column: str | int | None = None,
    split: str = "train",
) -> Table:
    path = Path(source)
    require(path.is_file(), f"{path} does not exist. Check the name.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as lines:
        if ".jsonl" in path.suffixes:
            rows = [json.loads(line) for line in lines if line.strip()]
        else:
            rows = list(csv.DictReader(lines, delimiter="\t" if ".tsv" in path.suffixes else ","))
    text, label = text_column or "text", label_column or "label"
    pair = pair_column or ("text_pair" if "text_pair" in rows[0] else None)
    examples = [
        Example(row[text], str(row[label]), row.get(pair), str(row[group_column]) if group_column else None)
        for row in rows
        if row[text].strip()
    ]
    return Table(str(source), examples, text, label, pair, group_column, len(rows) - len(examples))
