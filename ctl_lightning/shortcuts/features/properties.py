"""Features of a whole example: its length, its use of capitals, its group, and a pair's overlap."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS, Significance
from ctl_lightning.shortcuts.finding import Finding, Kind, Side, Verdict
from ctl_lightning.shortcuts.patterns import CAPITALS, LENGTH
from ctl_lightning.shortcuts.thresholds import DOMINANT_TIE

CUTS = (0.1, 0.25, 0.5, 0.75, 0.9)


class Opinion(NamedTuple):
    """What we think of a kind of property. None is acted on for its verdict.

    Attributes:
        if_dominant: The verdict when it is tied to the label very strongly.
        line: What stands for it in a list of shortcuts.
    """

    kind: Kind
    verdict: Verdict
    if_dominant: Verdict
    evidence: str
    line: str = ""
    doubt: str | None = None


_STYLE = "says nothing by itself, but people often write differently by label."
_MAY_FOLLOW = (
    "The data cannot tell whether it matters: it may follow from what a text has to say. To settle it, add texts "
    "that say the same in another style."
)
LENGTHS = Opinion("length", "unsure", "shortcut", f"Length {_STYLE}", LENGTH, _MAY_FOLLOW)
CASES = Opinion("case", "unsure", "shortcut", f"The use of capitals {_STYLE}", CAPITALS, _MAY_FOLLOW)
OVERLAPS = Opinion(
    "overlap",
    "unsure",
    "unsure",
    "Shared words do bear on how two texts relate, but a model can count them without reading.",
)
GROUPS = Opinion(
    "group",
    "shortcut",
    "shortcut",
    "A group is not part of the text, so whatever gives it away can stand in for the label.",
)


class Units:
    """The distinct examples under some key, each with its first row and its split vote."""

    def __init__(self, keys: np.ndarray, classes: np.ndarray) -> None:
        _, self.rows, unit_of_row = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        self.votes = np.zeros((len(self.rows), classes.max() + 1))
        np.add.at(self.votes, (unit_of_row.ravel(), classes), 1)
        self.votes /= self.votes.sum(axis=1, keepdims=True)


class Property:
    """Rival ways to say one thing, such as cuts of length. `masks` are over the rows of the data."""

    def __init__(self, opinion: Opinion, side: Side, units: Units, masks: dict[str, np.ndarray]) -> None:
        self.opinion, self.side, self.units = opinion, side, units
        held = {name: mask[units.rows] for name, mask in masks.items()}
        self.names = {name: mask for name, mask in held.items() if MIN_TEXTS <= mask.sum() < len(mask)}

    def finding(self, tested: int, labels: Sequence[str]) -> Finding | None:
        """The most informative of them, if any is informative."""
        if not self.names:
            return None
        opinion, units = self.opinion, self.units
        votes = np.array([units.votes[mask].sum(axis=0) for mask in self.names.values()])
        scores = Significance(units.votes.mean(axis=0), tested).score(votes)
        if not scores.any():
            return None
        best, label = np.unravel_index(scores.argmax(), scores.shape)
        name, mask = list(self.names.items())[best]
        tie = float(scores.max() / np.sqrt((~mask).sum()))
        return Finding(
            feature=name,
            kind=opinion.kind,
            count=int(mask.sum()),
            label=labels[int(label)],
            share=float(votes[best, label] / mask.sum()),
            z=float(scores.max()),
            verdict=opinion.if_dominant if tie >= DOMINANT_TIE else opinion.verdict,
            evidence=opinion.evidence,
            side=self.side,
            rows=units.rows[mask],
            rule=opinion.kind,
            doubt=opinion.doubt,
            line=opinion.line,
        )


def keys(corpora: Mapping[Side, Corpus]) -> np.ndarray:
    """One row of numbers for each row of the data, equal where the texts are."""
    return np.column_stack([corpus.text_of_row for corpus in corpora.values()])


def candidates(
    corpora: Mapping[Side, Corpus],
    texts: Mapping[Side, Sequence[str]],
    groups: Sequence[str | None],
    classes: np.ndarray,
) -> Iterator[Property]:
    for side, corpus in corpora.items():
        yield from _of_text(corpus, texts[side], classes, side)
    if "pair" in corpora:
        yield from _of_overlap(corpora, classes)
    names, numbers = np.unique([group or "" for group in groups], return_inverse=True)
    units = Units(np.column_stack([keys(corpora), numbers]), classes)
    for number in np.flatnonzero((np.bincount(numbers) >= MIN_TEXTS) & (names != "")):
        yield Property(GROUPS, "text", units, {f"<group {names[number].lower()}>": numbers == number})


def _of_text(corpus: Corpus, texts: Sequence[str], classes: np.ndarray, side: Side) -> Iterator[Property]:
    units = Units(corpus.text_of_row, classes)
    words = np.bincount(corpus.text_at[corpus.is_word[corpus.tokens]], minlength=len(corpus))
    lengths, cuts = words[corpus.text_of_row], np.unique(np.quantile(words, CUTS, method="lower"))
    yield Property(LENGTHS, side, units, {f"<at most {cut} words>": lengths <= cut for cut in cuts})
    yield Property(LENGTHS, side, units, {f"<over {cut} words>": lengths > cut for cut in cuts})
    yield Property(CASES, side, units, {"<all capitals>": np.array([text.isupper() for text in texts])})
    yield Property(CASES, side, units, {"<no capitals>": np.array([text.islower() for text in texts])})


def _of_overlap(corpora: Mapping[Side, Corpus], classes: np.ndarray) -> Iterator[Property]:
    """The share of the second text's words that the first holds too."""

    def word_sets(corpus: Corpus) -> list[set[str]]:
        texts = np.split(corpus.tokens, corpus.edges[1:-1])
        return [{corpus.vocabulary[token] for token in text[corpus.is_word[text]]} for text in texts]

    firsts, seconds = map(word_sets, corpora.values())
    pairs = keys(corpora)
    overlap = np.array([100 * len(firsts[a] & seconds[b]) // max(len(seconds[b]), 1) for a, b in pairs])
    units, cuts = Units(pairs, classes), np.unique(np.quantile(overlap, CUTS, method="lower"))
    yield Property(OVERLAPS, "pair", units, {f"<overlap up to {cut}%>": overlap <= cut for cut in cuts})
    yield Property(OVERLAPS, "pair", units, {f"<overlap over {cut}%>": overlap > cut for cut in cuts})
