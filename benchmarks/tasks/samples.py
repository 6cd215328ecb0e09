"""The public corpora that the audit is measured on, read from a folder that the user supplies."""

import csv
import gzip
import json
import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ctl_lightning import Example

FILES = {
    "amazon": "amazon.jsonl.gz",
    "yelp": "yelp.jsonl.gz",
    "imdb": "imdb_cad_train_original.jsonl.gz",
    "snli": "snli.jsonl.gz",
    "ag_news": "messy/ag_news_test.csv",
    "german": "messy/10kgnad_test.csv",
    "finance": "messy/financial_phrasebank.csv",
}


@cache
def load(folder: Path, name: str) -> list[Example]:
    path = folder / FILES[name]
    if path.suffix == ".gz":
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows = map(json.loads, lines)
            return [Example(row["text"], str(row["label"]), row.get("text_pair")) for row in rows]
    with path.open(encoding="latin-1" if name == "finance" else "utf-8", newline="") as lines:
        table = list(
            csv.reader(lines, delimiter=";", quotechar="'") if name == "german" else csv.reader(lines)
        )
    return [Example(" ".join(texts), label) for label, *texts in table[name == "finance" :]]


def draw(pool: Sequence[Example], size: int, seed: int, max_words: int | None = None) -> list[Example]:
    """A random sample, each text cut to `max_words`."""
    return cut(random.Random(seed).sample(pool, min(size, len(pool))), max_words)


def cut(examples: Sequence[Example], max_words: int | None) -> list[Example]:
    return [example._replace(text=" ".join(example.text.split()[:max_words])) for example in examples]


def write_csv(path: Path, examples: Sequence[Example]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *((e.text, e.label) for e in examples)])
