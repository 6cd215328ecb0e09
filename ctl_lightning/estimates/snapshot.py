"""What a checkpoint keeps of its data, so that new texts can be set against it. It holds no text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.cues import Cues, Guess
from ctl_lightning.estimates.words import Texts, Words

#: The columns of `Profile.signals`.
SIGNALS = ("length", "new words", "confidence", "agreement of the words with the answer")


@dataclass
class Profile:
    """The training texts, in sum.

    Attributes:
        sizes: How many have each label.
        holders: Cues' columns by labels: how many have both.
        rates: A linear model of the commonest words' rates, from a text's label, cues, and whether those agree.
        leverage: The inverse of that model's Gram matrix, which says how sure it is of a mix of texts.
        word_rates: Labels by the commonest words.
        learnt_prior: The log of the class shares as the loss weighted them, which the logits hold.
    """

    cues: Cues
    words: Words
    sizes: np.ndarray
    holders: np.ndarray
    rates: np.ndarray
    leverage: np.ndarray
    word_rates: np.ndarray
    learnt_prior: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return (self.sizes + 0.5) / (self.sizes + 0.5).sum()

    def signals(self, texts: Texts, logits: np.ndarray) -> np.ndarray:
        held, answers = texts.holding(self.words), logits.argmax(1)
        votes = (
            held[:, : self.word_rates.shape[1]] @ np.log(self.word_rates / self.word_rates.sum(1)[:, None]).T
        )
        agreement = (votes[np.arange(len(votes)), answers] - votes.mean(1)) / np.sqrt(texts.sizes)
        margin = np.diff(np.sort(logits, axis=1)[:, -2:])[:, 0]
        return np.column_stack([np.log(texts.sizes), 1 - held.sum(axis=1) / texts.sizes, margin, agreement])


@dataclass
class Snapshot:
    """The model's logits for held-out texts, before calibration, with their labels. Several labels have no more.

    Attributes:
        is_rough: Whether they come from cross-validating the probe, since the model was trained on every text.
        readings: Their cues.
        guessed: The same, with the groups guessed from the words.
    """

    logits: np.ndarray
    targets: np.ndarray
    is_rough: bool
    profile: Profile | None = None
    readings: np.ndarray | None = None
    guessed: np.ndarray | None = None
    signals: np.ndarray | None = None

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Snapshot":
        if not (profile := state["profile"]):
            return cls(**state)
        guesses = [Guess(**own | {"words": Words(**own["words"])}) for own in profile["cues"]["guesses"]]
        parts = {"cues": Cues(**profile["cues"] | {"guesses": guesses}), "words": Words(**profile["words"])}
        return replace(cls(**state), profile=Profile(**profile | parts))


def texts_of(examples: Sequence[Example]) -> Texts:
    pairs = [e.pair or "" for e in examples] if any(e.pair is not None for e in examples) else None
    return Texts([e.text for e in examples], pairs, [e.group for e in examples])
