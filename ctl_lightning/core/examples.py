"""The record that readers, simulators and datamodules pass around."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self


class LabelSet(str):
    """Several labels, or none. As a string it is their JSON list, so it sorts and hashes as one label does."""

    names: tuple[str, ...]

    def __new__(cls, names: Iterable[str]) -> Self:
        ordered = tuple(sorted(set(names)))
        label = super().__new__(cls, json.dumps(ordered, ensure_ascii=False))
        label.names = ordered
        return label

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.names,)


class Example(NamedTuple):
    """One labelled text.

    Attributes:
        text: The text, or the first text of a pair.
        label: The class, as the user wrote it. A datamodule may give a list, for several labels or none.
        pair: The second text of a pair.
        group: What the example belongs to besides its class: a site, an author, a planted cue.
        cue: The string that a simulator planted in the text.
    """

    text: str
    label: str
    pair: str | None = None
    group: str | None = None
    cue: str | None = None


def names_of(label: str) -> tuple[str, ...]:
    return label.names if isinstance(label, LabelSet) else (label,)


def as_json(label: str) -> str | list[str]:
    return list(label.names) if isinstance(label, LabelSet) else label


def has_several_labels(examples: Iterable[Example]) -> bool:
    return any(isinstance(example.label, LabelSet) for example in examples)


def label_counts(examples: Iterable[Example]) -> Counter[str]:
    """Of several labels, each counts by itself."""
    return Counter(name for example in examples for name in names_of(example.label))


def sorted_labels(labels: Iterable[str]) -> list[str]:
    """The distinct labels in class order: by value if all are numbers, otherwise alphabetically."""
    distinct = sorted(set(labels))
    try:
        return sorted(distinct, key=float)
    except ValueError:
        return distinct


def fingerprint(splits: Mapping[str, Iterable[Example]]) -> str:
    """A short hash of the splits' names and contents."""
    digest = hashlib.sha256()
    for name, examples in splits.items():
        rows = [(example.text, example.pair, example.label, example.group) for example in examples]
        digest.update(json.dumps([name, rows]).encode())
    return digest.hexdigest()[:16]
