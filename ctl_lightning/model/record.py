"""How a model came about."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ctl_lightning.estimates.cues import Known
from ctl_lightning.estimates.snapshot import Snapshot
from ctl_lightning.model.familiarity import Familiarity


@dataclass(frozen=True, eq=False)
class Record:
    """All that a checkpoint knows beside the parts that answer.

    Attributes:
        method: The registered name of the class that trained it, and `class_path` where to import that.
        arguments: The method's.
        labels: Those that it was trained on, in the order of the head's logits.
        columns: The training file's, by role. `predict` tries them first.
        reading: What else was resolved for that file: its kind, encoding, separator and sheet.
        revisions: By Hub id, the commit of each encoder that was downloaded.
        config: The run's. A model that was fitted in Python has none.
        seen: For `train` and `val`, hashes of the texts, so that none is later scored as held out.
        selection: The rule, value, epoch and step of the chosen weights.
        cross_validation: The probe's scores, if there were too few texts to hold any out.
        snapshot: The summary of the validation, and of the training texts.
        familiarity: The summary of their vectors.
        plan: What the audit decided, for a method that made one.
        leaks: The audit's, without their examples.
        acts_on_plan: Whether the method was trained to ignore the plan's shortcuts, and did not just know them.
        sees_its_shortcuts: Whether the plan leaves nothing in the texts that may be a shortcut of any weight.
        has_groups: Whether it was given the data's groups.
        price: What giving the shortcuts up costs while they hold.
        counterfactuals: The number of flipped copies, and the pairs of opposites behind them.
        mix: What `Auto` chose: the `reason`, and its `members`, each with its backbone, hypothesis and macro-F1.
        adaptation: What `adapt` found, as in adaptation.json.
        classifier: A saved `Classifier`'s parameters and classes.
    """

    method: str = ""
    class_path: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    uses_pairs: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    revisions: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    train_fingerprint: str | None = None
    seen: dict[str, np.ndarray] = field(default_factory=dict)
    selection: dict[str, Any] | None = None
    cross_validation: dict[str, Any] | None = None
    snapshot: Snapshot | None = None
    familiarity: Familiarity | None = None
    plan: dict[str, Any] | None = None
    leaks: list[dict[str, Any]] = field(default_factory=list)
    acts_on_plan: bool = False
    sees_its_shortcuts: bool = False
    has_groups: bool = False
    price: dict[str, Any] | None = None
    counterfactuals: dict[str, Any] | None = None
    mix: dict[str, Any] | None = None
    adaptation: dict[str, Any] | None = None
    classifier: dict[str, Any] | None = None

    @property
    def known_shortcuts(self) -> Known:
        """Those that the model was trained to ignore, and that `adapt` and `monitor` can therefore read anew."""
        if self.plan and self.acts_on_plan:
            return Known(self.plan, self.has_groups)
        return Known({})
