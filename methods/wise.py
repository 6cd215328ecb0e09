"""Weight-space ensembling (Wortsman et al. 2022)."""

from typing import Any

from torch import Tensor

from ctl_lightning.core.errors import require
from ctl_lightning.methods.sft import SFT
from ctl_lightning.training.batch import Split

_PRETRAINED = "pretrained."


class WISE(SFT):
    """Fine-tune, and predict with an encoder between the pretrained and the tuned one.

    The head is the tuned one: a text encoder has no zero-shot head to move towards.

    Args:
        alpha: The tuned encoder's share. 1 is SFT, and 0 the pretrained encoder.
    """

    is_plain = True

    def __init__(self, alpha: float = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require(0 <= alpha <= 1, f"alpha is the tuned encoder's share: give 0 to 1, not {alpha}.")

    def prepare(self, train: Split, val: Split) -> None:
        for name, weight in self.encoder.named_parameters(prefix="encoder"):
            self.training_state[_PRETRAINED + name] = weight.detach().clone()

    def prediction_weights(self) -> dict[str, Tensor]:
        return {
            name: self.training_state[_PRETRAINED + name]
            .to(weight)
            .lerp(weight.detach(), self.hparams["alpha"])
            for name, weight in self.encoder.named_parameters(prefix="encoder")
        }
