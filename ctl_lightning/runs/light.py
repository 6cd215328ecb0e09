"""Our own methods' checkpoints, opened for predicting alone, in a quarter of the time."""

import json
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ctl_lightning.training import packed, skeleton
from ctl_lightning.training.answering import Answering
from ctl_lightning.training.batch import Inputs
from ctl_lightning.training.checkpoint import KEY
from ctl_lightning.training.heads import standardised
from ctl_lightning.training.losses import front_door

_LINEAR = ("SFT0", "SFT", "SWA", "WISE", "Deconfound", "GroupDRO", "JTT", "DFR", "MMD", "PoE")


class _Linear(Answering):
    device = torch.device("cpu")

    def __init__(self, checkpoint: dict[str, Any], config: Any, overrides: dict[str, Any]) -> None:
        super().__init__()
        self.hparams = checkpoint["hyper_parameters"] | overrides
        self.provenance, self.weights = checkpoint[KEY]["provenance"], checkpoint["state_dict"]
        encoder = skeleton.bare_encoder(config, skeleton.under("encoder.model.", self.weights))
        self.restore_backbone(checkpoint[KEY]["backbone"], encoder)
        self.window_focus = self.weights.get("window_focus")

    def forward(self, inputs: Inputs) -> Tensor:
        vectors = self.encoder(inputs).pooled
        return self.through("head", standardised(vectors) if self.encoder.pooling == "mean" else vectors)

    def through(self, layer: str, vectors: Tensor) -> Tensor:
        return functional.linear(vectors, self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"])


class _FrontDoor(_Linear):
    def forward(self, inputs: Inputs) -> Tensor:
        c = self.encoder(inputs).pooled
        for network in ("f_c", "c_reader"):
            c = self.through(f"{network}.2", self.through(f"{network}.0", c).relu())
        of_phi, of_c = self.weights["head.weight"].split([self.hidden_size, c.shape[1]], dim=1)
        phi = self.weights["phi_bank"][: self.hparams["num_samples"]]
        return front_door(phi @ of_phi.T + functional.linear(c, of_c, self.weights["head.bias"])[:, None])


def light_model(checkpoint: dict[str, Any], **overrides: Any) -> Answering | None:
    """A model for the CPU that answers as the method does, or None if that takes the method's own class."""
    package, _, method = checkpoint[KEY]["class_path"].rpartition(".")
    config = skeleton.config_of(json.loads(checkpoint[KEY]["backbone"]["encoder_config"]))
    has_bank = method == "CTL" and checkpoint["hyper_parameters"].get("phi_source") == "bank"
    if (
        package != "ctl_lightning.methods"
        or not packed.is_usual(config)
        or not (has_bank or method in _LINEAR)
    ):
        return None
    return (_FrontDoor if has_bank else _Linear)(checkpoint, config, overrides).eval()
