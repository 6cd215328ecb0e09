"""Deconfound: block both paths from a confounder to the prediction. docs/shortcuts.md has the reasoning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.phrases import counted
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.methods.copying import Copying
from ctl_lightning.shortcuts import price
from ctl_lightning.shortcuts.finding import shown
from ctl_lightning.shortcuts.invariances.decoys import with_decoys
from ctl_lightning.shortcuts.invariances.reading import read_invariances
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.plan import Plan, Policy
from ctl_lightning.shortcuts.remains import Remains
from ctl_lightning.training.batch import Batch
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Selection


class Deconfound(Copying):
    """Find the shortcuts, erase them, and train against what still gives them away.

    Args:
        offset: Which confounders the fixed logit offset is made from. `auto` takes those that the erased
            texts still give away: for the others it would only cost accuracy.
        selection: What picks `best.ckpt`. By default the validation loss, weighted so that those
            confounders are independent of the label.
        invariances: Words that must be treated alike: any of the built-in sets `identity`, `gender` and
            `names`; lists of words; or a file with a set a line.
        counterfactuals: Also train on copies in which the label's words are swapped for their opposites, and
            the label flips: `true`; a few words that describe each label, as a mapping; or a file of word pairs.
    """

    is_plain = True
    works_on_groups = False

    def __init__(
        self,
        offset: Literal["auto", "all", "none"] = "auto",
        selection: Selection = "val_reweighted_loss",
        invariances: list[str | list[str]] | dict[str, Any] | str | None = None,
        counterfactuals: bool | dict[Any, Any] | str = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(selection=selection, **kwargs)

    def policy(self, listed: Sequence[str] | None, use_groups: bool) -> Policy:
        hidden_groups, offset = self.hparams["hidden_groups"], self.hparams["offset"]
        return Policy(listed, use_groups, hidden_groups, offset=offset, invariances=self._word_sets)

    def apply_plan(self, plan: Plan, offsets: np.ndarray) -> None:
        for leak in plan.leaks:
            log.warning(printable(leak.alarm()))
        if plan.erased:
            log.info(f"Shortcuts, erased in training and prediction: {shown(plan.erased)}.")
        for line in _described(plan.merged):
            log.info(line)
        if plan.adjusted_for:
            log.info(f"Training against what gives these away: {shown(plan.adjusted_for)}.")
        if not (plan.acts or self.copies):
            log.info("There is no shortcut to act on.")
        if plan.suggested:
            log.info(f"Suggested, but left alone: {shown(plan.suggested)}. `audit` says why.")
        for place, member in enumerate(self.members):
            rewrites = plan.rewrites(member.tokenizer.special_tokens.get("mask_token", "they"))
            self.members[place] = replace(member, tokenizer=member.tokenizer.erasing(rewrites))
        examples = [*self.originals(), *self.val_set.examples]
        self._tokenize_again()
        self._leave_out_blanks()
        leaks = [{key: value for key, value in vars(leak).items() if key != "example"} for leak in plan.leaks]
        self.note(acts_on_plan=True, price=None, leaks=leaks)
        if plan.acts and self.attached_data.split("val"):
            offsets = offsets[: len(self.attached_data.split("train"))]  # with few texts, both are trained on
            labels = self.task.targets(examples).long().numpy()
            whole, erased = Remains(examples, []), Remains(examples, plan.erasures, plan.merged)
            self.note(price=price.price(whole, erased, labels, self.labels, offsets))

    def attach(self, data: DataModule) -> None:
        if self.record.plan is None:
            _ = self._word_sets  # A bad file is refused early. A resume needs none.
        super().attach(data)
        self._tokenized_with = self.tokenizer.definition
        self._has_decoys = False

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
        if self.record.price:
            log.info(price.described(self.record.price))

    @cached_property
    def _word_sets(self) -> list[WordSet]:
        return read_invariances(self.hparams["invariances"]) if self.hparams["invariances"] else []

    def _tokenize_again(self) -> None:
        records = (self.record.plan or {}).get("invariances", [])
        is_due = records and self.hparams["offset"] != "none" and not self._has_decoys
        if is_due:
            sets = [*map(WordSet.from_record, records)]
            self.train_set.examples = with_decoys(self.train_set.examples, sets, self.seed)
            self._has_decoys = True
        if self._tokenized_with != self.tokenizer.definition or is_due:
            for split in (self.train_set, self.val_set):
                split.tokens = self.tokenize(split.examples).tokens
            self._tokenized_with = self.tokenizer.definition

    def _leave_out_blanks(self) -> None:
        """A text that is erased to nothing neither trains nor selects, as a blank row of a file does not."""
        in_train, in_val = (
            torch.tensor(self.tokenizer.erases_wholly(texts_of(split.examples).texts), dtype=torch.bool)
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


def _described(sets: Sequence[WordSet]) -> Iterator[str]:
    for name in dict.fromkeys(own.name for own in sets):
        parts = [own for own in sets if own.name == name]
        words, near = sum(len(own.members) for own in parts), [word for own in parts for word in own.near]
        forms = [word for own in parts for word in own.forms]
        yield f"Treated alike, in training and prediction: the {words:,} words of {shown([name])}."
        if near:
            yield f"The encoder added these near words: {shown(near)}."
        if forms:
            yield f"The encoder added these inflections: {shown(forms)}."
