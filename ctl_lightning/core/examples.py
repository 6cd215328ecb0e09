"""The record that readers, simulators and datamodules pass around."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Example(NamedTuple):
    """One labelled text.

    Attributes:
        text: The text, or the first text of a pair.
        label: The class, as the user wrote it.
        pair: The second text of a pair.
        group: What the example belongs to besides its class: a site, an author, a planted cue.
        cue: The string that a simulator planted in the text.
    """

    text: str
    label: str
    pair: str | None = None
    group: str | None = None
    cue: str | None = None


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
