"""A product of experts with a weak learner (Sanh et al. 2021)."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from ctl_lightning.core.errors import require
from ctl_lightning.methods.shortcut_aware import ShortcutAware
from ctl_lightning.shortcuts.cue_model import class_offsets
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.method import Selection


class PoE(ShortcutAware):
    """Train beside a frozen weak learner, so that what it already gets right earns nothing.

    The weak learner is a logistic regression on a text's set of tokens. Training needs no groups.

    Args:
        weak_c: The weak learner's inverse L2 strength: the smaller, the weaker.
        plain_weight: The weight of the model's own cross-entropy, in the paper's multi-loss variant.
        selection: What picks `best.ckpt`. The paper goes by in-distribution accuracy.
    """

    def __init__(
        self,
        weak_c: float = 0.01,
        plain_weight: float = 0.0,
        selection: Selection = "val_accuracy",
        **kwargs: Any,
    ) -> None:
        super().__init__(selection=selection, **kwargs)
        require(weak_c > 0, f"weak_c must be above 0, not {weak_c}.")
        require(plain_weight >= 0, f"plain_weight must be 0 or more, not {plain_weight}.")

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        bag = train.tokens.bag(self.tokenizer.vocabulary_size)
        weak = class_offsets(bag, train.labels.numpy(), self.num_classes, self.hparams["weak_c"])
        self.training_state["weak"] = torch.from_numpy(weak).float()

    def loss(self, batch: Batch) -> Mapping[str, Tensor]:
        logits = self(batch.inputs).float()
        terms = {
            "product": self.cross_entropy(logits + self.training_state["weak"][batch.index], batch.label)
        }
        if weight := self.hparams["plain_weight"]:
            terms["plain"] = weight * self.cross_entropy(logits, batch.label)
        return terms

    @property
    def needs_confounders(self) -> bool:
        return any(word in self.hparams["selection"] for word in ("group", "reweighted"))
