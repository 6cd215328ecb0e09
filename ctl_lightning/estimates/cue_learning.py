"""Learning from the training texts how to read a run's shortcuts."""

import warnings
from collections import Counter

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.cues import Cues, Guess, Known, discounted
from ctl_lightning.estimates.words import Texts, Words, checksum
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.confounders import GROUP, SMALLEST_GROUP
from ctl_lightning.shortcuts.evidence.discount import TEMPER
from ctl_lightning.shortcuts.evidence.hidden_groups import candidate_groups
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.slots import is_template
from ctl_lightning.tables.labels import class_key

_MOST_GROUPS = 20
# So large a column is as good as free of the penalty.
_UNPENALISED = 10.0


def learn_cues(known: Known, train: Texts, labels: np.ndarray, words: Words) -> Cues:
    """A leak never comes back. Nor does an invariance, and a group may be one under another name."""
    sets = [*map(WordSet.from_record, known.plan.get("invariances", ()))]
    all_erased, adjusted = known.plan.get("erased", []), known.plan.get("adjusted_for", [])
    erased = [
        name
        for name in all_erased
        if not is_template(name)
        and not any(own.members_in(Example(patterns.literal(name), "")) for own in sets)
    ]
    cues = Cues(erased, [], [name in adjusted for name in erased])
    if sets or not words:
        return cues
    if known.has_groups and (guess := _of_groups(train, labels, words)):
        cues.guesses.append(guess)
        cues.leaks += [GROUP in adjusted] * len(guess.kinds)
    if count := sum(name.startswith(patterns.HIDDEN_GROUP[:-1]) for name in adjusted):
        hidden = _of_hidden_groups(Texts(patterns.erase(train.whole, all_erased)), labels, words)[:count]
        cues.guesses += hidden
        cues.leaks += [True] * 2 * len(hidden)
    return cues


def _of_groups(train: Texts, labels: np.ndarray, words: Words) -> Guess | None:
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
    rare = sorted({checksum(class_key(group)) for group in groups if group and group not in kinds})
    return Guess(model.classes_.tolist(), False, words, weights[: len(words)].astype(np.float32), bias, rare)


def _of_hidden_groups(erased: Texts, labels: np.ndarray, words: Words) -> list[Guess]:
    """The likeliest first."""
    found = candidate_groups(erased.holding(words), labels)
    ranked = sorted(found, key=lambda own: (not own.evidence.is_confounder, -own.evidence.tie))
    guesses = []
    for number, group in enumerate(ranked, 1):
        weights = (TEMPER * group.effects[:, None] * [0, 1]).astype(np.float32)
        guesses.append(
            Guess([f"{number}a", f"{number}b"], True, words.at(group.columns), weights, np.zeros(2))
        )
    return guesses
