"""Whether a model still works on a batch of new texts."""

from typing import Any

import numpy as np
import torch

from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import listed
from ctl_lightning.deploy.batch import Batch
from ctl_lightning.deploy.changes import changes
from ctl_lightning.deploy.checkup import FORMAT, Checkup
from ctl_lightning.estimates import accuracy
from ctl_lightning.estimates.belief import believe
from ctl_lightning.estimates.drift import drift_of
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model

_TO_LABEL = 50
_EXCERPT = 300


def check_reference(model: Model, reference: Model) -> None:
    require(
        reference.record.known_shortcuts.plan,
        f"The reference is a run of {reference.record.method}, which leans on the same shortcuts as the model. "
        "Fit Deconfound on the model's own training data.",
    )
    require(
        reference.labels == model.labels and reference.task.has_several == model.task.has_several,
        f"The reference has the labels {listed(reference.labels)}, and the model {listed(model.labels)}. "
        "Fit Deconfound on the model's own training data.",
    )
    require(
        reference.record.uses_pairs == model.record.uses_pairs,
        "Of the model and the reference, only one reads pairs. Fit Deconfound on the model's own training data.",
    )


def checkup(engine: Engine, batch: Batch, reference: Engine | None = None) -> Checkup:
    model, judge, texts = engine.model, (reference or engine).model, batch.texts
    outputs, snapshot = batch.read_by(engine), judge.record.snapshot
    answers, unread = model.choices(outputs), outputs.unread
    assert snapshot
    belief = believe(snapshot, texts, (batch.read_by(reference) if reference else outputs).logits)
    drift, posterior = drift_of(belief, texts), belief.posterior()
    chances, estimate = accuracy.chances_of(belief, answers), accuracy.estimated(belief, answers, drift)

    labels = np.array([item.label for item in batch.items])
    is_labelled, is_known = labels >= 0, (labels >= 0) & (labels < len(model.labels))
    can_see = (
        bool(judge.record.known_shortcuts.plan) and judge.record.sees_its_shortcuts and not drift.is_found
    )
    if is_labelled.any():
        before = estimate if can_see else estimate._replace(low=0.0, high=1.0)
        estimate = accuracy.corrected(before, chances, is_labelled, labels == answers)
        posterior[is_known] = np.eye(len(model.labels))[labels[is_known]]
    found = changes(belief, posterior, drift, model.labels)
    for position, own in enumerate(found["labels"].values()):
        own["predicted"] = float((answers == position).mean())
    to_label = [
        {
            "row": batch.items[row].number,
            "text": texts.whole[row][:_EXCERPT],
            "prediction": model.labels[answers[row]],
            "chance_right": float(chances[row]),
        }
        for row in accuracy.worth_labelling(chances, np.flatnonzero(~is_labelled), _TO_LABEL)
    ]
    content: dict[str, Any] = {
        "format": FORMAT,
        "rows": batch.rows,
        "read": len(texts),
        "labelled": int(is_labelled.sum()),
        "new_labels": batch.new_labels,
        "has_basis": can_see or bool(is_labelled.any()),
        "accuracy": estimate._asdict() | {"validation": _validation_accuracy(model)},
        **found,
        "unread": {
            "cut": unread.cut_texts / len(texts),
            "unknown_tokens": unread.unknown_tokens / max(unread.tokens, 1),
            "blank": batch.blank / (batch.rows + batch.blank),
        },
        "judge": {
            "is_reference": reference is not None,
            "knows_shortcuts": bool(judge.record.known_shortcuts.plan),
            "is_rough": snapshot.is_rough,
        },
        "row_unit": batch.unit,
        "to_label": to_label,
    }
    return Checkup(content)


def _validation_accuracy(model: Model) -> float | None:
    """As it was trained, before any adapting."""
    snapshot = model.record.snapshot
    if snapshot is None:
        return None
    task = model.as_trained().task
    probabilities = task.log_probabilities(torch.from_numpy(snapshot.logits).double()).exp().numpy()
    return float((task.decide(probabilities).argmax(1) == snapshot.targets).mean())
