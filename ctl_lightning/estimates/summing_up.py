"""Making a snapshot from a fit's training and held-out texts."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.cue_learning import learn_cues
from ctl_lightning.estimates.cues import Known
from ctl_lightning.estimates.snapshot import Profile, Snapshot, texts_of
from ctl_lightning.shortcuts.cue_model import class_offsets

_MOST_TRAINING_TEXTS = 10_000
_MOST_LOGITS = 400_000
_MOST_HELD_OUT = 10_000
_WATCHED_WORDS = 2000


def profile_of(
    train: Sequence[Example], labels: list[str], known: Known, class_weights: ArrayLike | None
) -> Profile:
    train = (
        random.Random(0).sample(train, _MOST_TRAINING_TEXTS) if len(train) > _MOST_TRAINING_TEXTS else train
    )
    texts, positions = texts_of(train), {label: position for position, label in enumerate(labels)}
    targets = np.array([positions[example.label] for example in train])
    words = texts.common_words()
    cues = learn_cues(known, texts, targets, words)
    has, readings = np.eye(len(labels))[targets], cues.read(texts)
    held, design = texts.holding(words.first(_WATCHED_WORDS)), has
    if readings.shape[1]:
        present, dense = np.unique(targets, return_inverse=True)
        agreement = np.exp(class_offsets(readings, dense, len(present)))[np.arange(len(dense)), dense]
        design = np.column_stack([has, readings, agreement])
    leverage = np.linalg.inv(design.T @ design + 0.1 * np.eye(design.shape[1]))
    rates = leverage @ (held.T @ design).T
    word_rates = ((held.T @ has).T + 20 * held.mean(axis=0)) / (has.sum(0)[:, None] + 20)
    prior = np.log(has.sum(0).clip(min=1e-3))
    if class_weights is not None:
        prior += np.log(np.asarray(class_weights))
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
