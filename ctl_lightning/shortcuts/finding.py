"""One informative feature, with the verdict on it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Verdict = Literal["shortcut", "content", "unsure"]
Kind = Literal["word", "phrase", "symbol", "affix", "length", "case", "overlap", "group"]
Side = Literal["text", "pair"]


@dataclass(frozen=True)
class Finding:
    """A feature that predicts the label. `finding["z"]` reads a field as in `audit.json`.

    Attributes:
        feature: Its lower-cased name. A property of the whole text is in angle brackets.
        count: The distinct texts that have it.
        label: The label that it predicts most surely.
        share: That label's share of those texts.
        z: Gardner's z for that share, against the label's prior.
        evidence: The reason for the verdict, in plain words.
        side: Which text of a pair holds it.
        rows: One row of the data for each distinct text that has it.
        reliance: With a model: the share of predictions that removing or swapping it changes.
    """

    feature: str
    kind: Kind
    count: int
    label: str
    share: float
    z: float
    verdict: Verdict
    evidence: str
    side: Side
    rows: np.ndarray = field(repr=False, compare=False)
    reliance: float | None = None

    @property
    def is_erasable(self) -> bool:
        """Whether `feature` is a name that `patterns` can find in a text."""
        return self.kind in ("word", "phrase", "symbol", "affix")

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]
