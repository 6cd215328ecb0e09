"""Deconfound: block both paths from a confounder to the prediction. docs/deconfound.md has the reasoning."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.console import log
from ctl_lightning.core.phrases import counted
from ctl_lightning.methods.shortcut_aware import ShortcutAware
from ctl_lightning.shortcuts import patterns, price
from ctl_lightning.shortcuts.finding import shown
from ctl_lightning.shortcuts.plan import Plan, Policy
from ctl_lightning.shortcuts.remains import Remains
from ctl_lightning.training.batch import Batch
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Selection


class Deconfound(ShortcutAware):
    """Find the shortcuts, erase them, and train against what still gives them away.

    Args:
        offset: Which confounders the fixed logit offset is made from. `auto` takes those that the erased
            texts still give away: for the others it would only cost accuracy.
        selection: What picks `best.ckpt`. By default the validation loss, weighted so that those
            confounders are independent of the label.
    """

    is_plain = True
    works_on_groups = False

    def __init__(
        self,
        offset: Literal["auto", "all", "none"] = "auto",
        selection: Selection = "val_reweighted_loss",
        **kwargs: Any,
    ) -> None:
        super().__init__(selection=selection, **kwargs)

    def policy(self, listed: Sequence[str] | None, use_groups: bool) -> Policy:
        return Policy(listed, use_groups, self.hparams["hidden_groups"], offset=self.hparams["offset"])

    def apply_plan(self, plan: Plan, offsets: np.ndarray) -> None:
        if plan.erased:
            log.info(f"Shortcuts, erased in training and prediction: {shown(plan.erased)}.")
        if plan.adjusted:
            log.info(f"Training against what gives these away: {shown(plan.adjusted_for)}.")
        if not plan.acts:
            log.info("There is no shortcut to act on, so this trains as SFT.")
        if plan.suggested:
            log.info(f"Suggested, but left alone: {shown(plan.suggested)}. `audit` says why.")
        self.tokenizer.erase(patterns.erasures(plan.erasures))
        self._tokenize_again()
        self._leave_out_blanks()
        self.provenance.pop("price", None)
        assert self.attached_data is not None
        if plan.acts and self.attached_data.split("val"):
            offsets = offsets[: len(self.attached_data.split("train"))]  # with few texts, both are trained on
            examples = [*self.train_set.examples, *self.val_set.examples]
            labels = torch.cat([self.train_set.labels, self.val_set.labels]).long().numpy()
            whole, erased = Remains(examples, []), Remains(examples, plan.erasures)
            self.provenance["price"] = price.price(whole, erased, labels, self.labels, offsets)

    def description(self) -> dict[str, Any]:
        return super().description() | {"price": self.provenance.get("price")}

    def attach(self, data: DataModule) -> None:
        super().attach(data)
        self._tokenized_with = self.tokenizer.state()

    def on_fit_start(self) -> None:
        super().on_fit_start()
        self._tokenize_again()  # A checkpoint brings its own tokenizer.

    def loss(self, batch: Batch) -> Tensor:
        return self.cross_entropy(
            self.adjusted(self(batch.inputs).float(), batch.index, batch.label), batch.label
        )

    def adjusted(self, logits: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        logits = logits + self.training_state["offsets"][rows]
        if "is_blank" in self.training_state:
            # A certain, right answer has no loss and no gradient.
            certain = torch.where(self.task.indicators(targets), 1e4, -1e4)
            logits = torch.where(self.training_state["is_blank"][rows, None], certain, logits)
        return logits

    def validation_weights(self) -> Tensor:
        return self.training_state["val_weights"].cpu()

    def on_fit_end(self) -> None:
        super().on_fit_end()
        if cost := self.provenance.get("price"):
            log.info(price.described(cost))

    def _tokenize_again(self) -> None:
        if self._tokenized_with != (state := self.tokenizer.state()):
            for split in (self.train_set, self.val_set):
                split.tokens = self.tokenize(split.examples).tokens
            self._tokenized_with = state

    def _leave_out_blanks(self) -> None:
        """A text that is erased to nothing neither trains nor selects, as a blank row of a file does not."""
        in_train, in_val = (
            torch.tensor(
                self.tokenizer.erases_wholly([example.text for example in split.examples]), dtype=torch.bool
            )
            for split in (self.train_set, self.val_set)
        )
        self.training_state.pop("is_blank", None)
        if in_train.all() or (len(in_val) and in_val.all()):
            log.warning(
                "Erasing leaves nothing of the texts, so the model has nothing to read. Shorten the list."
            )
        elif blanks := int(in_train.sum() + in_val.sum()):
            log.warning(f"Left out {counted(blanks, 'text')} of which erasing leaves nothing.")
            self.training_state["is_blank"] = in_train
            self.training_state["val_weights"][in_val] = 0
