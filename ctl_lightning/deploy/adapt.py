"""Fitting a trained model to unlabelled texts. Its encoder stays as it is."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.phrases import counted
from ctl_lightning.deploy import changes
from ctl_lightning.deploy.batch import Batch
from ctl_lightning.estimates.adaptation import adaptation_to
from ctl_lightning.estimates.belief import believe
from ctl_lightning.estimates.drift import drift_of
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model

FORMAT = 1
# From this drift on, a cue's texts may differ from the others for reasons that the model cannot know.
_TOO_DRIFTED = 0.35
_FEW_TEXTS = 200


def adapted(engine: Engine, batch: Batch) -> Model:
    """A model that shares its weights with the engine's. Adapting starts from the model as it was trained."""
    new = model = engine.model.as_trained()
    outputs, texts = batch.read_by(engine), batch.texts
    assert model.record.snapshot
    belief = believe(model.record.snapshot, texts, outputs.logits)
    drift, posterior = drift_of(belief, texts), belief.posterior()
    is_adapted = drift.size < _TOO_DRIFTED
    if is_adapted:
        takes_groups = belief.profile.cues.takes_groups and any(texts.groups or ())
        adaptation = adaptation_to(belief, takes_groups, asdict(model.task), moves_shares=not drift.is_found)
        task = replace(model.task, scale=adaptation.scale, shifts=adaptation.shifts.tolist(), thresholds=[])
        new = replace(model, task=task, adaptation=adaptation)
    before, after = (own.choices(outputs) for own in (model, new))
    rows = np.arange(len(texts))
    found = {
        "format": FORMAT,
        "adapted": is_adapted,
        "rows": batch.rows,
        "changed_answers": float((before != after).mean()),
        "expected_gain": float((posterior[rows, after] - posterior[rows, before]).mean()),
        **changes.changes(belief, posterior, drift, model.labels),
    }
    _warn(found, model)
    return replace(new, record=replace(model.record, adaptation=found))


def summary(record: dict[str, Any]) -> str:
    if not record["adapted"]:
        return "Not adapted: the new run answers as the model did when it was trained."
    first = (
        f"Adapted to {counted(record['rows'], 'text')}. That changes {record['changed_answers']:.1%} of their "
        f"answers, and their accuracy by an estimated {100 * record['expected_gain']:+z.1f} points."
    )
    return "\n\n".join([first, *changes.tables(record)])


def _warn(record: dict[str, Any], model: Model) -> None:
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
    if model.record.known_shortcuts.plan.get("invariances"):
        log.info(
            "The invariances stay. A group could stand for one of them, so the model does not adapt to groups."
        )
    if not record["shortcuts"]:
        log.info("The model has no shortcut to read anew, so only the class shares are adapted.")
