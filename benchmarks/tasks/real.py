"""The real corpora, in two halves: the rules were set on one, and the other is reported apart."""

import random
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ctl_lightning import Example
from ctl_lightning.core.splitting import hold_out
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, MULTILINGUAL_BACKBONE
from ctl_lightning.tables import read_examples

TUNING, HELD_OUT = "tuning", "held out"


class Source(NamedTuple):
    """A training set. Without a test file, a fifth of it is set aside when a model is scored.

    Attributes:
        per_class: Keep only so many texts of each class.
        options: For `read_examples`.
        backbone: The audit's encoder.
    """

    half: str
    train: str
    test: str | None = None
    per_class: int | None = None
    options: dict[str, Any] | None = None
    backbone: str = DEFAULT_BACKBONE


def _real(half: str, name: str, per_class: int | None = None) -> Source:
    return Source(half, f"real/{name}_train.jsonl.gz", f"real/{name}_test.jsonl.gz", per_class)


_ALEXA = {"text_column": "verified_reviews", "label_column": "feedback"}
_CEBAB = {"where": {"is_original": True, "label": [1, 2, 4, 5]}}
SOURCES = {
    "banking77": _real(TUNING, "banking77"),
    "banking77, 10 a class": _real(TUNING, "banking77", 10),
    "banking77, 50 a class": _real(TUNING, "banking77", 50),
    "bios": _real(TUNING, "bios"),
    "davidson": _real(TUNING, "davidson"),
    "kindle": _real(TUNING, "kindle"),
    "qqp": _real(TUNING, "qqp"),
    "AG News": Source(TUNING, "messy/ag_news_test.csv", options={"text_column": 2, "label_column": 0}),
    "AG News, titles": Source(
        TUNING, "messy/ag_news_test.csv", options={"text_column": 1, "label_column": 0}
    ),
    "10kGNAD": Source(TUNING, "messy/10kgnad_test.csv"),
    "10kGNAD, multilingual encoder": Source(TUNING, "messy/10kgnad_test.csv", backbone=MULTILINGUAL_BACKBONE),
    "IMDb": Source(TUNING, "imdb_cad_train_original.jsonl.gz", "imdb_cad_test_original.jsonl.gz"),
    "SNLI": Source(TUNING, "snli.jsonl.gz", options={"where": {"premise_in_cad": False}}),
    "Yelp": Source(TUNING, "yelp.jsonl.gz", per_class=5000),
    "stormfront": _real(HELD_OUT, "stormfront"),
    "wikitoxic": _real(HELD_OUT, "wikitoxic"),
    "fever": _real(HELD_OUT, "fever"),
    "mnli": _real(HELD_OUT, "mnli"),
    "imdbsent": _real(HELD_OUT, "imdbsent"),
    "Alexa reviews": Source(HELD_OUT, "messy/amazon_alexa.tsv", options=_ALEXA),
    "Financial PhraseBank": Source(HELD_OUT, "messy/financial_phrasebank.csv"),
    "restaurant sentences": Source(HELD_OUT, "messy/Restaurant_Reviews.tsv"),
    "restaurant sentences, xlsx": Source(HELD_OUT, "messy/Restaurant_Reviews.xlsx"),
    "IMDb sentences": Source(HELD_OUT, "messy/imdb_labelled.txt"),
    "CEBaB": Source(HELD_OUT, "cebab_train.jsonl.gz", "cebab_test.jsonl.gz", options=_CEBAB),
    "Amazon": Source(HELD_OUT, "amazon.jsonl.gz"),
}


@cache
def training_set(folder: Path, name: str) -> list[Example]:
    source = SOURCES[name]
    examples = _read(folder / source.train, source)
    return examples if source.per_class is None else drawn_by_class(examples, source.per_class, 0)


def drawn_by_class(examples: list[Example], per_class: int | None, seed: int) -> list[Example]:
    by_label: dict[str, list[Example]] = {}
    for example in random.Random(seed).sample(examples, len(examples)):
        by_label.setdefault(example.label, []).append(example)
    return [example for own in by_label.values() for example in own[:per_class]]


def training_and_test(folder: Path, name: str) -> tuple[list[Example], list[Example]]:
    source, examples = SOURCES[name], training_set(folder, name)
    return (examples, _read(folder / source.test, source)) if source.test else hold_out(examples, 0.2, 0)


def _read(path: Path, source: Source) -> list[Example]:
    return read_examples(path, **source.options or {}).examples
