"""From a model's outputs to what a user is told: a label or none, with the probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.estimates.abstaining import check_target, threshold_for
from ctl_lightning.model.model import Model, Outputs


@dataclass(frozen=True)
class Answers:
    """One for each text.

    Attributes:
        given: Texts by labels, true where the label is predicted.
        predictions: The same, as an example's label would spell it.
        familiarity: From 0 to 1, or None for a run that lacks it.
        reasons: Why a text has no answer: `blank`, `unfamiliar` or `unsure`. Empty where it has one.
    """

    labels: list[str]
    probabilities: np.ndarray
    given: np.ndarray
    predictions: list[str]
    familiarity: np.ndarray | None
    reasons: np.ndarray
    top_k: int | None

    def lines(self) -> list[dict[str, Any]]:
        """As `predict` writes them in JSON."""
        return [self._line(row) for row in range(len(self.reasons))]

    def _line(self, row: int) -> dict[str, Any]:
        reason, probabilities = self.reasons[row], self.probabilities[row]
        line = dict.fromkeys(
            ["prediction", "probabilities", *["top_k"] * bool(self.top_k), "familiarity", "reason"]
        )
        if reason:
            line["reason"] = reason
        else:
            line["prediction"] = as_json(self.predictions[row])
        if reason == "blank":
            return line
        line["probabilities"] = dict(zip(self.labels, probabilities.tolist(), strict=True))
        if self.top_k:
            line["top_k"] = [
                self.labels[own] for own in np.argsort(-probabilities, kind="stable")[: self.top_k]
            ]
        if self.familiarity is not None:
            line["familiarity"] = float(self.familiarity[row])
        return line


class Decider:
    """A model's rules for answering. Making one checks them.

    Args:
        target_accuracy: Answer only where the held-out texts vouch for this accuracy. It needs the snapshot.
        reject: Leave unfamiliar texts unanswered, at the price of about this share of ordinary ones.
        thresholds: For some labels, the probability from which each is predicted, and under which it is not.
        top_k: Also list so many of the likeliest labels.
    """

    def __init__(
        self,
        model: Model,
        target_accuracy: float | None = None,
        reject: float | None = None,
        thresholds: Mapping[Any, float] | None = None,
        top_k: int | None = None,
    ) -> None:
        require(top_k is None or top_k >= 1, f"top_k must be 1 or more, not {top_k}.")
        check_reject(model, reject)
        self.model, self.top_k, self._reject = model, top_k, reject
        self._thresholds = _by_position(thresholds or {}, model.labels)
        self._options: dict[str, Any] = {
            "target_accuracy": target_accuracy,
            "reject": reject,
            "thresholds": thresholds,
            "top_k": top_k,
        }
        self._least_confidence = 0.0
        if target_accuracy is not None:
            self._least_confidence = self._confidence_for(target_accuracy)

    def with_options(self, **changes: Any) -> "Decider":
        return Decider(self.model, **self._options | changes)

    def __call__(self, outputs: Outputs) -> Answers:
        model, texts = self.model, outputs.texts.texts
        probabilities, familiarity = model.probabilities(outputs), model.familiarity(outputs)
        given, reasons = self._given(probabilities), np.full(len(texts), "", dtype=object)
        if self._least_confidence:
            reasons[model.task.confidences(probabilities, given) < self._least_confidence] = "unsure"
        if not model.task.has_several:
            reasons[~given.any(axis=1)] = "unsure"
        if self._reject and familiarity is not None:
            reasons[familiarity < self._reject] = "unfamiliar"
        reasons[model.members[0].tokenizer.erases_wholly(texts)] = "blank"
        reasons[[not text for text in texts]] = "blank"
        predictions = model.task.spelled(given)
        return Answers(model.labels, probabilities, given, predictions, familiarity, reasons, self.top_k)

    def _given(self, probabilities: np.ndarray) -> np.ndarray:
        """With one label, one that reaches the user's threshold goes before those that have none."""
        task = self.model.task
        if not self._thresholds:
            return task.decide(probabilities)
        named, probabilities = list(self._thresholds), probabilities.copy()
        multiples = probabilities[:, named] / np.array(list(self._thresholds.values()))
        probabilities[:, named] = np.where(multiples >= 1, 1e9 * multiples, -1)
        return task.decide(probabilities) & (probabilities >= 0)

    def _confidence_for(self, target: float) -> float:
        check_target(target)
        task, held_out = self.model.task, self.model.held_out()
        if held_out.is_rough:
            log.warning("The model has seen its validation texts, so the target accuracy is only rough.")
        given = self._given(held_out.probabilities)
        confidences = task.confidences(held_out.probabilities, given)
        return threshold_for(target, confidences, (given == held_out.truth).all(axis=1), held_out.weights)


def check_reject(model: Model, share: float | None) -> None:
    require(
        share is None or 0 <= share < 1,
        f"reject is a share: give 0 or more and under 1, such as 0.05; not {share}.",
    )
    require(
        not share or model.record.familiarity,
        "This run has no summary of its texts' vectors, which `reject` needs to tell unfamiliar texts. "
        "Train it again with `train`.",
    )


def _by_position(thresholds: Mapping[Any, float], labels: list[str]) -> dict[int, float]:
    require(isinstance(thresholds, Mapping), f"thresholds must be a mapping, such as {{{labels[0]}: 0.3}}.")
    for label, value in thresholds.items():
        require(
            str(label) in labels,
            f"thresholds names {quoted(str(label))}, which is not a label.{did_you_mean(str(label), labels)} "
            f"The labels are {listed(labels)}.",
        )
        is_share = isinstance(value, int | float) and 0 < value <= 1
        require(is_share, f"A threshold is above 0 and at most 1, but {quoted(str(label))} has {value!r}.")
    return {labels.index(str(label)): float(value) for label, value in thresholds.items()}
