"""The shortcut or group through which a feature gets its tie to the label."""

from collections.abc import Sequence

import numpy as np

from ctl_lightning.shortcuts.evidence.company import holders, orthonormal
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.finding import quoted
from ctl_lightning.shortcuts.thresholds import CARRIED


def carriers(
    corpus: Corpus, features: Sequence[Feature], shortcuts: Sequence[Feature], groups: np.ndarray | None
) -> list[str | None]:
    """For each feature, the shortcut or group through which it gets most of its tie to the label, if any."""
    shortcuts = shortcuts[:50]
    columns = [holders(corpus, shortcuts).toarray()] if shortcuts else []
    names = [quoted([feature.name]) for feature in shortcuts]
    if groups is not None:
        columns.append(groups)
        names += ["the group"] * groups.shape[1]
    if not columns:
        return [None] * len(features)
    has_feature, causes = holders(corpus, features), np.hstack(columns)
    own_label = np.arange(len(features)), [feature.label for feature in features]

    def correlations(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = corpus.votes - basis @ (basis.T @ corpus.votes)
        variance = (has_feature.sum(axis=0) - ((has_feature.T @ basis) ** 2).sum(axis=1)).clip(min=1e-3)
        left = (votes**2).sum(axis=0)[own_label[1]].clip(min=1e-9)
        return (has_feature.T @ votes)[own_label] / np.sqrt(variance * left), left

    ones = np.ones(len(corpus))
    (alone, whole), (given, left) = correlations(orthonormal(ones)), correlations(orthonormal(ones, causes))
    # Even an unrelated shortcut weakens a feature, by leaving less of the label to predict.
    expected = alone * np.sqrt(left / whole)
    is_carried = (given < CARRIED * expected) & ((expected - given) * np.sqrt(len(corpus)) > 2)
    labels = orthonormal(corpus.votes)
    causes = causes - labels @ (labels.T @ causes)
    closest = (has_feature.T @ (causes / np.linalg.norm(causes, axis=0).clip(min=1e-9))).argmax(axis=1)
    return [names[cause] if carried else None for cause, carried in zip(closest, is_carried, strict=True)]
