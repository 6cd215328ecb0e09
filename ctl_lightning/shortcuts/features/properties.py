"""Features of a whole example: its length, its use of capitals, its group, and a pair's overlap."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS, Significance
from ctl_lightning.shortcuts.finding import Kind, Side
from ctl_lightning.shortcuts.verdicts import DOMINANT, Judgement

CUTS = (0.1, 0.25, 0.5, 0.75, 0.9)


class Property(NamedTuple):
    """Rival ways to say one thing, such as cuts of length. Only the strongest is reported.

    Attributes:
        rows: For each name, one row of the data for each distinct example that has it.
        votes: Names by classes.
    """

    kind: Kind
    side: Side
    names: list[str]
    rows: list[np.ndarray]
    votes: np.ndarray


class Units:
    """The distinct examples under some key, each with its first row and its split vote."""

    def __init__(self, keys: np.ndarray, classes: np.ndarray) -> None:
        _, self.rows, unit_of_row = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        self.votes = np.zeros((len(self.rows), classes.max() + 1))
        np.add.at(self.votes, (unit_of_row.ravel(), classes), 1)
        self.votes /= self.votes.sum(axis=1, keepdims=True)

    def having(self, kind: Kind, side: Side, masks: dict[str, np.ndarray]) -> Iterator[Property]:
        """`masks` are over the rows of the data."""
        held = {name: mask[self.rows] for name, mask in masks.items()}
        held = {name: mask for name, mask in held.items() if MIN_TEXTS <= mask.sum() < len(mask)}
        if held:
            votes = np.array([self.votes[mask].sum(axis=0) for mask in held.values()])
            yield Property(kind, side, list(held), [self.rows[mask] for mask in held.values()], votes)


def text_properties(
    corpus: Corpus, texts: Sequence[str], classes: np.ndarray, side: Side
) -> Iterator[Property]:
    units = Units(corpus.text_of_row, classes)
    words = np.bincount(corpus.text_at[corpus.is_word[corpus.tokens]], minlength=len(corpus))
    lengths, cuts = words[corpus.text_of_row], np.unique(np.quantile(words, CUTS, method="lower"))
    yield from units.having("length", side, {f"<at most {cut} words>": lengths <= cut for cut in cuts})
    yield from units.having("length", side, {f"<over {cut} words>": lengths > cut for cut in cuts})
    yield from units.having("case", side, {"<all capitals>": np.array([text.isupper() for text in texts])})
    yield from units.having("case", side, {"<no capitals>": np.array([text.islower() for text in texts])})


def overlap_properties(first: Corpus, second: Corpus, classes: np.ndarray) -> Iterator[Property]:
    """The share of the second text's words that the first holds too."""

    def word_sets(corpus: Corpus) -> list[set[str]]:
        texts = np.split(corpus.tokens, corpus.edges[1:-1])
        return [{corpus.vocabulary[token] for token in text[corpus.is_word[text]]} for text in texts]

    firsts, seconds = word_sets(first), word_sets(second)
    keys = np.column_stack([first.text_of_row, second.text_of_row])
    overlap = np.array([100 * len(firsts[a] & seconds[b]) // max(len(seconds[b]), 1) for a, b in keys])
    units, cuts = Units(keys, classes), np.unique(np.quantile(overlap, CUTS, method="lower"))
    yield from units.having("overlap", "pair", {f"<overlap up to {cut}%>": overlap <= cut for cut in cuts})
    yield from units.having("overlap", "pair", {f"<overlap over {cut}%>": overlap > cut for cut in cuts})


def group_properties(
    examples: np.ndarray, groups: Sequence[str | None], classes: np.ndarray
) -> Iterator[Property]:
    """`examples` has one row of numbers for each row of the data, equal where the texts are."""
    names, numbers = np.unique([group or "" for group in groups], return_inverse=True)
    units = Units(np.column_stack([examples, numbers]), classes)
    for number in np.flatnonzero((np.bincount(numbers) >= MIN_TEXTS) & (names != "")):
        yield from units.having("group", "text", {f"<group {names[number].lower()}>": numbers == number})


def judge_property(kind: Kind, z: float, count: int, texts: int) -> Judgement:
    if kind == "group":
        return Judgement(
            "shortcut",
            "A group is not part of the text, so whatever gives it away can stand in for the label.",
        )
    if kind == "overlap":
        return Judgement(
            "unsure",
            "Shared words do bear on how two texts relate, but a model can count them without reading.",
        )
    what = "Length" if kind == "length" else "The use of capitals"
    correlation = z / np.sqrt(max(texts - count, 1))
    if correlation >= DOMINANT:
        return Judgement(
            "shortcut", f"{what} says nothing by itself, yet it predicts the label very strongly."
        )
    return Judgement("unsure", f"{what} says nothing by itself, but people often write differently by label.")


def strongest(prop: Property, significance: Significance) -> tuple[int, int, float] | None:
    """(name, class, z) of the most informative name, if any is informative."""
    scores = significance.score(prop.votes)
    name, label = np.unravel_index(scores.argmax(), scores.shape)
    return (int(name), int(label), float(scores.max())) if scores.any() else None
