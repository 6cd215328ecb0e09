"""Tokenised texts, and the inputs that are cut from them for an encoder."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

_LEAST_WINDOWS = 16

#: Runs an encoder's layers outside torch, and gives each text's mean or first state.
Graph = Callable[["Inputs"], Tensor]


@dataclass
class Tap:
    """One call's line to an encoder that a method's own `forward` runs.

    Attributes:
        graph: Stands in for the encoder's layers.
        pooled: What the encoder gave, once it has run.
    """

    encoder: Any
    graph: Graph | None = None
    pooled: Tensor | None = None


class Later(NamedTuple):
    """The windows after each text's first, in batches, and for each window the row of its text."""

    batches: list["Inputs"]
    owners: Tensor


class Inputs(dict[str, Tensor]):
    """An encoder's keyword arguments, padded on the right.

    The lengths stay on the host, so that laying a batch out never waits for a GPU. Replacing a tensor
    drops them, and the batch then takes the encoder's general path. Of a text in windows, the tensors hold the
    first, and `later` the others.
    """

    tap: Tap | None = None

    def __init__(self, *tensors: Any, **named: Tensor) -> None:
        super().__init__(*tensors, **named)
        # DDP builds the dictionary anew around the same tensors, so the mask carries the lengths too.
        is_ours = "input_ids" in self and self.keys() <= {"input_ids", "attention_mask", "token_type_ids"}
        self.lengths: list[int] | None = None
        if is_ours:
            self.lengths = getattr(self.get("attention_mask"), "lengths", None)

    def with_lengths(self, lengths: list[int] | None) -> "Inputs":
        self.lengths = lengths
        if lengths is not None:
            self["attention_mask"].lengths = lengths  # type: ignore[attr-defined]
        return self

    @property
    def later(self) -> Later | None:
        return getattr(self.get("attention_mask"), "later", None)

    def with_later(self, later: Later | None) -> "Inputs":
        if later is not None:
            self["attention_mask"].later = later  # type: ignore[attr-defined]
        return self

    def first_windows(self) -> "Inputs":
        return Inputs(self | {"attention_mask": self["attention_mask"].detach()}).with_lengths(self.lengths)

    def __setitem__(self, name: str, tensor: Tensor) -> None:
        super().__setitem__(name, tensor)
        self.lengths = None

    def to(self, device: torch.device) -> "Inputs":
        moved = Inputs(
            {name: tensor.to(device, non_blocking=device.type == "cuda") for name, tensor in self.items()}
        )
        later = self.later and Later(
            [part.to(device) for part in self.later.batches], self.later.owners.to(device)
        )
        return moved.with_lengths(self.lengths).with_later(later)


class Tokens:
    """The token ids of many texts, end to end, so that they are tokenised once and padded on demand."""

    #: How many of the texts lost their ends.
    cut = 0

    def __init__(self, ids: np.ndarray, types: np.ndarray | None, lengths: np.ndarray, pad_id: int) -> None:
        self.lengths = lengths
        self._ids, self._types, self._pad_id = ids, types, pad_id
        self._starts = np.cumsum(lengths) - lengths

    def inputs(self, rows: np.ndarray) -> Inputs:
        lengths = self.lengths[rows]
        columns = np.arange(lengths.max())
        real = columns < lengths[:, None]
        places = (self._starts[rows, None] + columns) * real
        arrays = {"input_ids": np.where(real, self._ids[places], self._pad_id), "attention_mask": real}
        if self._types is not None:
            arrays["token_type_ids"] = self._types[places] * real
        inputs = Inputs({name: torch.from_numpy(array.astype(np.int64)) for name, array in arrays.items()})
        return inputs.with_lengths(lengths.tolist())

    def occurrences(self, token: int | None) -> np.ndarray:
        """How often each text holds the token."""
        rows = np.searchsorted(self._starts, np.flatnonzero(self._ids == token), side="right") - 1
        return np.bincount(rows, minlength=len(self.lengths))

    def bag(self, vocabulary_size: int) -> sparse.csr_array:
        """Texts by tokens, 0 or 1."""
        rows = np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)
        bag = sparse.csr_array((np.ones(len(rows)), (rows, self._ids)), (len(self.lengths), vocabulary_size))
        bag.data[:] = 1
        return bag

    def batches_by_length(
        self, rows: np.ndarray, batch_size: int, most_tokens: int | None = None
    ) -> list[np.ndarray]:
        """`rows` in batches of like length. The longest come first, so a lack of memory shows at once."""
        left, batches = rows[np.argsort(-self.lengths[rows], kind="stable")], []
        while len(left):
            size = batch_size
            if most_tokens:
                size = min(size, 1 + most_tokens // max(self.lengths[left[0]], 1))
            batches.append(left[:size])
            left = left[size:]
        return batches


class WindowedTokens(Tokens):
    """Texts that are each a run of `counts` windows."""

    def __init__(
        self, ids: np.ndarray, types: np.ndarray | None, lengths: np.ndarray, pad_id: int, counts: np.ndarray
    ) -> None:
        self.windows, self.counts = Tokens(ids, types, lengths, pad_id), counts
        self._firsts = np.cumsum(counts) - counts
        super().__init__(ids, types, np.add.reduceat(lengths, self._firsts), pad_id)

    def inputs(self, rows: np.ndarray) -> Inputs:
        inputs, more = self.windows.inputs(self._firsts[rows]), self.counts[rows] - 1
        if not more.any():
            return inputs
        owners = np.repeat(np.arange(len(rows)), more)
        later = self._firsts[rows][owners] + 1 + np.arange(len(owners)) - (np.cumsum(more) - more)[owners]
        size = max(len(rows), _LEAST_WINDOWS)
        batches = [self.windows.inputs(later[start : start + size]) for start in range(0, len(later), size)]
        return inputs.with_later(Later(batches, torch.from_numpy(owners)))
