"""How the labels go with the cues in new texts, from a model that reads only the rest (TTLSA, Sun et al. 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ctl_lightning.estimates.logistic import (
    label_model,
    log_softmax,
    recalibration,
    with_constant,
)
from ctl_lightning.estimates.snapshot import Profile, Snapshot
from ctl_lightning.estimates.words import Texts

# Priors, as standard deviations of a logit: of the model's bias for a label or for a cue that it can see,
# and of the change in a class's share or of a cue's tie.
_BIAS, _CHANGE = 1.5, 2.0
_DRAWS = 24
_TEXTS_TO_DRAW = 5000


@dataclass(frozen=True)
class Evidence:
    """log P(text | label), up to a constant, is `scale * logits + with_constant(readings) @ weights`."""

    scale: float
    weights: np.ndarray

    def of(self, logits: np.ndarray, readings: np.ndarray) -> np.ndarray:
        return self.scale * logits + with_constant(readings) @ self.weights


@dataclass(frozen=True)
class Belief:
    """What the new texts' labels probably are.

    Attributes:
        then: The held-out texts' cues, read as the new ones' were.
        weights: Of log P(label | cues) in the new texts: a row for a text with `centre`'s cues, and one for each cue.
        draws: As it might have come out on other texts, held-out and new: a Bayesian bootstrap.
    """

    snapshot: Snapshot
    profile: Profile
    then: np.ndarray
    logits: np.ndarray
    readings: np.ndarray
    centre: np.ndarray
    evidence: Evidence
    weights: np.ndarray
    draws: Sequence["Belief"] = ()

    def prior(self, readings: np.ndarray) -> np.ndarray:
        return log_softmax(with_constant(readings - self.centre) @ self.weights)

    def former_prior(self, readings: np.ndarray) -> np.ndarray:
        """log P(label | cues) among the held-out texts."""
        counts = np.ones(len(self.then))
        return log_softmax(with_constant(readings) @ _tie(self.snapshot, self.then, counts))

    def posterior(self) -> np.ndarray:
        return np.exp(log_softmax(self.evidence.of(self.logits, self.readings) + self.prior(self.readings)))


def believe(snapshot: Snapshot, texts: Texts, logits: np.ndarray) -> Belief:
    profile, has_groups = snapshot.profile, any(texts.groups or ())
    then = snapshot.readings if has_groups else snapshot.guessed
    assert profile is not None
    assert then is not None
    profile.cues.check_groups(texts)
    readings = profile.cues.read(texts)
    centre, rng = readings.mean(axis=0), np.random.default_rng(0)

    def fitted(evidence: Evidence, rows: np.ndarray, counts: np.ndarray) -> Belief:
        own, design = evidence.of(logits[rows], readings[rows]), with_constant(readings[rows] - centre)
        weights = label_model(own, design, _unchanged(profile), np.full(design.shape[1], _CHANGE), counts)
        return Belief(snapshot, profile, then, logits, readings, centre, evidence, weights)

    def redrawn() -> Belief:
        evidence = _evidence(snapshot, profile, then, rng.exponential(size=len(then)), rng)
        rows = rng.permutation(len(logits))[:_TEXTS_TO_DRAW]
        return fitted(evidence, rows, rng.exponential(size=len(rows)))

    evidence = _evidence(snapshot, profile, then, np.ones(len(then)))
    belief = fitted(evidence, np.arange(len(logits)), np.ones(len(logits)))
    return _shrunk(replace(belief, draws=[redrawn() for _ in range(_DRAWS)]))


def _shrunk(belief: Belief) -> Belief:
    """Of the change in shares, and of the ties, keep the part that stands out from the draws (James and Stein)."""
    start, weights = _unchanged(belief.profile), belief.weights.copy()
    design = with_constant(belief.readings[:_TEXTS_TO_DRAW] - belief.centre)
    for rows in (slice(0, 1), slice(1, None)):
        found, none, *draws = (
            np.exp(log_softmax(design[:, rows] @ own[rows]) / 2)
            for own in (belief.weights, start, *(draw.weights for draw in belief.draws))
        )
        noise, change = np.var(draws, axis=0).sum(), ((found - none) ** 2).sum()
        weights[rows] = start[rows] + (weights[rows] - start[rows]) * max(1 - noise / max(change, 1e-12), 0)
    return replace(belief, weights=weights)


def _evidence(
    snapshot: Snapshot,
    profile: Profile,
    then: np.ndarray,
    counts: np.ndarray,
    rng: np.random.Generator | None = None,
) -> Evidence:
    """A cue that the model cannot see is left out: its few exceptions among the held-out texts would only add noise."""
    seen = np.array([True, *profile.cues.leaks])
    design = with_constant(then)[:, seen]
    spreads = np.full(design.shape[1], _BIAS)
    offsets = log_softmax(design @ _tie(snapshot, design[:, 1:], counts))
    centre = np.zeros((len(spreads), len(profile.sizes)))
    centre[0] = -profile.learnt_prior
    if rng is not None:
        centre += spreads[:, None] * rng.standard_normal(centre.shape)
    scale, found = recalibration(snapshot.logits, offsets, design, snapshot.targets, centre, spreads, counts)
    weights = np.zeros((len(seen), centre.shape[1]))
    weights[seen] = found
    return Evidence(scale, weights)


def _tie(snapshot: Snapshot, readings: np.ndarray, counts: np.ndarray) -> np.ndarray:
    certain = np.where(np.eye(snapshot.logits.shape[1], dtype=bool)[snapshot.targets], 0.0, -1e9)
    centre = np.zeros((1 + readings.shape[1], certain.shape[1]))
    return label_model(certain, with_constant(readings), centre, np.full(len(centre), 3.0), counts)


def _unchanged(profile: Profile) -> np.ndarray:
    """The training shares, and no weight on any cue."""
    return np.vstack([np.log(profile.shares), np.zeros_like(profile.holders)])
