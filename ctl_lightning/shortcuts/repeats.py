"""Texts that occur more than once, and those among them whose labels disagree."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.patterns import fold

SHOWN = 8


@dataclass(frozen=True)
class Repeat:
    text: str
    pair: str | None
    labels: dict[str, int]


@dataclass(frozen=True)
class Repeats:
    """Case and spacing aside.

    Attributes:
        extra_rows: Rows that repeat an earlier one's text.
        conflicts: Texts that have more than one label.
    """

    extra_rows: int
    conflicts: int
    most_repeated: list[Repeat]
    most_conflicting: list[Repeat]


def find_repeats(examples: Sequence[Example]) -> Repeats:
    copies: dict[tuple[str, ...], list[Example]] = defaultdict(list)
    for example in examples:
        copies[tuple(" ".join(fold(text or "").split()) for text in (example.text, example.pair))].append(
            example
        )
    repeats = [
        Repeat(same[0].text, same[0].pair, dict(Counter(example.label for example in same).most_common()))
        for same in sorted(copies.values(), key=len, reverse=True)
        if len(same) > 1
    ]
    conflicting = [repeat for repeat in repeats if len(repeat.labels) > 1]
    agreeing = [repeat for repeat in repeats if len(repeat.labels) == 1]
    return Repeats(len(examples) - len(copies), len(conflicting), agreeing[:SHOWN], conflicting[:SHOWN])
