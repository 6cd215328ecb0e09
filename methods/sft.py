"""Supervised fine-tuning: the baseline that every other method departs from."""

from torch import Tensor, nn

from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.methods.probe_start import ProbeStart
from ctl_lightning.model.heads import linear_kind


class SFT(ProbeStart):
    """Fine-tune the encoder and a linear head."""

    is_plain = True

    def build(self) -> None:
        self.head = linear_kind(self.encoder.pooling)(self.hidden_size, self.num_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.encoder(inputs).pooled)

    def plain_head(self) -> nn.Module | None:
        return self.head if type(self).forward is SFT.forward else None
