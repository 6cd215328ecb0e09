"""What a checkpoint keeps of its data, so that new texts can be set against it. It holds no text."""

import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.cues import Cues, Guess, Known, learn_cues
from ctl_lightning.estimates.words import Texts
from ctl_lightning.shortcuts.cue_model import class_offsets

_MOST_TRAINING_TEXTS = 10_000
_MOST_LOGITS = 400_000
_MOST_HELD_OUT = 10_000
_WATCHED_WORDS = 2000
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
    words: list[str]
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

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Snapshot":
        if not (profile := state["profile"]):
            return cls(**state)
        cues = Cues(**profile["cues"] | {"guesses": [Guess(**own) for own in profile["cues"]["guesses"]]})
        return cls(**state | {"profile": Profile(**profile | {"cues": cues})})


def texts_of(examples: Sequence[Example]) -> Texts:
    pairs = [e.pair or "" for e in examples] if any(e.pair is not None for e in examples) else None
    return Texts([e.text for e in examples], pairs, [e.group for e in examples])


def profile_of(
    train: Sequence[Example], labels: list[str], known: Known, class_weights: np.ndarray | float
) -> Profile:
    train = (
        random.Random(0).sample(train, _MOST_TRAINING_TEXTS) if len(train) > _MOST_TRAINING_TEXTS else train
    )
    texts, positions = texts_of(train), {label: position for position, label in enumerate(labels)}
    targets = np.array([positions[example.label] for example in train])
    words = texts.common_words()
    cues = learn_cues(known, texts, targets, words)
    has, readings = np.eye(len(labels))[targets], cues.read(texts)
    held, design = texts.holding(words[:_WATCHED_WORDS]), has
    if readings.shape[1]:
        present, dense = np.unique(targets, return_inverse=True)
        agreement = np.exp(class_offsets(readings, dense, len(present)))[np.arange(len(dense)), dense]
        design = np.column_stack([has, readings, agreement])
    leverage = np.linalg.inv(design.T @ design + 0.1 * np.eye(design.shape[1]))
    rates = leverage @ (held.T @ design).T
    word_rates = ((held.T @ has).T + 20 * held.mean(axis=0)) / (has.sum(0)[:, None] + 20)
    prior = np.log((has.sum(0) * class_weights).clip(min=1e-3))
    rates, word_rates = rates.astype(np.float32), word_rates.astype(np.float32)
    return Profile(
        cues, words, has.sum(0), readings.T @ has, rates, leverage, word_rates, prior - prior.mean()
    )


def snapshot_of(
    profile: Profile | None,
    held_out: Sequence[Example],
    logits: np.ndarray,
    targets: np.ndarray,
    is_rough: bool,
) -> Snapshot:
    most = min(_MOST_HELD_OUT, _MOST_LOGITS // logits.shape[1])
    rows = np.sort(np.random.default_rng(0).permutation(len(logits))[:most])
    logits, targets = logits[rows], targets[rows]
    if profile is None:
        return Snapshot(logits, targets, is_rough)
    texts = texts_of([held_out[row] for row in rows])
    readings = guessed = profile.cues.read(texts)
    if profile.cues.takes_groups:
        texts.groups = None
        guessed = profile.cues.read(texts)
    return Snapshot(logits, targets, is_rough, profile, readings, guessed, profile.signals(texts, logits))
