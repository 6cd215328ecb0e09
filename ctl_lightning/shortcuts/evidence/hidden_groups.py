"""Two kinds of text that no column and no marker names, such as two sites, one of which leans to a label.

Each word's rate is modelled as a kind's effect times a label's effect, and the kinds are fitted by EM. Any
corpus can be split somehow, and where the labels are subjects the split is the label itself. So a split
counts only if it passes every test in `Evidence`.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax, xlogy
from sklearn.metrics import roc_auc_score

from ctl_lightning.shortcuts import thresholds as t
from ctl_lightning.shortcuts.evidence.discount import TEMPER, discount
from ctl_lightning.shortcuts.evidence.leaks import folds_of

WORDS = 8000
FOLDS = 5
ROUNDS = 12
MOST_CLASSES = 8
# The log-likelihood that a word must gain to have both effects and not just one.
SECOND_EFFECT_COST = 1.5


class Evidence(NamedTuple):
    """Why a split is, or is not, a confounder. Every score behind it is out of fold.

    Attributes:
        tie: The correlation of kind and label.
        label_auc: How well the label's words tell the label within a kind, in the worse kind. Near 0.5, the
            exceptions are wrong labels.
        kind_auc: How well the kind's words still tell the label within a kind, in the worse kind. If it is
            high, the exceptions are borderline texts, and the kind is the label.
        label_weight: The evidence in the label's words over that in the kind's.
        label_cohesion: How much the label's words come together, as those of a subject do.
        word_tie: The correlation of the kind with its most telling word. If it is high, the kind is that word.
    """

    tie: float
    label_auc: float
    kind_auc: float
    label_weight: float
    label_cohesion: float
    word_tie: float

    @property
    def is_confounder(self) -> bool:
        return (
            self.tie >= t.GROUP_TIE
            and self.label_auc >= t.GROUP_LABEL_AUC
            and self.kind_auc <= t.GROUP_KIND_AUC
            and self.label_weight <= t.GROUP_LABEL_WEIGHT
            and self.label_cohesion <= t.GROUP_LABEL_COHESION
            and self.word_tie <= t.GROUP_WORD_TIE
        )


class HiddenGroup(NamedTuple):
    """The kind of text that leans to the class `label`.

    Attributes:
        membership: For every row, the chance that it is of this kind, from its words alone.
        words: The columns that most mark the kind, and those that most mark the rest.
        effects: For each of `columns`, the log of its rate in this kind over its rate in the rest.
    """

    label: int
    membership: np.ndarray
    words: tuple[np.ndarray, np.ndarray]
    evidence: Evidence
    columns: np.ndarray
    effects: np.ndarray


def hidden_groups(has_word: sparse.csr_array, labels: np.ndarray) -> list[HiddenGroup]:
    """`has_word` is texts by words, 0 or 1. Its first rows, those that `labels` covers, are learnt from."""
    return [group for group in candidate_groups(has_word, labels) if group.evidence.is_confounder]


def candidate_groups(has_word: sparse.csr_array, labels: np.ndarray) -> Iterator[HiddenGroup]:
    texts_with = has_word[: len(labels)].sum(axis=0)
    columns = np.argsort(-texts_with, kind="stable")[:WORDS]
    # One very strong word is for the rules to judge. It must not come back as a group.
    ties = _word_ties(has_word[: len(labels)][:, columns], labels[:, None] == np.unique(labels))
    columns = columns[(texts_with[columns] >= 3) & (ties < t.DOMINANT_TIE)]
    sizes = np.bincount(labels)
    large = [c for c in np.argsort(-sizes, kind="stable") if sizes[c] >= t.GROUP_CLASS_TEXTS][:MOST_CLASSES]
    if len(large) < 2 or not len(columns):
        return
    mixture = _Mixture(sparse.csr_array(has_word[:, columns], dtype=np.float64), len(labels))
    for label in large if len(sizes) > 2 else [1]:
        is_own = labels == label
        if mixture.fit(is_own) and (evidence := mixture.evidence(is_own)):
            ranked = columns[np.argsort(-mixture.kind_effect * np.sqrt(texts_with[columns]))]
            words = ranked[:30], ranked[:-31:-1]
            yield HiddenGroup(int(label), mixture.membership(), words, evidence, columns, mixture.kind_effect)


def _word_ties(has_word: sparse.csr_array, masks: np.ndarray) -> np.ndarray:
    """For each word, its strongest correlation with a column of `masks`."""
    rates = has_word.mean(axis=0)[:, None]
    standard = (masks - masks.mean(axis=0)) / masks.std(axis=0).clip(min=1e-9)
    return (np.abs(has_word.T @ standard) / len(masks) / np.sqrt((rates * (1 - rates)).clip(min=1e-6))).max(
        axis=1
    )


class _Mixture:
    """One class against the rest, and one kind against the rest."""

    def __init__(self, has_word: sparse.csr_array, training_rows: int) -> None:
        self.own_rows, self.other_rows = has_word[:training_rows], has_word[training_rows:]
        fold = folds_of(self.own_rows, FOLDS)
        self.rows = [np.flatnonzero(fold == number) for number in range(FOLDS)]
        self.parts = [has_word[rows] for rows in self.rows]
        lengths = has_word.sum(axis=1).clip(min=1)
        self.temper = TEMPER * discount(lengths)
        self.lengths = lengths[:training_rows]
        self.in_half = np.arange(has_word.shape[1]) % 2

    def fit(self, is_own: np.ndarray) -> bool:
        """Start with the kind equal to the label. False once the two have drifted far apart."""
        chance, prior = is_own.astype(float), np.array([0.2, 0.8])
        for number in range(ROUNDS):
            self._score(is_own, chance)
            if number > 1:
                prior = np.array([chance[~is_own].mean(), chance[is_own].mean()]).clip(0.02, 0.98)
                if prior[1] - prior[0] < t.GROUP_TIE / 2:
                    return False
            # While kind and label coincide, each is credited with half of a word's effect.
            evidence = self.kind_score * self.temper[: len(is_own)] * (1 if number else 2)
            chance = expit(evidence + logit(prior[is_own.astype(int)]))
        return True

    def membership(self) -> np.ndarray:
        return expit(np.concatenate([self.kind_score, self.other_rows @ self.kind_effect]) * self.temper)

    def evidence(self, is_own: np.ndarray) -> Evidence | None:
        is_kind = self.kind_score > 0
        cell = 2 * is_own + is_kind
        sizes = np.bincount(cell, minlength=4)
        if sizes.min() < t.GROUP_CELL_TEXTS:
            return None
        by_kind, *halves = (score / self.lengths for score in (self.kind_score, *self.label_halves))
        by_label = halves[0] + halves[1]

        def means(score: np.ndarray) -> np.ndarray:
            return (np.bincount(cell, score) / sizes).reshape(2, 2)

        def aucs(score: np.ndarray) -> list[float]:
            return [roc_auc_score(is_own[side], score[side]) for side in (is_kind, ~is_kind)]

        kind_gap = np.diff(means(by_kind), axis=1).min()
        first, second = (half - means(half).ravel()[cell] for half in halves)
        return Evidence(
            tie=float(np.corrcoef(is_kind, is_own)[0, 1]),
            label_auc=min(aucs(by_label)),
            kind_auc=max(aucs(by_kind)),
            label_weight=float(np.diff(means(by_label), axis=0).max() / max(kind_gap, 1e-9)),
            label_cohesion=float(first @ second / max(np.linalg.norm(first) * np.linalg.norm(second), 1e-9)),
            word_tie=float(_word_ties(self.own_rows, is_kind[:, None]).max()),
        )

    def _score(self, is_own: np.ndarray, chance: np.ndarray) -> None:
        """Score each fold by the others' words, so that no text confirms its own assignment."""
        shares = np.column_stack([side * kind for side in (~is_own, is_own) for kind in (1 - chance, chance)])
        counts = [
            (part.T @ shares[rows]).T.reshape(2, 2, -1)
            for part, rows in zip(self.parts, self.rows, strict=True)
        ]
        total = np.sum(counts, axis=0)
        scores = np.zeros((len(is_own), 3))
        for part, rows, own_counts in zip(self.parts, self.rows, counts, strict=True):
            kind, label = _effects((total - own_counts).clip(min=0))
            scores[rows] = part @ np.column_stack([kind, label * self.in_half, label * (1 - self.in_half)])
        self.kind_score, *self.label_halves = scores.T
        self.kind_effect = _effects(total)[0]


