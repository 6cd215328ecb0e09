"""Reading a run's shortcuts off a text, as numbers from 0 to 1."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.estimates.words import Texts, Words, checksum
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.evidence.discount import discount
from ctl_lightning.tables.labels import class_key


class Known(NamedTuple):
    """A run's plan as its checkpoint records it, and whether it was given the data's groups."""

    plan: dict[str, Any]
    has_groups: bool = False


@dataclass
class Guess:
    """A linear model from a text's words to its kind: its group, or its side of a hidden group.

    Attributes:
        rare: The checksums of the training groups that were too small to be a kind. Their texts' kinds are guessed.
    """

    kinds: list[str]
    is_hidden: bool
    words: Words
    weights: np.ndarray
    bias: np.ndarray
    rare: list[int] = field(default_factory=list)

    def chances(self, texts: Texts) -> np.ndarray:
        return softmax(discounted(texts.holding(self.words)) @ self.weights + self.bias, axis=1)

    def read(self, texts: Texts) -> np.ndarray:
        if self.is_hidden:
            return self.chances(texts)
        keys = np.array([class_key(group or "") for group in texts.groups or [None] * len(texts)])
        given = keys[:, None] == np.array([*map(class_key, self.kinds)])
        is_given = given.any(axis=1, keepdims=True)
        return given if is_given.all() else np.where(is_given, given, self.chances(texts))


@dataclass
class Cues:
    """The erased cues give a column each, and then each guess gives one for each of its kinds.

    Attributes:
        leaks: For each column, whether the model can see it in what is left of a text.
    """

    erased: list[str] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    leaks: list[bool] = field(default_factory=list)

    @property
    def columns(self) -> list[tuple[str, str]]:
        """The name and the sort of each."""
        kinds = [
            (kind, "hidden group" if own.is_hidden else "group") for own in self.guesses for kind in own.kinds
        ]
        return [*((name, "cue") for name in self.erased), *kinds]

    @property
    def takes_groups(self) -> bool:
        return any(not guess.is_hidden for guess in self.guesses)

    def check_groups(self, texts: Texts) -> None:
        """A misspelt group would otherwise be guessed, in silence."""
        for guess in (own for own in self.guesses if not own.is_hidden):
            known = {*guess.rare, *(checksum(class_key(kind)) for kind in guess.kinds)}
            for group in sorted(filter(None, set(texts.groups or ()))):
                require(
                    checksum(class_key(group)) in known,
                    f"The model knows no group {quoted(group)}.{did_you_mean(group, guess.kinds)} It has "
                    f"{listed([*map(quoted, guess.kinds)])}. Correct it, or leave it blank to have it guessed.",
                )

    def read(self, texts: Texts) -> np.ndarray:
        held = (patterns.holds(texts.whole, name) for name in self.erased)
        return np.column_stack([np.zeros((len(texts), 0)), *held, *(own.read(texts) for own in self.guesses)])


def discounted(held: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(held * discount(held.sum(axis=1))[:, None])
