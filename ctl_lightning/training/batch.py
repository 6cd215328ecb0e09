"""Tokenised examples, and the batches that are cut from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.examples import Example
from ctl_lightning.encoders.tokens import Inputs, Tokens

NO_GROUP = -1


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
