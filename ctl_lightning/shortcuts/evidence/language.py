"""Whether the encoder can read the texts."""

import numpy as np

from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.features.corpus import Corpus

WORDS = 3000


def known_share(corpus: Corpus, encoder: Encoder, features: np.ndarray) -> float:
    """The share of running words that its vocabulary has whole. `features` are tokens to leave out."""
    uses = corpus.frequency * [token.isalpha() for token in corpus.vocabulary]
    uses[features] = 0
    frequent = np.argsort(-uses, kind="stable")[: min(WORDS, np.count_nonzero(uses))]
    if not len(frequent):
        return 1.0
    return float(np.average(encoder.knows([corpus.vocabulary[n] for n in frequent]), weights=uses[frequent]))
