"""A linear probe."""

from typing import Any

from torch import Tensor

from ctl_lightning.methods.sft import SFT
from ctl_lightning.training.batch import Batch, Split


class SFT0(SFT):
    """Train a linear head on the frozen encoder.

    Args:
        lr: AdamW's peak learning rate. It falls linearly to zero.
    """

    def __init__(self, lr: float = 5e-4, **kwargs: Any) -> None:
        super().__init__(lr=lr, **kwargs)

    def build(self) -> None:
        super().build()
        self.encoder.requires_grad_(False).eval()

    def prepare(self, train: Split, val: Split) -> None:
        for name, split in (("train_vectors", train), ("val_vectors", val)):
            self.training_state[name] = self.map_split(lambda batch: self.encoder(batch.inputs).pooled, split)

    def loss(self, batch: Batch) -> Tensor:
        return self.cross_entropy(self.head(self.training_state["train_vectors"][batch.index]), batch.label)

    def validation_logits(self, batch: Batch) -> Tensor:
        if self.is_in_fit and type(self).forward is SFT.forward:
            return self.head(self.training_state["val_vectors"][batch.index])
        return self(batch.inputs)
