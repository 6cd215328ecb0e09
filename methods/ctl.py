"""Causal Transfer Learning: the front-door adjustment of Eq. 1."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from ctl_lightning.core.errors import require
from ctl_lightning.encoders.encoder import Encoded
from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.methods.ctl_family import CTLFamily
from ctl_lightning.model.heads import FrontDoorHead
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.sampling import shuffles, stratified_order

# Larger than the default K, so that a trained model can be tested with more draws.
_LEAST_BANK = 128


class CTL(CTLFamily):
    """Causal Transfer Learning: predict from a text's C, averaged over other texts' Phi.

    Args:
        phi_source: Where the K draws of Phi come from in prediction: a bank of training texts that the
            checkpoint holds, or the text's own batch, as in Algorithm 2.
        train_shuffles: How many shuffles of Phi the head's loss is averaged over. The authors use one.
    """

    test_time_arguments = (*CTLFamily.test_time_arguments, "num_samples", "phi_source")

    phi_bank: Tensor

    def __init__(
        self, phi_source: Literal["bank", "batch"] = "bank", train_shuffles: int = 20, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        require(train_shuffles >= 1, f"train_shuffles must be 1 or more, not {train_shuffles}.")

    @property
    def batch_independent(self) -> bool:
        return bool(self.hparams["phi_source"] == "bank")

    def build(self) -> None:
        super().build()
        self.register_buffer(
            "phi_bank", torch.zeros(max(_LEAST_BANK, self.hparams["num_samples"]), self.hidden_size)
        )

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        order = stratified_order(train.labels, torch.Generator().manual_seed(self.seed))
        self.training_state["bank_rows"] = order[torch.arange(len(self.phi_bank)) % len(order)]

    @torch.no_grad()
    def prediction_weights(self) -> dict[str, Tensor]:
        """The bank's texts are fixed, but their Phi follows the weights."""
        inputs = self.train_set.batch(self.training_state["bank_rows"]).inputs.to(self.device)
        with torch.autocast(self.device.type, enabled=False):
            return {"phi_bank": self.phi(inputs)}

    def plain_head(self) -> nn.Module | None:
        if self.batch_independent and type(self).forward is CTL.forward:
            return self._head_on_bank()
        return None

    def forward(self, inputs: Inputs) -> Tensor:
        """Algorithm 2."""
        encoded = self.encoder(inputs, embeddings=not self.batch_independent)
        if self.batch_independent:
            return self._head_on_bank()(encoded.pooled)
        phi = self.phi(inputs, encoded.embeddings)
        # Seeded by the batch, so that testing twice gives the same scores.
        generator = torch.Generator().manual_seed(int(inputs["input_ids"].sum()))
        draws = shuffles(len(phi), self.hparams["num_samples"], phi.device, generator)
        return self._head_on(phi)(encoded.pooled, draws)

    def head_loss(self, batch: Batch, encoded: Encoded, generator: torch.Generator | None = None) -> Tensor:
        """Steps 7 and 8, averaged over the shuffles."""
        phi, count = self.phi(batch.inputs, encoded.embeddings), self.hparams["train_shuffles"]
        logits = self._head_on(phi).per_draw(encoded.pooled, shuffles(len(phi), count, phi.device, generator))
        return self.cross_entropy(logits.flatten(0, 1), batch.label[:, None].expand(-1, count).flatten())

    def _head_on_bank(self) -> FrontDoorHead:
        count = self.hparams["num_samples"]
        require(
            count <= len(self.phi_bank),
            f"num_samples={count}, but the checkpoint's bank holds {len(self.phi_bank)}. Lower it, or fit again.",
        )
        return self._head_on(self.phi_bank[:count])

    def _head_on(self, phi: Tensor) -> FrontDoorHead:
        return FrontDoorHead(nn.Sequential(self.f_c, self.c_reader), self.head, phi)
