"""Features of a whole example: its length, its use of capitals, its group, and a pair's overlap."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ctl_lightning.shortcuts.features.corpus import Corpus, split_votes
from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS, Significance
from ctl_lightning.shortcuts.finding import Finding, Kind, Side, Verdict
from ctl_lightning.shortcuts.patterns import CAPITALS, LENGTH
from ctl_lightning.shortcuts.thresholds import DOMINANT_TIE

CUTS = (0.1, 0.25, 0.5, 0.75, 0.9)
_STYLE = "says nothing by itself, but people often write differently by label."
_EVIDENCE = {
    "length": f"Length {_STYLE}",
    "case": f"The use of capitals {_STYLE}",
    "overlap": "Shared words do bear on how two texts relate, but a model can count them without reading.",
    "group": "A group is not part of the text, so whatever gives it away can stand in for the label.",
}
# What stands for a matter of style in a list of shortcuts, and why it is not put there unasked.
_LINES = {"length": LENGTH, "case": CAPITALS}
_MAY_FOLLOW = (
    "The data cannot tell whether it matters: it may follow from what a text has to say. To settle it, add texts "
    "that say the same in another style."
)


class Property:
    """Rival ways to say one thing, such as cuts of length.

    Args:
        keys: For each row of the data, numbers that are equal where the rows count as one example.
        masks: By name, the rows that have it.
    """

    def __init__(self, kind: Kind, side: Side, keys: np.ndarray, masks: dict[str, np.ndarray]) -> None:
        self.kind, self.side = kind, side
        _, self.rows, self.example_of_row = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        held = {name: mask[self.rows] for name, mask in masks.items()}
        self.names = {name: mask for name, mask in held.items() if MIN_TEXTS <= mask.sum() < len(mask)}

    def findings(self, tested: int, classes: np.ndarray, labels: Sequence[str]) -> Iterator[Finding]:
        """The most informative of them, if any is informative."""
        votes = split_votes(self.example_of_row.ravel(), classes, len(labels))
        counts = np.reshape([*self.names.values()], (-1, len(votes))) @ votes
        scores = Significance(votes.mean(axis=0), tested).score(counts)
        if not scores.any():
            return
        best = scores.max(axis=1).argmax()
        name, mask = list(self.names.items())[best]
        is_dominant = scores.max() / np.sqrt((~mask).sum()) >= DOMINANT_TIE
        verdict: Verdict = "unsure"
        if self.kind == "group" or (is_dominant and self.kind in _LINES):
            verdict = "shortcut"
        line = _LINES.get(self.kind, "")
        found = Finding.of(name, self.kind, self.side, self.rows[mask], counts[best], scores[best], labels)
        yield found.judged(self.kind, verdict, _EVIDENCE[self.kind], line, line and _MAY_FOLLOW)


def candidates(
    corpora: Mapping[Side, Corpus], texts: Mapping[Side, Sequence[str]], groups: np.ndarray
) -> Iterator[Property]:
    """Every property that is worth a test."""
    for side, corpus in corpora.items():
        rows = corpus.text_of_row
        words = np.bincount(corpus.text_at[corpus.is_word[corpus.tokens]], minlength=len(corpus))
        cuts = np.unique(np.quantile(words, CUTS, method="lower"))
        yield Property("length", side, rows, {f"<at most {cut} words>": words[rows] <= cut for cut in cuts})
        yield Property("length", side, rows, {f"<over {cut} words>": words[rows] > cut for cut in cuts})
        yield Property("case", side, rows, {"<all capitals>": np.array([*map(str.isupper, texts[side])])})
        yield Property("case", side, rows, {"<no capitals>": np.array([*map(str.islower, texts[side])])})
    keys = np.column_stack([corpus.text_of_row for corpus in corpora.values()])
    if "pair" in corpora:
        shares = _overlaps(*corpora.values())
        cuts = np.unique(np.quantile(shares, CUTS, method="lower"))
        yield Property("overlap", "pair", keys, {f"<overlap up to {cut}%>": shares <= cut for cut in cuts})
        yield Property("overlap", "pair", keys, {f"<overlap over {cut}%>": shares > cut for cut in cuts})
    names, numbers = np.unique(groups, return_inverse=True)
    keys = np.unique(np.column_stack([keys, numbers]), return_inverse=True, axis=0)[1].ravel()
    for number in np.flatnonzero((np.bincount(numbers) >= MIN_TEXTS) & (names != "")):
        yield Property("group", "text", keys, {f"<group {names[number].lower()}>": numbers == number})


def _overlaps(first: Corpus, second: Corpus) -> np.ndarray:
    """For each row, the percentage of the second text's words that the first holds too."""
    _, here, there = np.intersect1d(first.vocabulary, second.vocabulary, return_indices=True)
    words = second.words[second.text_of_row]
    shared = (first.words[first.text_of_row][:, here] * words[:, there]) @ second.is_word[there]
    return (100 * shared // (words @ second.is_word).clip(min=1)).astype(int)
