"""The paper's CTL-Phi."""

from torch import Tensor

from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.methods.ctl_family import CTLFamily


class CTLPhi(CTLFamily):
    """Ablation of CTL: predict from the local feature Phi alone."""

    reads_c = False

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.phi(inputs))
