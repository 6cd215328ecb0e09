"""Adding counterfactual copies to a method's training texts. docs/shortcuts.md has the reasoning."""

from functools import partial

import numpy as np

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.core.phrases import counted, listed
from ctl_lightning.methods.shortcut_aware import ShortcutAware, with_word_encoder
from ctl_lightning.shortcuts.counterfactuals import request
from ctl_lightning.shortcuts.counterfactuals.copies import Copy, flipped_copies
from ctl_lightning.shortcuts.counterfactuals.opposites import Opposites
from ctl_lightning.training.class_weights import class_weights
from ctl_lightning.training.datamodule import DataModule

_PAIRS_SHOWN = 15


class Copying(ShortcutAware):
    """The copies follow the originals in `train_set`. Their pairs are stored, so a resume makes the same ones."""

    copies: list[Copy]

    def attach(self, data: DataModule) -> None:
        self.copies = self._copies_of(data) if self.hparams["counterfactuals"] else []
        super().attach(data)
        if self.copies:
            examples = [*self.train_set.examples, *(copy.example for copy in self.copies)]
            self.train_set = self.tokenize(examples, data.group_names)
            self.class_weights = class_weights(self.hparams["class_weight"], self.labels, examples)

    def is_few_shot_on(self, data: DataModule) -> bool:
        require(
            not (self.copies and self.hparams["few_shot"] is True),
            "few_shot cross-validates the training texts, and copies must stay out of validation. "
            "Leave out few_shot or counterfactuals.",
        )
        return not self.copies and super().is_few_shot_on(data)

    def originals(self) -> list[Example]:
        return list(self.train_set.examples[: len(self.train_set) - len(self.copies)])

    def training_offsets(self, offsets: np.ndarray) -> np.ndarray:
        """A copy keeps its original's cues, and there they go with the other label."""
        flipped = offsets[[copy.row for copy in self.copies]]
        for own, copy in zip(flipped, self.copies, strict=True):
            both = [self.labels.index(e.label) for e in (self.train_set.examples[copy.row], copy.example)]
            own[both] = own[both[::-1]]
        return np.concatenate([offsets, flipped])

    def _copies_of(self, data: DataModule) -> list[Copy]:
        examples, wanted = data.split("train"), self.hparams["counterfactuals"]
        if reason := request.obstacle(wanted, examples):
            log.warning(f"Training without counterfactuals: {reason}.")
            return []
        pairs, is_listed = self._opposites(examples), request.is_file_of_pairs(wanted)
        known = {example.text for example in (*examples, *data.split("val"))}
        copies = [c for c in flipped_copies(examples, pairs, not is_listed) if c.example.text not in known]
        self.note(counterfactuals={"copies": len(copies), "pairs": [list(pair) for pair in pairs]})
        if copies:
            shown, first = listed([f"{p.word}/{p.opposite}" for p in pairs], _PAIRS_SHOWN), copies[0]
            before, after = (
                f"\u201c{e.text[:100]}\u201d ({e.label})" for e in (examples[first.row], first.example)
            )
            log.info(
                printable(
                    f"Opposites, swapped in copies of {counted(len(copies), 'training text')}: {shown}."
                )
            )
            log.info(printable(f"For example, {before} gives {after}."))
        elif is_listed:
            log.warning(
                "Training without counterfactuals: no training text holds a word of the file's pairs."
            )
        else:
            log.warning(
                "Training without counterfactuals: the labels' words have no close opposites, as is usual for "
                "topics and abuse, with few texts, and in a language that audit_backbone cannot read. "
                "If you know some, give a file of word pairs."
            )
        return copies

    def _opposites(self, examples: list[Example]) -> list[Opposites]:
        wanted = self.hparams["counterfactuals"]
        if self.record.counterfactuals:
            return [Opposites(*pair) for pair in self.record.counterfactuals["pairs"]]
        if request.is_file_of_pairs(wanted):
            return request.listed_opposites(wanted, examples)
        find = partial(request.found_opposites, wanted, examples)
        return with_word_encoder(find, self.hparams["audit_backbone"], self.hparams["backbone"])
