"""The study's own datamodules. `folder` holds the corpora that `benchmarks.tasks.samples` names."""

import random
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.tasks.cues import FAMILIES
from benchmarks.tasks.samples import cut, load
from ctl_lightning import Example
from ctl_lightning.core.splitting import hold_out
from ctl_lightning.datamodules import DataModule
from ctl_lightning.shifts.quotas import Order, cue_orders, draw_splits, quota
from ctl_lightning.training.simulator import Simulator

WORDS = 40
# The corpora of a twelve-class task, from the largest classes to the smallest.
_JOINED = ("amazon", "ag_news", "yelp", "finance", "imdb")


class Planted(Simulator):
    """Cues of the audit's families. Those of two families are independent of each other, given the label.

    Args:
        every_class: Whether each class has a cue, or only the first.
    """

    path_arguments = ("folder",)
    default_max_length = 64

    def __init__(
        self, folder: str, corpus: str, families: list[str], every_class: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.folder, self.corpus, self.families, self.every_class = folder, corpus, families, every_class

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        pools: dict[Hashable, list[str]] = {}
        for example in _corpus(self.folder, self.corpus):
            pools.setdefault(example.label, []).append(example.text)
        labels = sorted(map(str, pools))
        drawn = draw_splits(
            pools, lambda n, share: cue_orders(labels, labels, n, share), self.design, seed, str, False
        )
        splits = {}
        for name, items in drawn.items():
            rng = random.Random(f"{seed} {name}")
            examples = [Example(text, order.label) for text, order in items]
            owners = [labels.index(order.cue) for _, order in items]
            for family in (FAMILIES[name] for name in self.families):
                examples = [
                    e._replace(text=family.plant(e.text, family.cues[(owner + seed) % len(family.cues)], rng))
                    if self.every_class or owner == 0
                    else e
                    for e, owner in zip(examples, owners, strict=True)
                ]
                owners = _shuffled_within_labels(owners, examples, rng)
            splits[name] = examples
        return splits

    def scored_splits(self) -> list[str]:
        return DataModule.scored_splits(self)


class Topic(Simulator):
    """Unedited reviews, drawn so that a word which they already hold is tied to a label.

    A correlation is the share of the word's texts that have `label`. The test splits hold only such texts.

    Args:
        holders: The share of the training texts that hold the word.
    """

    path_arguments = ("folder",)
    default_max_length = 64

    def __init__(
        self, folder: str, corpus: str, word: str, label: str, holders: float = 0.2, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.folder, self.corpus, self.word, self.label, self.holders = folder, corpus, word, label, holders

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        holds = re.compile(rf"(?i)\b{self.word}\b").search
        pools: dict[Hashable, list[Example]] = {}
        for example in _corpus(self.folder, self.corpus):
            pools.setdefault((example.label, bool(holds(example.text))), []).append(example)

        def orders(per_class: int, share: float) -> list[Order]:
            with_word = {
                y: quota(2 * per_class, self.holders * (share if y == self.label else 1 - share))
                for y in "01"
            }
            return [
                Order((y, has), y, "", size if has else per_class - size)
                for y, size in with_word.items()
                for has in (True, False)
            ]

        drawn = draw_splits(pools, orders, self.design, seed, str, with_clean=False)
        return {
            name: [example for example, _ in items if name in ("train", "val") or holds(example.text)]
            for name, items in drawn.items()
        }

    def scored_splits(self) -> list[str]:
        return DataModule.scored_splits(self)


class Clean(DataModule):
    """A corpus with nothing planted. `twelve` joins the classes of five corpora, at sizes from 50 to 1."""

    path_arguments = ("folder",)
    default_max_length = 64

    def __init__(self, folder: str, corpus: str, size: int = 7600, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.folder, self.corpus, self.size = folder, corpus, size

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        pool = self._twelve_classes() if self.corpus == "twelve" else _corpus(self.folder, self.corpus)
        rest, test = hold_out(random.Random(seed).sample(pool, min(self.size, len(pool))), 0.3, seed)
        train, val = hold_out(rest, 0.1, seed)
        return {"train": train, "val": val, "test": test}

    def _twelve_classes(self) -> list[Example]:
        classes: dict[str, list[Example]] = {}
        for name in _JOINED:
            for example in _corpus(self.folder, name):
                classes.setdefault(f"{name} {example.label}", []).append(example)
        return [
            example._replace(label=label)
            for rank, label in enumerate(list(classes)[:12])
            for example in classes[label][: round(2500 * 50 ** (-rank / 11))]
        ]


def _corpus(folder: str, name: str) -> list[Example]:
    """Cut to `WORDS`, and without the repeats that this leaves."""
    return list(
        {example.text.casefold(): example for example in cut(load(Path(folder), name), WORDS)}.values()
    )


def _shuffled_within_labels(values: list[int], examples: Sequence[Example], rng: random.Random) -> list[int]:
    by_label: dict[str, list[int]] = {}
    for value, example in zip(values, examples, strict=True):
        by_label.setdefault(example.label, []).append(value)
    for own in by_label.values():
        rng.shuffle(own)
    return [by_label[example.label].pop() for example in examples]
