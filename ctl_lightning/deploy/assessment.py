"""What can be said of a batch of new texts without their labels. `monitor` and `adapt` both start from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ctl_lightning.deploy.changes import drift_found, shortcuts_found
from ctl_lightning.deploy.strangeness import signals_of
from ctl_lightning.estimates.belief import Belief, believe
from ctl_lightning.estimates.drift import Drift, drift_of
from ctl_lightning.model.model import Model, Outputs


@dataclass(frozen=True)
class Assessment:
    """`chances` are texts by labels. They come from `belief`; or where there is none, from the model itself."""

    judge: Model
    belief: Belief | None
    drift: Drift
    chances: np.ndarray

    def changes(self) -> dict[str, Any]:
        """The class shares, the shortcuts and the texts, then and now."""
        then, labels = self.judge.held_out().truth.mean(axis=0), self.judge.labels
        if self.belief:
            then = self.belief.profile.sizes / self.belief.profile.sizes.sum()
        shares = zip(labels, then.tolist(), self.chances.mean(axis=0).tolist(), strict=True)
        return {
            "labels": {label: {"then": before, "now": now} for label, before, now in shares},
            "shortcuts": list(shortcuts_found(self.belief, self.chances, labels)) if self.belief else [],
            "drift": drift_found(self.drift),
        }


def assessed(judge: Model, outputs: Outputs) -> Assessment:
    """A belief needs one label a text, and a snapshot that still describes the model's logits."""
    snapshot, signals = judge.record.snapshot, signals_of(judge, outputs)
    if not (snapshot and snapshot.profile) or (judge.adaptation and judge.adaptation.checked):
        return Assessment(judge, None, Drift([], signals), judge.probabilities(outputs))
    belief = believe(snapshot, outputs.texts, outputs.logits)
    drift = drift_of(belief, outputs.texts)
    if any(
        belief.profile.cues.leaks
    ):  # a cue that the model sees moves its vectors, and the belief allows for that
        signals = []
    return Assessment(judge, belief, replace(drift, signals=[*signals, *drift.signals]), belief.posterior())
