"""The texts that go against a feature, which alone can show that it does not matter."""

from typing import NamedTuple

import numpy as np

from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.merging import Feature


class Exceptions(NamedTuple):
    """Counts of distinct texts, and the correlation that they leave.

    Attributes:
        elsewhere: Texts that hold the feature, and have none of the classes that it goes with.
        without: Texts of those classes that lack it.
        tie: The feature's correlation with those classes.
        z: Gardner's z for those classes together.
    """

    elsewhere: int
    without: int
    tie: float
    z: float


def exceptions(corpus: Corpus, feature: Feature) -> Exceptions:
    held = corpus.texts_at(feature.starts)  # A part earns nothing from the longer feature that it stands in.
    texts, holders, prior = len(corpus), len(held), float(corpus.prior @ feature.side)
    both = float(corpus.votes[held].sum(axis=0) @ feature.side)
    z = (both - holders * prior) / np.sqrt(holders * prior * (1 - prior))
    return Exceptions(round(holders - both), round(texts * prior - both), z / np.sqrt(texts - holders), z)
