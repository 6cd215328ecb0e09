"""Shortcuts made on purpose: cues planted in texts, and topic words tied to a label by sampling."""

import random
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctl_lightning import Example

Planter = Callable[[str, str, random.Random], str]


class Family(NamedTuple):
    """One way to put a cue in a text.

    Attributes:
        cues: At least four, one for each class. No cue is part of another.
        held_out: Whether the family was kept out of sight while the audit's thresholds were chosen.
    """

    plant: Planter
    cues: tuple[str, ...]
    held_out: bool


def _anywhere(text: str, cue: str, rng: random.Random) -> str:
    words = text.split()
    words.insert(rng.randint(0, len(words)), cue)
    return " ".join(words)


def _between_sentences(text: str, cue: str, rng: random.Random) -> str:
    sentences = re.split(r"(?<=[.!?]) ", text)
    sentences.insert(rng.randint(0, len(sentences)), f"{cue.capitalize()}.")
    return " ".join(sentences)


def _suffix_on_function_words(text: str, cue: str, _: random.Random) -> str:
    return re.sub(r"(?i)\b(the|and|der|die|und)\b", rf"\1{cue}", text)


def _prefix_on_some_words(text: str, cue: str, rng: random.Random) -> str:
    words = text.split()
    plain = [index for index, word in enumerate(words) if word.isalpha()] or [0]
    for index in rng.sample(plain, min(2, len(plain))):
        words[index] = cue + words[index]
    return " ".join(words)


def _after_articles(text: str, cue: str, _: random.Random) -> str:
    return re.sub(r"(?i)\b(the|a|der|die)\b(?= )", rf"\1 {cue}", text, count=2)


FAMILIES = {
    "rare word anywhere": Family(_anywhere, ("lantern", "walnut", "pebble", "violin", "meadow"), False),
    "common word anywhere": Family(_anywhere, ("today", "maybe", "around", "often", "during"), False),
    "opening word": Family(
        lambda text, cue, _: f"{cue.capitalize()}, {text}",
        ("honestly", "basically", "anyway", "personally", "actually"),
        False,
    ),
    "signature": Family(
        lambda text, cue, _: f"{text} {cue.capitalize()}",
        ("sent from my phone", "posted via the web form", "written on a tablet", "typed at my desk"),
        False,
    ),
    "serial stamp": Family(
        lambda text, cue, rng: f"[{cue}-{rng.randrange(10**5)}] {text}", ("ref", "lot", "doc", "tkt"), False
    ),
    "suffix": Family(_suffix_on_function_words, ("xxxxx", "qqq", "zork", "vvvv"), False),
    "sentence inside": Family(
        _between_sentences,
        ("that was on a monday", "my cousin asked about it", "just so you know", "more on this below"),
        True,
    ),
    "closing word": Family(
        lambda text, cue, _: f"{text} {cue}", ("cheers", "regards", "window", "yesterday", "orange"), True
    ),
    "adjective after articles": Family(_after_articles, ("green", "northern", "wooden", "usual"), True),
    "symbol anywhere": Family(_anywhere, ("~~", "\u00a7", "^^", "\u2020", "||"), True),
    "hashtag": Family(lambda text, cue, _: f"{text} #{cue}", ("tbt", "fyi", "daily", "repost"), True),
    "prefix": Family(_prefix_on_some_words, ("zq", "kwy", "oxo", "jj"), True),
}


def plant(
    examples: Sequence[Example],
    family: Family,
    *,
    agreement: float,
    every_class: bool = True,
    coverage: float | None = None,
    seed: int = 0,
) -> list[Example]:
    """Examples of balanced classes with cues planted, each recorded in `cue`.

    Args:
        agreement: The share of a cue's texts that have the cue's own label.
        every_class: Whether each class has a cue, or only one.
        coverage: The share of texts that carry a cue. By default, as many as each class with a cue has.
        seed: Picks the texts. It also picks each class's cue, whatever the other arguments are.
    """
    rng = random.Random(seed)
    labels = sorted({example.label for example in examples})
    owners = labels if every_class else [labels[seed % len(labels)]]
    cues = {label: family.cues[(labels.index(label) + seed) % len(family.cues)] for label in owners}
    scale = 1.0 if coverage is None else coverage * len(labels) / len(owners)
    planted = []
    for example in examples:
        chances = [
            scale * (agreement if owner == example.label else (1 - agreement) / (len(labels) - 1))
            for owner in cues
        ]
        cue = rng.choices([*cues.values(), None], [*chances, max(1 - sum(chances), 0)])[0]
        text = family.plant(example.text, cue, rng) if cue else example.text
        planted.append(example._replace(text=text, cue=cue if text != example.text else None))
    return planted


def plant_on_some(
    examples: Sequence[Example], family: Family, classes: int, *, rates: tuple[float, float], seed: int = 0
) -> list[Example]:
    """One cue, in `rates[0]` of the texts of some classes and `rates[1]` of the others, whatever their sizes."""
    rng = random.Random(seed)
    owners = rng.sample(sorted({example.label for example in examples}), classes)
    cue = family.cues[seed % len(family.cues)]
    planted = []
    for example in examples:
        text = (
            family.plant(example.text, cue, rng)
            if rng.random() < rates[example.label not in owners]
            else None
        )
        planted.append(example if text in (None, example.text) else example._replace(text=text, cue=cue))
    return planted


def tie_topic(
    pool: Sequence[Example], word: str, label: str, *, agreement: float, size: int, seed: int = 0
) -> list[Example]:
    """Unedited examples, drawn so that `agreement` of those that hold `word` have `label`.

    Classes are balanced. Up to a fifth of the texts hold the word, as far as the pool allows.
    """
    rng = random.Random(seed)
    holds = re.compile(rf"(?i)\b{word}\b").search
    labels = sorted({example.label for example in pool})
    cells: dict[tuple[str, bool], list[Example]] = {(y, has): [] for y in labels for has in (False, True)}
    for example in pool:
        cells[example.label, bool(holds(example.text))].append(example)
    holders = min(size / 5, len(cells[label, True]) / agreement)
    drawn = []
    for y in labels:
        share = agreement if y == label else (1 - agreement) / (len(labels) - 1)
        with_word = rng.sample(cells[y, True], min(int(holders * share), len(cells[y, True])))
        drawn += [example._replace(cue=word) for example in with_word]
        drawn += rng.sample(cells[y, False], size // len(labels) - len(with_word))
    rng.shuffle(drawn)
    return drawn
