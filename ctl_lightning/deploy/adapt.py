"""Fitting a trained model to unlabelled texts. Its encoder stays as it is."""

from copy import copy, deepcopy
from typing import Any

import numpy as np

from ctl_lightning.core.configs import read_config
from ctl_lightning.core.console import log, printable
from ctl_lightning.core.phrases import counted
from ctl_lightning.deploy import changes
from ctl_lightning.deploy.batch import Batch, judges_snapshot
from ctl_lightning.estimates.adaptation import adaptation_to
from ctl_lightning.estimates.belief import believe
from ctl_lightning.estimates.drift import drift_of
from ctl_lightning.training.method import Method

FORMAT = 1
# From this drift on, a cue's texts may differ from the others for reasons that the model cannot know.
_TOO_DRIFTED = 0.35
_FEW_TEXTS = 200


def adapted(model: Method, batch: Batch, batch_size: int = 64) -> Method:
    """A model that shares its weights with `model`. Adapting starts from the model as it was trained."""
    snapshot, texts = judges_snapshot(model), batch.texts
    logits = batch.logits_of(model, batch_size)
    belief = believe(snapshot, texts, logits)
    drift, posterior = drift_of(belief, texts), belief.posterior()
    new = copy(model)
    new.task, new.provenance = deepcopy(model.task), deepcopy(model.provenance)
    if model.loaded_from and model.loaded_from.config.is_file():  # It may point at data that has moved.
        new.provenance["config"] = read_config(model.loaded_from.config)
    new.forget_adaptation()
    before = new.probabilities_from(logits, texts).argmax(1)
    if is_adapted := drift.size < _TOO_DRIFTED:
        takes_groups = belief.profile.cues.takes_groups and any(texts.groups or ())
        new.adaptation = adaptation_to(belief, takes_groups, new.task.scale, moves_shares=not drift.is_found)
        new.task.scale, new.task.shifts = new.adaptation.scale, new.adaptation.shifts.tolist()
    after, rows = new.probabilities_from(logits, texts).argmax(1), np.arange(len(texts))
    new.provenance["adaptation"] = {
        "format": FORMAT,
        "adapted": is_adapted,
        "rows": batch.rows,
        "changed_answers": float((before != after).mean()),
        "expected_gain": float((posterior[rows, after] - posterior[rows, before]).mean()),
        **changes.changes(belief, posterior, drift, model.labels),
    }
    _warn(new)
    return new


def summary(record: dict[str, Any]) -> str:
    if not record["adapted"]:
        return "Not adapted: the new run answers as the model did when it was trained."
    first = (
        f"Adapted to {counted(record['rows'], 'text')}. That changes {record['changed_answers']:.1%} of their "
        f"answers, and their accuracy by an estimated {100 * record['expected_gain']:+z.1f} points."
    )
    return "\n\n".join([first, *changes.tables(record)])


def _warn(model: Method) -> None:
    record = model.provenance["adaptation"]
    how = printable(changes.drift_told(record["drift"]))
    if not record["adapted"]:
        log.warning(
            f"Declined to adapt, since these texts are unlike the training texts: {how}. Adapting assumes that only "
            "the labels' shares and their ties to the shortcuts have moved. Label some of these texts, and fit on them."
        )
        return
    if how:
        log.warning(f"The texts have drifted a little, so the class shares are left as they were: {how}.")
    if record["rows"] < _FEW_TEXTS:
        log.warning(
            f"With under {_FEW_TEXTS} texts, the model stays close to what it was. Give more to gain more."
        )
    if model.known_shortcuts().plan.get("invariances"):
        log.info(
            "The invariances stay. A group could stand for one of them, so the model does not adapt to groups."
        )
    if not record["shortcuts"]:
        log.info("The model has no shortcut to read anew, so only the class shares are adapted.")
