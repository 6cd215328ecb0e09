"""A member's vectors for training on. A study that sets `CTL_VECTOR_CACHE` to a file computes each only once."""

import hashlib
import os
import sqlite3
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.console import progress
from ctl_lightning.encoders.encoder import evaluating
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.member import Member

_CHUNK, _BATCH_SIZE = 256, 64


def vectors_of(member: Member, texts: Texts, title: str | None = None) -> Tensor:
    """As its head reads them, on the CPU. With a title, progress is shown."""
    cache = os.environ.get("CTL_VECTOR_CACHE")
    if not cache:
        return _computed(member, texts, title)
    reader = hashlib.sha256(
        f"{member.tokenizer.definition} {member.max_length} {member.reads_windows}".encode()
    )
    for weight in list(member.encoder.parameters())[-4:]:  # tuning moves these too
        reader.update(weight.detach().float().cpu().numpy().tobytes())
    keys = [hashlib.sha256(reader.digest() + text.encode(errors="replace")).digest() for text in texts.whole]
    with closing(sqlite3.connect(cache, timeout=600, isolation_level=None)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        found = [store.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone() for key in keys]
        missing = [row for row, own in enumerate(found) if own is None]
        for row, vector in zip(missing, _computed(member, texts.at(missing), title), strict=True):
            found[row] = (vector.numpy().tobytes(),)
        store.execute("BEGIN")
        store.executemany("REPLACE INTO vectors VALUES (?, ?)", [(keys[row], *found[row]) for row in missing])
        store.execute("COMMIT")
    return torch.from_numpy(np.array([np.frombuffer(vector, np.float32) for (vector,) in found]))


def _computed(member: Member, texts: Texts, title: str | None) -> Tensor:
    parts = [torch.zeros(0, member.encoder.hidden_size)]
    shown = {"desc": title} if title else {"disable": True}
    with evaluating(member.encoder), torch.no_grad(), progress(total=len(texts), **shown) as bar:
        for start in range(0, len(texts), _CHUNK):
            chunk = texts.at(range(len(texts))[start : start + _CHUNK])
            parts.append(member.parted(member.read(member.tokens_of(chunk), _BATCH_SIZE))[1])
            bar.update(len(chunk))
    return torch.cat(parts)
