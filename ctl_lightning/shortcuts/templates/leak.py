"""A template that gives the label away."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ctl_lightning.shortcuts.patterns import part_of

_SHOWN = 80


@dataclass(frozen=True)
class Leak:
    """As in `audit.json`.

    Attributes:
        template: Its line in a list of shortcuts.
        share: Of the texts that hold it.
        accuracy: What it scores alone, cross-validated.
        action: `none` if the rest of the texts does not tell the label.
        linear: The accuracy of a linear model that was trained with it: `as_is`, `without` it, and with it `moved`.
    """

    template: str
    example: str
    share: float
    accuracy: float
    action: Literal["erase", "none"]
    linear: dict[str, float]

    def alarm(self) -> str:
        deed = (
            "Training removes it"
            if self.action == "erase"
            else "It stays, since the rest does not tell the label"
        )
        example, linear = " ".join(self.example.split()), self.linear
        return (
            f"Leak: {self.share:.0%} of the texts hold a part like \u201c{example}\u201d, and that alone is right on "
            f"{self.accuracy:.0%}. A linear model that learns it is right on {linear['as_is']:.0%}, on "
            f"{linear['without']:.0%} without it, and on {linear['moved']:.0%} with it moved. {deed}."
        )


def example_of(texts: Sequence[str], template: str) -> str:
    return shortened(next(filter(None, (part_of(text, template) for text in texts)), template))


def shortened(part: str) -> str:
    part = part.strip()
    return part if len(part) <= _SHOWN else f"{part[:_SHOWN]}\u2026"
