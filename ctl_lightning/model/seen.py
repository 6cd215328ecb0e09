"""Hashes of the texts that a model was trained and selected on, so that none is later scored as held out."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from ctl_lightning.core.examples import Example
from ctl_lightning.core.splitting import text_key


def hashes_of(examples: Sequence[Example]) -> np.ndarray:
    keys = (text_key(example).encode("utf-8", "replace") for example in examples)
    digests = bytearray().join(blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<i8").astype(np.int64)


def is_among(examples: Sequence[Example], *known: np.ndarray) -> list[bool]:
    return list(np.isin(hashes_of(examples), np.concatenate(known)).tolist())
