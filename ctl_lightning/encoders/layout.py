"""Laying a padded batch out as one run of tokens, with next to no padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Bucket(NamedTuple):
    """Texts of like length that attend in one call. `padding` is True at their few padded positions."""

    texts: int
    length: int
    padding: Tensor | None


class Layout:
    """The batch's texts sorted by length, and cut into buckets that are each padded to their own longest.

    Which texts share a batch is left to chance, so the gradient is that of the padded batch.

    Args:
        lengths: Each text's tokens.
        width: The padded batch's length.
        spare_tokens: How much padding is cheaper than another bucket.
        device: Where the batch is.
    """

    def __init__(self, lengths: Sequence[int], width: int, spare_tokens: float, device: torch.device) -> None:
        def placed(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")

        order = np.argsort(np.negative(lengths), kind="stable")
        ordered = np.asarray(lengths)[order]
        padded = ordered.copy()
        self.buckets: list[Bucket] = []
        for start, end in _bucket_bounds(ordered.tolist(), spare_tokens):
            length = padded[start:end] = int(ordered[start])
            is_even = ordered[end - 1] == length
            padding = None if is_even else placed(np.arange(length) >= ordered[start:end, None, None])
            self.buckets.append(Bucket(end - start, length, padding))
        firsts = np.cumsum(padded) - padded
        #: Where each packed token is in the flattened padded batch.
        self.places = placed(np.arange(padded.sum()) + np.repeat(order * width - firsts, padded))
        #: Where each text, in sorted order, starts among the packed tokens.
        self.firsts = placed(firsts)
        #: Puts one row for each text, in sorted order, back in the batch's order.
        self.unsort = placed(np.argsort(order))
        self._shape = (len(lengths), width)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.reshape(-1)[self.places]

    def unpack(self, states: Tensor) -> Tensor:
        padded = states.new_zeros(self._shape[0] * self._shape[1], states.shape[-1])
        return padded.index_put_((self.places,), states).unflatten(0, self._shape)

    def split(self, states: Tensor) -> list[Tensor]:
        """Views of packed states, one `[texts, length, size]` for each bucket."""
        parts = states.split([bucket.texts * bucket.length for bucket in self.buckets])
        return [part.view(b.texts, b.length, -1) for part, b in zip(parts, self.buckets, strict=True)]


def _bucket_bounds(descending: list[int], spare_tokens: float) -> list[tuple[int, int]]:
    bounds, start, wasted = [], 0, 0
    for position, length in enumerate(descending):
        wasted += descending[start] - length
        if wasted > spare_tokens:
            bounds.append((start, position))
            start, wasted = position, 0
    return [*bounds, (start, len(descending))]
