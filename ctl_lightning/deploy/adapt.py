"""Fitting a trained model to new texts, and to any labels for them. Its encoders stay as they are."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.phrases import counted, listed, quoted
from ctl_lightning.deploy import changes
from ctl_lightning.deploy.assessment import Assessment, assessed
from ctl_lightning.deploy.batch import Batch
from ctl_lightning.estimates.adaptation import Adaptation, adaptation_to
from ctl_lightning.estimates.centring import safe_shift
from ctl_lightning.model.correction import best_correction
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model, Outputs

FORMAT = 2
# From this drift on, a cue's texts may differ from the others for reasons that the model cannot know.
_TOO_DRIFTED = 0.35
_FEW_TEXTS = 200
_STEPS = {
    "ties": "read the class shares and the shortcuts' ties anew",
    "centring": "took out the push that the new domain gave all answers",
    "labels": "learnt from the labels",
}


def adapted(engine: Engine, batch: Batch) -> Model:
    """A model that shares its weights with the engine's. Adapting starts from the model as it was trained."""
    model, outputs, is_labelled = engine.model.as_trained(), batch.read_by(engine), batch.is_labelled
    found = assessed(model, outputs)
    new, steps = _without_labels(found, outputs, may_centre=not is_labelled.any())
    gain = (
        _believed_gain(found, new, outputs) if "centring" not in steps else None
    )  # the chances were pushed too
    if is_labelled.any():
        if _loss(new, outputs, batch) >= _loss(model, outputs, batch):
            new, steps, gain = model, [], 0.0
        taught = _with_labels(new, outputs, batch)
        if taught:
            new, steps, checked = taught, [*steps, "labels"], taught.held_out()
            answers = taught.task.decide(checked.probabilities), _given(model, outputs, batch)[is_labelled]
            now, then = ((own == checked.truth).all(axis=1).mean() for own in answers)
            gain = float(now - then)
    record = {
        "format": FORMAT,
        "adapted": bool(steps),
        "steps": steps,
        "rows": batch.rows,
        "labelled": int(is_labelled.sum()),
        "new_labels": batch.new_labels,
        "changed_answers": float(
            (_given(model, outputs, batch) != _given(new, outputs, batch)).any(axis=1).mean()
        ),
        "expected_gain": gain,
        **found.changes(),
    }
    _warn(record, model)
    return replace(new, record=replace(model.record, adaptation=record))


def summary(record: dict[str, Any]) -> str:
    if not record["adapted"]:
        return "Not adapted: the new run answers as the model did when it was trained."
    gain, where = (
        "Only labels can tell what that gains.",
        " on the labelled texts" * ("labels" in record["steps"]),
    )
    if record["expected_gain"] is not None:
        gain = f"The accuracy{where} changes by an estimated {100 * record['expected_gain']:+z.1f} points."
    deeds = " and ".join(_STEPS[step] for step in record["steps"])
    first = (
        f"Adapted to {counted(record['rows'], 'text')}: it {deeds}. "
        f"That changes {record['changed_answers']:.1%} of their answers. {gain}"
    )
    if record["new_labels"]:
        first += printable(f" New labels: {listed([*map(quoted, record['new_labels'])])}.")
    return "\n\n".join([first, *changes.tables(record)])


def _without_labels(found: Assessment, outputs: Outputs, may_centre: bool) -> tuple[Model, list[str]]:
    model, belief, drift = found.judge, found.belief, found.drift
    if belief is None:
        return model, []
    if not drift.is_found or (belief.profile.cues.columns and drift.size < _TOO_DRIFTED):
        takes_groups = belief.profile.cues.takes_groups and any(outputs.texts.groups or ())
        adaptation = adaptation_to(belief, takes_groups, asdict(model.task), moves_shares=not drift.is_found)
        task = replace(model.task, scale=adaptation.scale, shifts=adaptation.shifts.tolist(), thresholds=[])
        return replace(model, task=task, adaptation=adaptation), ["ties"]
    evidence = model.adjusted(outputs).numpy() - np.log(model.task.thresholds or 1.0)
    shift = safe_shift(evidence, belief.profile.shares) if may_centre else None
    if shift is None:
        return model, []
    task = replace(model.task, shifts=(shift + (model.task.shifts or 0.0)).tolist())
    return replace(model, task=task, adaptation=_unchanged(model)), ["centring"]


