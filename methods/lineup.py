"""Which encoders `Auto` mixes for a data set, and why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctl_lightning.core.examples import Example
from ctl_lightning.encoders.word_encoder import WordEncoder
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, MULTILINGUAL_BACKBONE
from ctl_lightning.shortcuts.evidence.language import known_share
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.thresholds import READABLE

SENTENCES = "intfloat/e5-small-v2"
ENTAILMENT = "cross-encoder/nli-deberta-v3-xsmall"
# One hypothesis parts the texts in two. It suits a few more labels only if the user has written it.
_FEW_LABELS, _FEW_IF_DESCRIBED = 2, 4
_SAMPLE = 1000


class Lineup(NamedTuple):
    """Only `first` is ever tuned. `entailment` is asked about a sentence, and `others` are not."""

    reason: str
    first: str
    others: Sequence[str] = ()
    entailment: str | None = None


def lineup_for(train: Sequence[Example], labels: int, size: str, is_described: bool = False) -> Lineup:
    if not _is_english(train):
        return Lineup("the texts are not in English", MULTILINGUAL_BACKBONE)
    if size == "small":
        return Lineup("a small model was asked for", DEFAULT_BACKBONE)
    if any(example.pair for example in train):
        return Lineup("the texts are pairs, which an entailment model compares best", ENTAILMENT)
    if labels > (_FEW_IF_DESCRIBED if is_described else _FEW_LABELS):
        return Lineup(
            "sentence encoders and the labels' names tell several classes apart best",
            SENTENCES,
            [DEFAULT_BACKBONE],
        )
    return Lineup(
        "what an entailment model reads in a text outlasts a change of domain", SENTENCES, (), ENTAILMENT
    )


def _is_english(train: Sequence[Example]) -> bool:
    texts = [example.text[:2000] for example in train[:: 1 + len(train) // _SAMPLE]]
    corpus = Corpus.build(texts, np.zeros(len(texts), int), 1)
    return known_share(corpus, WordEncoder(DEFAULT_BACKBONE), np.zeros(0, int)) >= READABLE
