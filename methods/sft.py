"""Supervised fine-tuning: the baseline that every other method departs from."""

from torch import Tensor, nn

from ctl_lightning.methods.probe_start import ProbeStart
from ctl_lightning.training.batch import Inputs
from ctl_lightning.training.heads import StandardisingHead


class SFT(ProbeStart):
    """Fine-tune the encoder and a linear head."""

    is_plain = True

    def build(self) -> None:
        kind = StandardisingHead if self.encoder.pooling == "mean" else nn.Linear
        self.head = kind(self.hidden_size, self.num_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.encoder(inputs).pooled)