def _given(model: Model, outputs: Outputs, batch: Batch) -> np.ndarray:
    """Its answers, as texts by labels, with the batch's new ones."""
    given = model.task.decide(model.probabilities(outputs))
    return np.pad(given, ((0, 0), (0, len(model.record.labels) + len(batch.new_labels) - given.shape[1])))


def _believed_gain(found: Assessment, new: Model, outputs: Outputs) -> float:
    now, then = (
        own.task.confidences(found.chances, own.task.decide(own.probabilities(outputs)))
        for own in (new, found.judge)
    )
    return float(np.mean(now - then))


def _loss(model: Model, outputs: Outputs, batch: Batch) -> float:
    """On the labelled texts, for the labels that it knows."""
    truth = batch.truth(len(model.labels))[batch.is_labelled, : len(model.labels)]
    return float(model.task.loss(model.adjusted(outputs)[batch.is_labelled], torch.from_numpy(truth).float()))


def _with_labels(model: Model, outputs: Outputs, batch: Batch) -> Model | None:
    """None if the labelled texts are answered best by the model as it is."""
    task, new, is_labelled = model.task, len(batch.new_labels), batch.is_labelled
    familiarity, labelled = model.familiarity(outputs), int(is_labelled.sum())
    order = np.lexsort((np.zeros(len(is_labelled)) if familiarity is None else -familiarity, ~is_labelled))
    order[:labelled] = np.flatnonzero(is_labelled)
    truth = batch.truth(len(task.labels))[is_labelled]
    # The most familiar texts keep their answers, so that a new label does not spread over the old ones.
    anchors = np.pad(
        model.probabilities(outputs)[order[labelled : labelled * (1 + bool(new))]], ((0, 0), (0, new))
    )
    logits = torch.nn.functional.pad(model.adjusted(outputs), (0, new))[order]
    vectors, targets = torch.from_numpy(outputs.vectors[order]), torch.from_numpy(np.vstack([truth, anchors]))
    found = best_correction(task, logits.float(), vectors, targets.float(), labelled, new)
    if not found.weight.any():
        return None
    shifts = np.pad(np.zeros(len(task.labels)) + (task.shifts or 0.0), (0, new)) + found.bias.numpy()
    usual = 0.5 if task.has_several else min(task.thresholds, default=0.0)
    thresholds = task.thresholds and task.thresholds + [usual] * new
    task = replace(
        task, labels=[*task.labels, *batch.new_labels], shifts=shifts.tolist(), thresholds=thresholds
    )
    former = model.adaptation or _unchanged(model)
    checked = [task.link(found.held_out.double()).exp().numpy(), truth, np.ones(labelled)]
    weights = np.pad(former.weights, ((0, 0), (0, new)))
    return replace(
        model,
        task=task,
        adaptation=replace(former, weights=weights, of_vectors=found.weight.numpy(), checked=checked),
    )


def _unchanged(model: Model) -> Adaptation:
    """One that reads no cues."""
    weights, held_out = np.zeros((0, len(model.labels))), model.held_out()
    return Adaptation(
        model.task.scale, np.zeros(0), np.zeros(0), weights, False, held_out.weights, asdict(model.task)
    )


def _warn(record: dict[str, Any], model: Model) -> None:
    how = printable(changes.drift_told(record["drift"]))
    if record["labelled"]:
        if "labels" not in record["steps"]:
            log.info(
                "In cross-validation, nothing that was learnt from the labels did better than the model as it is."
            )
    elif not record["adapted"]:
        why = (
            f"these texts are unlike the training texts: {how}"
            if how
            else "the model gives a text several labels"
        )
        log.warning(
            f"Declined to adapt, since no step is safe without labels, and {why}. Label the rows that `monitor` wants."
        )
    elif how:
        log.warning(
            f"The texts have drifted: {how}. Labels for the rows that `monitor` wants would gain more."
        )
    elif record["rows"] < _FEW_TEXTS:
        log.warning(
            f"With under {_FEW_TEXTS} texts, the model stays close to what it was. Give more to gain more."
        )
    if model.record.known_shortcuts.plan.get("invariances"):
        log.info(
            "The invariances stay. A group could stand for one of them, so the model does not adapt to groups."
        )
