"""One informative feature, with what we think of it and what is done about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from ctl_lightning.core.console import printable
from ctl_lightning.core.examples import LabelSet, names_of

Verdict = Literal["shortcut", "content", "unsure"]
Action = Literal["erase", "adjust", "none"]
Kind = Literal["template", "word", "phrase", "symbol", "affix", "length", "case", "overlap", "group"]
Side = Literal["text", "pair"]
_NAMES_SHOWN = 20
_WIDESPREAD, _MANY, _NEARLY_ALL = 0.05, 30, 0.8
_WITHOUT = "(not "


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
        rule: The name of the rule behind the verdict.
        action: What Deconfound does about it.
        doubt: Why nothing is done unasked, and which examples would settle it.
        line: What stands for it in a list of shortcuts, if anything can.
        reliance: With a model: the share of predictions that removing or swapping it changes.
    """

    feature: str
    kind: Kind
    count: int
    label: str
    share: float
    z: float
    side: Side
    rows: np.ndarray = field(repr=False, compare=False)
    rule: str = ""
    verdict: Verdict = "unsure"
    evidence: str = ""
    action: Action = "none"
    doubt: str | None = None
    line: str = ""
    reliance: float | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        name: str,
        kind: Kind,
        side: Side,
        rows: np.ndarray,
        votes: np.ndarray,
        z: np.ndarray,
        labels: Any,
    ) -> Self:
        """A feature that is yet to be judged, from the votes of its texts and its z, for each class."""
        share = float(votes[z.argmax()] / len(rows))
        return cls(name, kind, len(rows), str(labels[z.argmax()]), share, float(z.max()), side, rows)

    def judged(self, rule: str, verdict: Verdict, evidence: str, line: str, doubt: str | None) -> Self:
        """With the verdict of a rule."""
        return replace(self, rule=rule, verdict=verdict, evidence=evidence, line=line, doubt=doubt or None)

    @property
    def is_erasable(self) -> bool:
        """Whether `feature` is a name that `patterns` can find in a text."""
        return self.kind in ("template", "word", "phrase", "symbol", "affix")

    @property
    def is_suggested(self) -> bool:
        """Whether we think it a shortcut, and leave it to the user."""
        return self.verdict == "shortcut" and self.action == "none" and bool(self.line)

    def rank(self) -> tuple[bool, float]:
        """Leaks come first, and then the strongest."""
        return self.kind != "template", -self.z

    def may_matter(self, texts: int) -> bool:
        """Whether it is a shortcut; or may be one, and nearly decides the label of many of so many texts."""
        is_weighty = self.count >= max(_WIDESPREAD * texts, _MANY) and self.share >= _NEARLY_ALL
        return self.verdict == "shortcut" or (
            self.verdict == "unsure" and is_weighty and self.rule != "negation"
        )

    def goes_with(self, label: str) -> bool:
        """Whether a text with that label, or with those labels, is on the side that the feature predicts."""
        if isinstance(label, LabelSet) and self.label.startswith(_WITHOUT):
            return self.label not in map(without, label.names)
        return self.label in names_of(label)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


def without(label: str) -> str:
    """The name of the texts that lack one of several labels."""
    return f"{_WITHOUT}{label})"


def quoted(words: Sequence[str]) -> str:
    return ", ".join(f"\u201c{word}\u201d" for word in words)


def shown(names: Sequence[str]) -> str:
    """For a terminal."""
    listed = ", ".join(
        printable(name if name.startswith("<") else quoted([name])) for name in names[:_NAMES_SHOWN]
    )
    return listed + (f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else "")
