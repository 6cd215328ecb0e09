"""The shortcut or group through which a feature gets its tie to the label."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ctl_lightning.shortcuts.evidence.company import holders, orthonormal, rest, variance
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.finding import quoted
from ctl_lightning.shortcuts.thresholds import CARRIED

MOST_CAUSES = 50


def carriers(
    corpus: Corpus, features: Sequence[Feature], shortcuts: Sequence[Feature], groups: np.ndarray
) -> list[str | None]:
    """For each feature, the shortcut or group through which it gets most of its tie to the label, if any."""
    common = [group for group, _ in Counter(filter(None, groups)).most_common(MOST_CAUSES)]
    names = [quoted([feature.name]) for feature in shortcuts[:MOST_CAUSES]] + ["the group"] * len(common)
    if not names:
        return [None] * len(features)
    by_shortcut = [np.isin(np.arange(len(corpus)), feature.texts) for feature in shortcuts[:MOST_CAUSES]]
    causes = np.column_stack([*by_shortcut, *(groups == group for group in common)]).astype(float)
    has_feature = holders(corpus, features)
    own_label = np.arange(len(features)), [feature.label for feature in features]

    def correlations(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = rest(corpus.votes, basis)
        left = (votes**2).sum(axis=0)[own_label[1]].clip(min=1e-9)
        return (has_feature.T @ votes)[own_label] / np.sqrt(variance(has_feature, basis) * left), left

    ones = np.ones(len(corpus))
    (alone, whole), (given, left) = correlations(orthonormal(ones)), correlations(orthonormal(ones, causes))
    # Even an unrelated shortcut weakens a feature, by leaving less of the label to predict.
    expected = alone * np.sqrt(left / whole)
    is_carried = (given < CARRIED * expected) & ((expected - given) * np.sqrt(len(corpus)) > 2)
    causes = rest(causes, orthonormal(corpus.votes))
    closest = (has_feature.T @ (causes / np.linalg.norm(causes, axis=0).clip(min=1e-9))).argmax(axis=1)
    return [names[cause] if carried else None for cause, carried in zip(closest, is_carried, strict=True)]
