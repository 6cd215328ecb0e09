"""Algorithm 1, shared by CTL and its three ablations. They differ only in what the head reads."""

from collections.abc import Mapping
from contextlib import nullcontext
from itertools import pairwise
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from ctl_lightning.core.errors import require
from ctl_lightning.encoders.encoder import Encoded, evaluating
from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.training import losses
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.method import Method
from ctl_lightning.training.sampling import same_label_partners

_FROZEN = "frozen."


class CTLFamily(Method):
    """Learns the causal feature C, the local feature Phi, and a head on either or both.

    Args:
        num_patches: How many patches a text is cut into for Phi.
        num_samples: K, the draws of Phi that a prediction of CTL averages over. The ablations draw none.
        as_written: Run Algorithm 1 to the letter: partners from the whole training set, three trained
            passes and a frozen one. Otherwise the batch supplies its own partners, and a step is one pass.
        entropy: Eq. 3's H: of a softmax over C's coordinates, as the authors compute it, or of C's
            distribution over the batch, as the paper states it.
        reduction: `mean` divides Eq. 3 by the size of C, as the authors do; `sum` leaves it as it is printed.
        patch_pooling: A patch is the `mean` of its tokens, as in the paper, or their `sum`, as the authors
            compute it.
        frozen_dropout: Leave dropout on in the frozen pass, as the authors do. It needs `as_written`.
    """

    reads_phi: ClassVar[bool] = True
    reads_c: ClassVar[bool] = True

    def __init__(
        self,
        num_patches: int = 10,
        num_samples: int = 20,
        as_written: bool = False,
        entropy: Literal["softmax", "batch"] = "softmax",
        reduction: Literal["mean", "sum"] = "mean",
        patch_pooling: Literal["mean", "sum"] = "mean",
        frozen_dropout: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(num_patches >= 1, f"num_patches must be 1 or more, not {num_patches}.")
        require(num_samples >= 1, f"num_samples must be 1 or more, not {num_samples}.")
        require(
            as_written or not frozen_dropout,
            "frozen_dropout needs a frozen pass in every step. Set as_written to true, or leave it out.",
        )

    def build(self) -> None:
        hidden, c_size = self.hidden_size, max(self.hidden_size // 4, 1)
        self.sft_head = nn.Linear(hidden, self.num_classes)
        self.f_c = _mlp(hidden, hidden // 2, c_size)
        if self.reads_c:
            self.c_reader = _mlp(c_size, c_size, c_size)
        if self.reads_phi:
            patches_size = self.hparams["num_patches"] * self.encoder.embedding_size
            self.f_phi = _mlp(patches_size, patches_size // 2, hidden, hidden)
        self.head = nn.Linear(hidden * self.reads_phi + c_size * self.reads_c, self.num_classes)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.head(self.features(inputs, self.encoder(inputs, embeddings=self.reads_phi)))

    def phi(self, inputs: Inputs, embeddings: Tensor | None = None) -> Tensor:
        embeddings = self.encoder.embed(inputs) if embeddings is None else embeddings
        count, summed = self.hparams["num_patches"], self.hparams["patch_pooling"] == "sum"
        return self.f_phi(losses.patch_means(embeddings, inputs["attention_mask"], count, summed))

    def c(self, encoded: Encoded) -> Tensor:
        """C as the head sees it, through a small network of its own."""
        return self.c_reader(self.f_c(encoded.pooled))

    def features(self, inputs: Inputs, encoded: Encoded) -> Tensor:
        """What the head reads: `[Phi, C]`, or one of them."""
        parts = [self.phi(inputs, encoded.embeddings)] if self.reads_phi else []
        return torch.cat([*parts, self.c(encoded)] if self.reads_c else parts, dim=1)

    def head_loss(self, batch: Batch, encoded: Encoded, generator: torch.Generator | None = None) -> Tensor:
        """The head's cross-entropy. Any random draw comes from `generator`, if one is given."""
        return self.cross_entropy(self.head(self.features(batch.inputs, encoded)), batch.label)

    def prepare(self, train: Split, val: Split) -> None:
        """The encoder is still the pretrained M0: keep its weights, or else just its answers."""
        if self.hparams["as_written"]:
            for name, weight in self.encoder.named_parameters():
                self.training_state[_FROZEN + name] = weight.detach().clone()
        else:
            self.training_state["r0"] = self._vectors(train)
        if self.hparams["selection"] == "val_total_loss" and len(val):
            self.training_state["val_r0"] = self._vectors(val)

    def loss(self, batch: Batch) -> Mapping[str, Tensor]:
        encoded = self.encoder(batch.inputs, embeddings=self.reads_phi)
        if self.hparams["as_written"]:
            tilde, bar = self._partners_from_training_set(batch), self._partners_from_training_set(batch)
            r_tilde, r1, r0 = self.encoder(tilde).pooled, self.encoder(bar).pooled, self._frozen_pass(bar)
        else:
            # Partners are a same-label permutation of the batch. That only reorders the terms of Eq. 2 and 3,
            # so it needs no draw. Drawing with replacement would leave a third of the batch out of them.
            r_tilde = r1 = encoded.pooled
            r0 = self.training_state["r0"][batch.index]
        return {**self._eq_2_and_3(r_tilde, r0, r1, batch.label), "head": self.head_loss(batch, encoded)}

    @torch.no_grad()
    def validation_scores(self) -> dict[str, float]:
        """`total_loss`, the sum of the three losses, by which the authors select.

        Each text is its own partner, and every validation draws the same batches and shuffles from a
        generator of its own, so training goes as it would under any other rule.
        """
        scores = super().validation_scores()
        if self.hparams["selection"] != "val_total_loss":
            return scores
        r0, r1 = self.training_state["val_r0"], self._vectors(self.val_set)
        generator, total = torch.Generator().manual_seed(self.seed), 0.0
        for rows in torch.randperm(len(r1), generator=generator).split(self.attached_data.batch_size):
            batch = self.val_set.batch(rows).to(self.device)
            r = r1[batch.index]
            terms = self._eq_2_and_3(r, r0[batch.index], r, batch.label).values()
            total += len(rows) * float(sum(terms) + self.head_loss(batch, Encoded(r, None, None), generator))
        return scores | {"total_loss": total / len(r1)}

    def _eq_2_and_3(self, r_tilde: Tensor, r0: Tensor, r1: Tensor, labels: Tensor) -> dict[str, Tensor]:
        c0, c1 = self.f_c(torch.cat([r0, r1])).chunk(2)
        return {
            "sft": self.cross_entropy(self.sft_head(r_tilde), labels),
            "causal": losses.causal_loss(c0, c1, self.hparams["entropy"], self.hparams["reduction"]),
        }

    def _vectors(self, split: Split) -> Tensor:
        return self.map_split(lambda batch: self.encoder(batch.inputs).pooled, split)

    def _partners_from_training_set(self, batch: Batch) -> Inputs:
        rows = same_label_partners(batch.label.cpu(), self.train_set.labels)
        return self.train_set.batch(rows).inputs.to(self.device)

    @torch.no_grad()
    def _frozen_pass(self, inputs: Inputs) -> Tensor:
        weights = {name: self.training_state[_FROZEN + name] for name, _ in self.encoder.named_parameters()}
        with nullcontext() if self.hparams["frozen_dropout"] else evaluating(self.encoder):
            return torch.func.functional_call(self.encoder, weights, (inputs,)).pooled


def _mlp(*sizes: int) -> nn.Module:
    layers = [layer for shape in pairwise(sizes) for layer in (nn.Linear(*shape), nn.ReLU())]
    return nn.Sequential(*layers[:-1])
