"""Whether a model still works on a batch of new texts."""

from pathlib import Path
from typing import Any

import numpy as np

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.phrases import listed
from ctl_lightning.deploy.assessment import Assessment, assessed
from ctl_lightning.deploy.batch import WANTED, Batch
from ctl_lightning.deploy.checkup import FORMAT, Checkup
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.deploy.strangeness import UNFAMILIAR, unfamiliar_groups
from ctl_lightning.estimates import accuracy
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model
from ctl_lightning.tables import names
from ctl_lightning.tables.write import OutputColumn, surveyed, write_rows

_TO_LABEL = 50
_EXCERPT = 300
_SURENESS_IF_STRANGE = 0.9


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
    model, texts, is_labelled = engine.model, batch.texts, batch.is_labelled
    outputs = batch.read_by(engine)
    found = assessed(reference.model, batch.read_by(reference)) if reference else assessed(model, outputs)
    given, truth = model.task.decide(model.probabilities(outputs)), batch.truth(len(model.labels))
    chances, estimate = _without_labels(found, given)
    familiarity = model.familiarity(outputs)
    is_strange = np.zeros(len(texts), bool)
    if familiarity is not None and found.drift.is_found:
        is_strange = familiarity < UNFAMILIAR
    # Such a text is worth a label however sure the model is of it: it may be of a new class.
    sureness = np.where(is_strange, np.minimum(chances, _SURENESS_IF_STRANGE), chances)
    record, unread = found.judge.record, outputs.unread
    can_see = bool(record.known_shortcuts.plan) and record.sees_its_shortcuts and not found.drift.is_found
    if is_labelled.any():
        is_right = (truth == np.pad(given, ((0, 0), (0, len(batch.new_labels))))).all(axis=1)
        before = estimate if can_see else estimate._replace(low=0.0, high=1.0)
        # Unfamiliar texts are drawn for labelling more often, so they are estimated apart.
        parts = [rows for rows in (is_strange, ~is_strange) if rows.any()]
        each = [
            accuracy.corrected(before, chances[rows], is_labelled[rows], is_right[rows]) for rows in parts
        ]
        estimate = accuracy.of_parts(each, [float(rows.mean()) for rows in parts])
        found.chances[is_labelled] = truth[is_labelled, : len(model.labels)]

    changes, answers = found.changes(), model.task.spelled(given)
    for own, share in zip(changes["labels"].values(), given.mean(axis=0).tolist(), strict=True):
        own["predicted"] = share
    to_label = [
        {
            "row": batch.items[row].number,
            "text": texts.whole[row][:_EXCERPT],
            "prediction": as_json(answers[row]),
            "chance_right": float(chances[row]),
        }
        for row in accuracy.worth_labelling(sureness, np.flatnonzero(~is_labelled), _TO_LABEL)
    ]
    content: dict[str, Any] = {
        "format": FORMAT,
        "rows": batch.rows,
        "read": len(texts),
        "labelled": int(is_labelled.sum()),
        "new_labels": batch.new_labels,
        "has_basis": can_see or bool(is_labelled.any()),
        "accuracy": estimate._asdict() | {"validation": _validation_accuracy(model)},
        "validated_on": model.record.snapshot and len(model.record.snapshot.logits),
        **changes,
        "unfamiliar": list(unfamiliar_groups(model, outputs)) if found.drift.is_found else [],
        "unread": {
            "cut": unread.cut_texts / len(texts),
            "unknown_tokens": unread.unknown_tokens / max(unread.tokens, 1),
            "blank": batch.blank / (batch.rows + batch.blank),
        },
        "judge": {
            "is_reference": reference is not None,
            "knows_shortcuts": bool(record.known_shortcuts.plan),
            "is_rough": found.judge.held_out().is_rough,
        },
        "row_unit": batch.unit,
        "to_label": to_label,
    }
    return Checkup(content)


def write_to_label(given: Input, wanted: set[int], path: Path) -> None:
    """The input's rows. A column that has the name of one of ours is kept under another."""
    columns, ours = surveyed(given.rows, path)[0], {name: OutputColumn(name) for name in ("label", WANTED)}
    renamed = {name: f"input_{name}" if names.key(name) in ours else name for name in columns}
    rows = (
        {renamed[name]: cell for name, cell in row.items()} | {WANTED: number in wanted}
        for number, row in given.rows
    )
    write_rows(path, {name: OutputColumn(name) for name in renamed.values()} | ours, rows)


def _without_labels(found: Assessment, given: np.ndarray) -> tuple[np.ndarray, accuracy.Accuracy]:
    """For each text the chance that its answer is right, and the accuracy on all."""
    task = found.judge.task
    chances = task.confidences(found.chances, given)
    if found.belief:
        estimate = accuracy.estimated(found.belief, given.argmax(1))
    else:
        then = found.judge.held_out()
        former = task.decide(then.probabilities)
        was_right = (former == then.truth).all(axis=1)
        estimate = accuracy.by_confidence(chances, task.confidences(then.probabilities, former), was_right)
    return chances, accuracy.widened(estimate, found.drift, 0 if task.has_several else 1 / len(task.labels))


def _validation_accuracy(model: Model) -> float | None:
    """As it was trained, before any adapting."""
    if model.record.snapshot is None:
        return None
    trained = model.as_trained()
    held_out = trained.held_out()
    return float((trained.task.decide(held_out.probabilities) == held_out.truth).all(axis=1).mean())
