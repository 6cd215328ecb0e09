"""Reading a run's shortcuts off a text, as numbers from 0 to 1."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.words import Texts
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.confounders import GROUP, HIDDEN, SMALLEST_GROUP
from ctl_lightning.shortcuts.evidence.hidden_groups import TEMPER, candidate_groups, discount
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.tables.labels import class_key

_MOST_GROUPS = 20
# So large a column is as good as free of the penalty.
_UNPENALISED = 10.0


class Known(NamedTuple):
    """A run's plan as its checkpoint records it, and whether it was given the data's groups."""

    plan: dict[str, Any]
    has_groups: bool = False


@dataclass
class Guess:
    """A linear model from a text's words to its kind: its group, or its side of a hidden group."""

    kinds: list[str]
    is_hidden: bool
    words: list[str]
    weights: np.ndarray
    bias: np.ndarray

    def chances(self, texts: Texts) -> np.ndarray:
        return softmax(_discounted(texts.holding(self.words)) @ self.weights + self.bias, axis=1)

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

    def read(self, texts: Texts) -> np.ndarray:
        held = (patterns.holds(texts.whole, name) for name in self.erased)
        return np.column_stack([np.zeros((len(texts), 0)), *held, *(own.read(texts) for own in self.guesses)])


def learn_cues(known: Known, train: Texts, labels: np.ndarray, words: list[str]) -> Cues:
    """A group may be an invariance under another name, so a run that has one is left with its other cues."""
    sets = [*map(WordSet.from_record, known.plan.get("invariances", ()))]
    all_erased, adjusted = known.plan.get("erased", []), known.plan.get("adjusted_for", [])
    erased = [
        name
        for name in all_erased
        if not any(own.members_in(Example(patterns.literal(name), "")) for own in sets)
    ]
    cues = Cues(erased, [], [name in adjusted for name in erased])
    if sets or not words:
        return cues
    if known.has_groups and (guess := _of_groups(train, labels, words)):
        cues.guesses.append(guess)
        cues.leaks += [GROUP in adjusted] * len(guess.kinds)
    if count := sum(name.startswith(HIDDEN) for name in adjusted):
        hidden = _of_hidden_groups(Texts(patterns.erase(train.whole, all_erased)), labels, words)[:count]
        cues.guesses += hidden
        cues.leaks += [True] * 2 * len(hidden)
    return cues


def _of_groups(train: Texts, labels: np.ndarray, words: list[str]) -> Guess | None:
    """The label is a covariate, or its own words would pass for those of the group that it goes with."""
    groups = np.array(train.groups, dtype=object)
    counts = Counter(group for group in groups if group is not None).most_common(_MOST_GROUPS)
    kinds = [group for group, count in counts if count >= SMALLEST_GROUP]
    if len(kinds) < 2:
        return None
    rows = np.flatnonzero([group in kinds for group in groups])
    covariates = _UNPENALISED * (labels[:, None] == np.unique(labels[rows]))
    features = sparse.hstack([_discounted(train.holding(words)), sparse.csr_array(covariates)], "csr")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = LogisticRegression(C=3.0).fit(features[rows], groups[rows].astype(str))
    weights, bias = model.coef_.T, model.intercept_ + _UNPENALISED * model.coef_[:, len(words) :].mean(axis=1)
    if len(kinds) == 2:
        weights, bias = weights * [0, 1], bias * [0, 1]
    return Guess(model.classes_.tolist(), False, words, weights[: len(words)].astype(np.float32), bias)


def _of_hidden_groups(erased: Texts, labels: np.ndarray, words: list[str]) -> list[Guess]:
    """The likeliest first."""
    found = candidate_groups(erased.holding(words), labels)
    guesses = []
    for group in sorted(found, key=lambda own: (not own.evidence.is_confounder, -own.evidence.tie)):
        kinds = [", ".join(_telling([words[c] for c in columns])) for columns in reversed(group.words)]
        weights = (TEMPER * group.effects[:, None] * [0, 1]).astype(np.float32)
        guesses.append(Guess(kinds, True, [words[c] for c in group.columns], weights, np.zeros(2)))
    return guesses


def _telling(words: list[str]) -> list[str]:
    return [word for word in words if len(word) > 3 and word.isalpha()][:4] or words[:4]


def _discounted(held: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(held * discount(held.sum(axis=1))[:, None])
