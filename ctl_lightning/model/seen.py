"""Hashes of the texts that a model was trained and selected on, so that none is later scored as held out."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.examples import Example
from ctl_lightning.core.phrases import counted
from ctl_lightning.core.splitting import text_key


def hashes_of(examples: Sequence[Example]) -> np.ndarray:
    keys = (text_key(example).encode("utf-8", "replace") for example in examples)
    digests = bytearray().join(blake2b(key, digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, "<i8").astype(np.int64)


def is_among(examples: Sequence[Example], *known: np.ndarray) -> list[bool]:
    return list(np.isin(hashes_of(examples), np.concatenate(known)).tolist())


def without_copies(val: Sequence[Example], train: Sequence[Example]) -> list[Example]:
    """A training text would flatter the validation, and make the model too sure."""
    is_copy = is_among(val, hashes_of(train))
    if any(is_copy):
        log.warning(f"Left out {counted(sum(is_copy), 'validation text')} that training has too.")
    return [example for example, copy in zip(val, is_copy, strict=True) if not copy]