def _effects(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's log rate ratio by kind and by label, from counts `[label, kind, word]`.

    Only the few texts that go against the tie can tell the two apart, so a word is taken to have one effect
    unless the counts insist on both.
    """
    sizes = counts.sum(axis=2, keepdims=True)
    one_use = max(sizes.sum(), 1) / counts.sum(axis=(0, 1)).clip(min=0.5)
    uses_by_kind, uses_by_label = counts.sum(axis=0) + 1, counts.sum(axis=1) + 1
    kind_alone = uses_by_kind / (sizes.sum(axis=0) + one_use)
    label_alone = uses_by_label / (sizes.sum(axis=1) + one_use)
    label = np.ones_like(label_alone)
    for _ in range(8):  # iterative proportional fitting
        kind = uses_by_kind / ((sizes * label[:, None]).sum(axis=0) + one_use)
        label = uses_by_label / ((sizes * kind).sum(axis=1) + 1)
    fits = [
        (xlogy(counts, rates) - sizes * rates).sum(axis=(0, 1))
        for rates in (kind_alone[None], label_alone[:, None], label[:, None] * kind)
    ]
    only_kind, only_label, both = softmax([fits[0], fits[1], fits[2] - SECOND_EFFECT_COST], axis=0)
    return (
        only_kind * np.log(kind_alone[1] / kind_alone[0]) + both * np.log(kind[1] / kind[0]),
        only_label * np.log(label_alone[1] / label_alone[0]) + both * np.log(label[1] / label[0]),
    )
