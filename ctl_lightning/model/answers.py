"""From a model's outputs to what a user is told: a label or none, with the probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ctl_lightning.core.console import log
from ctl_lightning.core.examples import as_json
from ctl_lightning.estimates.abstaining import check_target, threshold_for
from ctl_lightning.model.model import Model, Outputs


@dataclass(frozen=True)
class Answers:
    """One for each text.

    Attributes:
        given: Texts by labels, true where the label is predicted.
        reasons: Why a text has no answer: `blank` or `unsure`. Empty where it has one.
    """

    labels: list[str]
    probabilities: np.ndarray
    given: np.ndarray
    predictions: list[str]
    reasons: np.ndarray

    def lines(self) -> list[dict[str, Any]]:
        """As `predict` writes them in JSON."""
        lines = []
        for prediction, row, reason in zip(
            self.predictions, self.probabilities.tolist(), self.reasons, strict=True
        ):
            line: dict[str, Any] = {"prediction": None, "probabilities": None}
            if not reason:
                line["prediction"] = as_json(prediction)
            if reason != "blank":
                line["probabilities"] = dict(zip(self.labels, row, strict=True))
            lines.append(line)
        return lines


class Decider:
    """A model's rules for answering.

    Args:
        target_accuracy: Answer only where the held-out texts vouch for this accuracy. It needs the snapshot.
    """

    def __init__(self, model: Model, target_accuracy: float | None = None) -> None:
        self.model = model
        self._least_confidence = 0.0
        if target_accuracy is not None:
            self._least_confidence = _confidence_for(model, target_accuracy)

    def __call__(self, outputs: Outputs) -> Answers:
        task, texts = self.model.task, outputs.texts.texts
        probabilities = self.model.probabilities(outputs)
        reasons = np.full(len(texts), "", dtype=object)
        reasons[task.confidences(probabilities) < self._least_confidence] = "unsure"
        reasons[self.model.members[0].tokenizer.erases_wholly(texts)] = "blank"
        reasons[[not text for text in texts]] = "blank"
        return Answers(
            task.labels, probabilities, task.decide(probabilities), task.answers(probabilities), reasons
        )


def _confidence_for(model: Model, target: float) -> float:
    check_target(target)
    snapshot, task, adaptation = model.record.snapshot, model.task, model.adaptation
    assert snapshot is not None
    logits, weights = (
        task.calibrated(torch.from_numpy(snapshot.logits).double()),
        np.ones(len(snapshot.logits)),
    )
    if adaptation:
        readings = snapshot.readings if adaptation.takes_groups else snapshot.guessed
        assert readings is not None
        logits, weights = logits + torch.from_numpy(adaptation.of_readings(readings)), adaptation.importance
    if snapshot.is_rough:
        log.warning("The model has seen its validation texts, so the target accuracy is only rough.")
    probabilities = task.link(logits).exp().numpy()
    truth = task.indicators(torch.from_numpy(snapshot.targets)).numpy()
    is_right = (task.decide(probabilities) == truth).all(1)
    return threshold_for(target, task.confidences(probabilities), is_right, weights)
