"""Whether a model still works on a batch of new texts."""

from typing import Any

import numpy as np

from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import listed
from ctl_lightning.deploy.batch import Batch, judges_snapshot
from ctl_lightning.deploy.changes import changes
from ctl_lightning.deploy.checkup import FORMAT, Checkup
from ctl_lightning.estimates import accuracy
from ctl_lightning.estimates.belief import believe
from ctl_lightning.estimates.drift import drift_of
from ctl_lightning.training.method import Method

_TO_LABEL = 50
_EXCERPT = 300


def check_reference(model: Method, reference: Method) -> None:
    require(
        reference.labels == model.labels and reference.task.has_several == model.task.has_several,
        f"The reference has the labels {listed(reference.labels)}, and the model {listed(model.labels)}. "
        "Fit Deconfound on the model's own training data.",
    )
    require(
        reference.uses_pairs == model.uses_pairs,
        "Of the model and the reference, only one reads pairs. Fit Deconfound on the model's own training data.",
    )


def checkup(model: Method, batch: Batch, reference: Method | None = None, batch_size: int = 64) -> Checkup:
    judge, texts = reference or model, batch.texts
    snapshot = judges_snapshot(judge)
    with model.counting_unread() as unread:
        logits = batch.logits_of(model, batch_size)
    answers = model.probabilities_from(logits, texts).argmax(1)
    belief = believe(snapshot, texts, logits if judge is model else batch.logits_of(judge, batch_size))
    drift, posterior = drift_of(belief, texts), belief.posterior()
    chances, estimate = accuracy.chances_of(belief, answers), accuracy.estimated(belief, answers, drift)

    labels = np.array([item.label for item in batch.items])
    if (is_labelled := labels >= 0).any():
        estimate = accuracy.corrected(estimate, chances, is_labelled, labels == answers)
        posterior[is_labelled] = np.eye(model.num_classes)[labels[is_labelled]]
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
        "accuracy": estimate._asdict() | {"validation": _validation_accuracy(model)},
        **found,
        "unread": {
            "cut": unread.cut_texts / len(texts),
            "unknown_tokens": unread.unknown_tokens / max(unread.tokens, 1),
            "blank": batch.blank / (batch.rows + batch.blank),
        },
        "judge": {
            "is_reference": reference is not None,
            "knows_shortcuts": bool(judge.known_shortcuts().plan),
            "is_rough": snapshot.is_rough,
        },
        "row_unit": batch.unit,
        "to_label": to_label,
    }
    return Checkup(content)


def _validation_accuracy(model: Method) -> float | None:
    """As it was trained, before any adapting."""
    if model.snapshot is None:
        return None
    return float((model.snapshot.logits.argmax(1) == model.snapshot.targets).mean())
