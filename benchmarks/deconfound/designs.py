"""Other designs for Deconfound: milder ones for corpora with many weak cues, and ones that over-correct."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ctl_lightning import Example
from ctl_lightning.methods import Deconfound
from ctl_lightning.shortcuts import confounders
from ctl_lightning.shortcuts.confounders import Confounder
from ctl_lightning.shortcuts.search import Survey
from ctl_lightning.shortcuts.verdicts import STRONG
from ctl_lightning.training.batch import Split


class StrongOffsets(Deconfound):
    """Erase every cue, but offset only those that are strongly tied to a class."""

    def _still_visible(self, known: list[Confounder]) -> list[Confounder]:
        return [each for each in super()._still_visible(known) if self._is_strong(each)]

    def _is_strong(self, confounder: Confounder) -> bool:
        return bool(confounders.ties(confounder.columns, self.train_set.labels.numpy()).max() >= STRONG)


class StrongCues(StrongOffsets):
    """Leave the weakly tied cues alone altogether."""

    def _audit(self, examples: Sequence[Example], grouped: bool) -> Survey:
        survey = super()._audit(examples, grouped)
        weak = {c.name for c in confounders.from_cues(examples, survey.shortcuts) if not self._is_strong(c)}
        return replace(survey, findings=[each for each in survey.findings if each.feature not in weak])


class OverlapOffsets(Deconfound):
    """Offset only among the classes that a text's cues occur in, so that it still learns to rule out the rest."""

    def _still_visible(self, known: list[Confounder]) -> list[Confounder]:
        self._visible = super()._still_visible(known)
        return list(self._visible)

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        held = confounders.stacked(self._visible, len(train) + len(val))[: len(train)]
        never_with = held.T @ np.eye(self.num_classes)[train.labels.numpy()] == 0
        self.training_state["offsets"][torch.from_numpy(held @ never_with > 0)] = 0


class ScaledOffsets(Deconfound):
    """Multiply the offset by `scale`. Above 1, the model learns what is left of a cue backwards."""

    def __init__(self, scale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def prepare(self, train: Split, val: Split) -> None:
        super().prepare(train, val)
        self.training_state["offsets"] *= self.hparams["scale"]


class UnerasedOffsets(ScaledOffsets):
    """The same with the cues left in the text, as the rivals have them."""

    def _erase(self, cues: Sequence[str]) -> list[str]:
        return []
