"""Learning from the training texts how to read a run's shortcuts."""

import warnings
from collections import Counter

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.cues import Cues, Guess, Known, discounted
from ctl_lightning.estimates.words import Texts
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.confounders import GROUP, HIDDEN, SMALLEST_GROUP
from ctl_lightning.shortcuts.evidence.discount import TEMPER
from ctl_lightning.shortcuts.evidence.hidden_groups import candidate_groups
from ctl_lightning.shortcuts.invariances.word_set import WordSet

_MOST_GROUPS = 20
# So large a column is as good as free of the penalty.
_UNPENALISED = 10.0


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
    features = sparse.hstack([discounted(train.holding(words)), sparse.csr_array(covariates)], "csr")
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
