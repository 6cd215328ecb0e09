"""A linear probe."""

from typing import Any

import torch
from torch import Tensor

from ctl_lightning.methods.sft import SFT
from ctl_lightning.model.heads import as_read_by
from ctl_lightning.training.batch import Batch, Split


class SFT0(SFT):
    """Train a linear head on the frozen encoder.

    Args:
        lr: AdamW's peak learning rate. It falls linearly to zero.
    """

    is_plain = True

    def __init__(self, lr: float = 5e-4, **kwargs: Any) -> None:
        super().__init__(lr=lr, **kwargs)

    def build(self) -> None:
        super().build()
        self.encoder.requires_grad_(False).eval()

    def prepare(self, train: Split, val: Split) -> None:
        for name, split in (("train_vectors", train), ("val_vectors", val)):
            if len(split):
                self.training_state[name] = super().vectors_of(split)

    def vectors_of(self, split: Split) -> Tensor:
        name = "train_vectors" if split is self.train_set else "val_vectors" if split is self.val_set else ""
        return self.training_state[name] if name in self.training_state else super().vectors_of(split)

    def loss(self, batch: Batch) -> Tensor:
        return self.cross_entropy(self.head(self.training_state["train_vectors"][batch.index]), batch.label)

    def encoded(self, batch: Batch) -> Tensor:
        if not self.is_in_fit or not self.plain_head() or batch.inputs.later:
            return super().encoded(batch)
        vectors = self.training_state["val_vectors"][batch.index]
        return torch.cat([self.head(vectors).float(), as_read_by(self.head, vectors.float())], dim=1)
