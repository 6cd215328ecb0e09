"""Whether new texts differ from the training texts in a way that other labels and cues do not explain."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, rel_entr

from ctl_lightning.estimates.belief import Belief
from ctl_lightning.estimates.snapshot import SIGNALS, Profile
from ctl_lightning.estimates.words import LEAST_TEXTS, Texts

# The chance of a false alarm, for all words together and for all signals together.
_ALPHA = 0.01
# Smaller differences, in standard deviations of one text, count for nothing however many texts show them.
_LEAST_WORD, _LEAST_SIGNAL = 0.1, 0.15
_NEW_WORDS = 200


@dataclass(frozen=True)
class Change:
    """A word's share of the texts, or a signal's mean: as expected, and as found. A word that is gone has no name."""

    name: str
    then: float
    now: float
    distance: float


@dataclass(frozen=True)
class Drift:
    """The changes that chance does not explain, the largest first."""

    words: list[Change]
    signals: list[Change]

    @property
    def is_found(self) -> bool:
        return bool(self.words or self.signals)

    @property
    def size(self) -> float:
        """From 0 to 1: the share of the new texts that have no like among the old, if the changes are independent."""
        distance = np.linalg.norm([change.distance for change in (*self.words, *self.signals)])
        return float(2 * ndtr(distance / 2) - 1)


def drift_of(belief: Belief, texts: Texts) -> Drift:
    found = _of_words(belief.profile, texts), [] if belief.snapshot.is_rough else _of_signals(belief, texts)
    return Drift(*(sorted(own, key=lambda change: (-change.distance, change.name)) for own in found))


def _of_words(profile: Profile, texts: Texts) -> list[Change]:
    """Each word is tested against the mix of training texts that comes nearest to the new ones."""
    watched = profile.words.first(profile.rates.shape[1])
    if not watched:
        return []
    counts, usual = texts.counts, profile.shares @ profile.word_rates
    now = texts.holding(watched).sum(axis=0) / len(texts)  # a sparse mean of ones can round to over 1
    mix, size = _nearest_mix(profile, now, (usual * (1 - usual)).clip(min=1e-3))
    then = (mix @ profile.rates).clip(0.5 / size, 1 - 0.5 / size)
    # A word that is not watched was no commoner than the last that is, or than in a few texts of one label.
    by_count, keys = sorted(counts, key=lambda word: (-counts[word], word)), set(watched.keys)
    others = [word for word in by_count if watched.key_of(word) not in keys][:_NEW_WORDS]
    rarest = (
        usual[-1] if len(watched) < len(profile.words) else min(usual[-1], LEAST_TEXTS / profile.sizes.sum())
    )
    ceiling = rarest * len(profile.shares) ** 0.5 * max(1, profile.sizes.sum() / size)
    others = [word for word in others if counts[word] / len(texts) > ceiling]
    now = np.append(now, [counts[word] / len(texts) for word in others])
    then = np.append(then, [ceiling] * len(others))

    pooled = (len(texts) * now + size * then) / (len(texts) + size)
    surprise = 2 * (len(texts) * _divergence(now, pooled) + size * _divergence(then, pooled))
    distances = 2 * np.abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(then)))
    is_changed = (surprise > ndtri(_ALPHA / 2 / len(now)) ** 2) & (distances > _LEAST_WORD)
    # The run holds no word, so only the new texts can name one.
    names = {watched.key_of(word): word for word in reversed(by_count)}
    words = [*(names.get(key, "") for key in watched.keys), *others]
    return [
        Change(words[i], float(then[i]), float(now[i]), float(distances[i]))
        for i in np.flatnonzero(is_changed)
    ]


def _nearest_mix(profile: Profile, now: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, float]:
    """The mix, and how many training texts its rates are worth."""
    weighted = profile.rates / variances
    # A mix that rests on few training texts would explain anything, so it is penalised by its own noise.
    gram = weighted @ profile.rates.T + 0.01 * profile.leverage * profile.sizes.sum() / len(profile.leverage)
    mix = np.linalg.solve(gram, weighted @ now)
    return mix, float(np.clip(1 / max(mix @ profile.leverage @ mix, 1e-9), 2, profile.sizes.sum()))


def _divergence(rates: np.ndarray, others: np.ndarray) -> np.ndarray:
    return rel_entr(rates, others) + rel_entr(1 - rates, 1 - others)


def _of_signals(belief: Belief, texts: Texts) -> list[Change]:
    """Each is regressed on the held-out texts' labels and cues, and so predicted for the new texts' mix."""
    snapshot = belief.snapshot
    assert snapshot.signals is not None
    has = np.eye(belief.logits.shape[1])[snapshot.targets]
    chances = [np.exp(belief.former_prior(readings)) for readings in (belief.then, belief.readings)]
    design = _design(has, belief.then, chances[0])
    mix, *drawn = (
        _design(own.posterior(), belief.readings, chances[1]).mean(axis=0) for own in (belief, *belief.draws)
    )
    freedom = len(design) - design.shape[1]
    if freedom < 30:
        return []
    leverage = np.linalg.inv(design.T @ design + 0.1 * np.eye(design.shape[1]))
    centre = snapshot.signals.mean(axis=0)
    effects = leverage @ design.T @ (snapshot.signals - centre)
    spreads = np.sqrt(((snapshot.signals - centre - design @ effects) ** 2).sum(axis=0) / freedom).clip(
        min=1e-3
    )
    signals = belief.profile.signals(texts, belief.logits)
    then, now = centre + mix @ effects, signals.mean(axis=0)
    of_old = spreads**2 * (mix @ leverage @ mix) + np.var(np.array(drawn) @ effects, axis=0)
    errors = np.sqrt(of_old + np.maximum(spreads**2, signals.var(axis=0)) / len(texts))
    distances = np.abs(now - then) / spreads
    is_changed = (np.abs(now - then) > -ndtri(_ALPHA / 2 / len(SIGNALS)) * errors) & (
        distances > _LEAST_SIGNAL
    )
    return [
        Change(SIGNALS[i], float(then[i]), float(now[i]), float(distances[i]))
        for i in np.flatnonzero(is_changed)
    ]


def _design(labels: np.ndarray, readings: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Texts that go against their cues may read unlike those that go with them."""
    agreement = [(labels * chances).sum(axis=1)] if readings.shape[1] else []
    return np.column_stack([labels, readings, *agreement])
