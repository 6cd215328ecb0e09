"""Tokenised examples, and the batches that are cut from them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ctl_lightning.core.examples import Example

NO_GROUP = -1
_LEAST_WINDOWS = 16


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

    def __init__(self, *tensors: Any, **named: Tensor) -> None:
        super().__init__(*tensors, **named)
        # DDP builds the dictionary anew around the same tensors, so the mask carries the lengths too.
        is_ours = "input_ids" in self and self.keys() <= {"input_ids", "attention_mask", "token_type_ids"}
        self.lengths: list[int] | None = (
            getattr(self.get("attention_mask"), "lengths", None) if is_ours else None
        )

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


class Batch(NamedTuple):
    """This device's part of one step.

    Attributes:
        inputs: `input_ids`, `attention_mask` and, for pairs, `token_type_ids`.
        label: Positions in the method's `labels`. With several labels, a row of 0 and 1 for each example.
        index: Each example's row in its split: the same in every epoch, on every device and after a resume.
        group: Positions in the split's `group_names`, or -1 where the group is not known.
        total: The number of examples in this step on all devices together.
    """

    inputs: Inputs
    label: Tensor
    index: Tensor  # type: ignore[assignment]
    group: Tensor
    total: int

    def to(self, device: torch.device, non_blocking: bool = False) -> "Batch":
        moved = (
            tensor.to(device, non_blocking=non_blocking) for tensor in (self.label, self.index, self.group)
        )
        label, index, group = moved
        return Batch(self.inputs.to(device), label, index, group, self.total)


class Tokens:
    """The token ids of many texts, end to end, so that they are tokenised once and padded on demand."""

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
            size = (
                min(batch_size, 1 + most_tokens // max(self.lengths[left[0]], 1))
                if most_tokens
                else batch_size
            )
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


class Split:
    """A tokenised split, such as a method's `train_set`.

    Attributes:
        examples: The raw examples, in the order of `Batch.index`.
        labels: As `Batch.label` holds them, on the CPU.
        groups: Each example's group, or -1.
        group_names: What the numbers in `groups` stand for.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        tokens: Tokens,
        labels: Tensor,
        group_names: Sequence[str],
    ) -> None:
        self.examples = examples
        self.tokens = tokens
        self.group_names = list(group_names)
        group_ids: dict[str | None, int] = {name: position for position, name in enumerate(group_names)}
        self.labels = labels
        self.groups = torch.tensor(
            [group_ids.get(example.group, NO_GROUP) for example in examples], dtype=torch.long
        )

    def __len__(self) -> int:
        return len(self.examples)

    def cells(self) -> Tensor:
        """For each example, the number of its cell of group and class, among the cells that occur."""
        return torch.stack([self.groups, self.labels], dim=1).unique(dim=0, return_inverse=True)[1]

    def batch(self, rows: Sequence[int] | np.ndarray | Tensor, total: int | None = None) -> Batch:
        """The examples at `rows` as a batch on the CPU."""
        index = torch.as_tensor(rows, dtype=torch.long).cpu()
        inputs = self.tokens.inputs(index.numpy())
        return Batch(inputs, self.labels[index], index, self.groups[index], total or len(index))
