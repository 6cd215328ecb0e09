"""Supervised fine-tuning: the baseline that every other method departs from."""

from torch import Tensor, nn

from ctl_lightning.training.batch import Inputs
from ctl_lightning.training.method import Method


class SFT(Method):
    """Fine-tune the encoder and a linear head."""

    def build(self) -> None:
        self.head = nn.Linear(self.hidden_size, self.num_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.encoder(inputs).pooled)
