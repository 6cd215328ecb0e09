"""The kind of task: one label for each text, or several. It owns the loss, the link and the scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, LabelSet, names_of
from ctl_lightning.training import losses
from ctl_lightning.training.batch import Split
from ctl_lightning.training.convex import differentiable, minimised

# Calibration's prior: the standard deviation of the scale's logarithm, and of a label's shift.
_SCALE_SPREAD, _SHIFT_SPREAD = 0.7, 2.0


@dataclass
class Task(ABC):
    """Calibration turns a method's logits into `scale * logits + shifts`.

    Attributes:
        labels: The names, in the order of the logits.
        shifts: One for each label, or none. Those of a softmax change its answers, so only `adapt` sets them.
        thresholds: With several labels, the probability from which each is predicted.
    """

    #: As transformers names it.
    problem_type: ClassVar[str]
    has_several: ClassVar[bool]

    labels: list[str]
    scale: float = 1.0
    shifts: list[float] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)

    @abstractmethod
    def targets(self, examples: Sequence[Example]) -> Tensor:
        """The examples' labels, as `Batch.label` holds them."""

    @abstractmethod
    def indicators(self, targets: Tensor) -> Tensor:
        """Examples by labels, true where the example has the label."""

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor, class_weights: Tensor | None = None) -> Tensor:
        """The mean over the examples."""

    @abstractmethod
    def link(self, logits: Tensor) -> Tensor:
        """Log-probabilities."""

    @abstractmethod
    def surprises(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        """The unweighted loss of each answer, in the shape of `targets`."""

    @abstractmethod
    def evidence(self, logits: Tensor) -> Tensor:
        """The logits less whatever the link ignores."""

    @abstractmethod
    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Texts by labels, true where the label is predicted."""

    @abstractmethod
    def answers(self, probabilities: np.ndarray) -> list[str]:
        """Each text's prediction, as an example's label would spell it."""

    @abstractmethod
    def score(self, log_probabilities: Tensor, split: Split, rows: Tensor) -> dict[str, Any]:
        """One entry of `splits` in results.json, from the predictions for those rows."""

    def calibrated(self, logits: Tensor) -> Tensor:
        return self.scale * logits + (logits.new_tensor(self.shifts) if self.shifts else 0.0)

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return self.link(self.calibrated(logits))

    def confidences(self, probabilities: np.ndarray) -> np.ndarray:
        """For each text, the chance that its whole answer is right."""
        given = self.decide(probabilities)
        return np.where(given, probabilities, 1 - probabilities * self.has_several).prod(axis=1)

    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        """For each text, how far a calibrated logit must move to change its answer."""
        if self.has_several:
            return np.abs(logit(probabilities) - logit(self.thresholds)).min(axis=1)
        second, first = np.sort(probabilities, axis=1)[:, -2:].T
        return logit(first / (first + second))

    def probabilities(self, logits: Tensor) -> Tensor:
        return self.calibrated(logits).sigmoid() if self.has_several else self.calibrated(logits).softmax(1)

    def calibrate(
        self, logits: Tensor, targets: Tensor, weights: Tensor | None = None, usual_scale: float = 1.0
    ) -> None:
        """Fit to held-out answers. With few of them the scale stays near the usual one."""
        with differentiable():
            logits, targets = logits.double().clone(), targets.clone()
            counts = 1.0 if weights is None else weights.double().clone()

            def loss(log_scale: Tensor, shifts: Tensor) -> Tensor:
                answers = self.link(usual_scale * log_scale.exp() * logits + shifts * self.has_several)
                prior = (log_scale / _SCALE_SPREAD) ** 2 + (shifts / _SHIFT_SPREAD).square().sum()
                return ((counts * self.surprises(answers, targets)).sum() + prior / 2) / len(logits)

            log_scale, shifts = minimised(loss, logits.new_zeros(()), logits.new_zeros(len(self.labels)))
        self.scale, self.shifts = usual_scale * float(log_scale.exp()), shifts.tolist() * self.has_several

    def choose_thresholds(self, log_probabilities: Tensor, targets: Tensor) -> None:  # noqa: B027
        """From held-out answers, where the task has thresholds."""

    def state(self) -> dict[str, Any]:
        return {"problem_type": self.problem_type, **asdict(self)}


class OneLabel(Task):
    problem_type, has_several = "single_label_classification", False

    def targets(self, examples: Sequence[Example]) -> Tensor:
        positions = {name: position for position, name in enumerate(self.labels)}
        names = [names_of(example.label) for example in examples]
        require(
            all(len(own) == 1 for own in names),
            "This model gives each text one label, and some of these texts have several or none. "
            "Score it on texts with one each, or train on these.",
        )
        return torch.tensor([positions[own[0]] for own in names], dtype=torch.long)

    def indicators(self, targets: Tensor) -> Tensor:
        return targets[:, None] == torch.arange(len(self.labels), device=targets.device)

    def loss(self, logits: Tensor, targets: Tensor, class_weights: Tensor | None = None) -> Tensor:
        return losses.cross_entropy(logits, targets, class_weights)

    def link(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(1)

    def surprises(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        return -log_probabilities.gather(1, targets[:, None])[:, 0]

    def evidence(self, logits: Tensor) -> Tensor:
        return logits - logits.mean(-1, keepdim=True)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(1)[:, None] == np.arange(len(self.labels))

    def answers(self, probabilities: np.ndarray) -> list[str]:
        return [self.labels[best] for best in np.argmax(probabilities, 1)]

    def score(self, log_probabilities: Tensor, split: Split, rows: Tensor) -> dict[str, Any]:
        from ctl_lightning.training import metrics  # slow to import, and predicting needs none of it

        targets, groups = split.labels[rows], split.groups[rows]
        return metrics.score(log_probabilities, targets, groups, self.labels, split.group_names)


class SeveralLabels(Task):
    problem_type, has_several = "multi_label_classification", True

    def __init__(self, labels: list[str], **calibration: Any) -> None:
        super().__init__(labels, **calibration)
        self.thresholds = self.thresholds or [0.5] * len(labels)

    def targets(self, examples: Sequence[Example]) -> Tensor:
        positions = {name: position for position, name in enumerate(self.labels)}
        targets = np.zeros((len(examples), len(positions)), np.float32)
        for row, example in enumerate(examples):
            targets[row, [positions[name] for name in names_of(example.label)]] = 1
        return torch.from_numpy(targets)

    def indicators(self, targets: Tensor) -> Tensor:
        return targets > 0

    def loss(self, logits: Tensor, targets: Tensor, class_weights: Tensor | None = None) -> Tensor:
        each = functional.binary_cross_entropy_with_logits(
            logits.float(), targets, pos_weight=class_weights, reduction="none"
        )
        return each.sum(1).mean()

    def link(self, logits: Tensor) -> Tensor:
        return functional.logsigmoid(logits)

    def surprises(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        from ctl_lightning.training import metrics

        return metrics.binary_surprises(log_probabilities, targets)

    def evidence(self, logits: Tensor) -> Tensor:
        return logits

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities >= np.array(self.thresholds)

    def answers(self, probabilities: np.ndarray) -> list[str]:
        return [LabelSet(self.labels[i] for i in np.flatnonzero(own)) for own in self.decide(probabilities)]

    def score(self, log_probabilities: Tensor, split: Split, rows: Tensor) -> dict[str, Any]:
        from ctl_lightning.training import metrics

        thresholds = dict(zip(self.labels, self.thresholds, strict=True))
        return metrics.score_several(
            log_probabilities, split.labels[rows], split.groups[rows], thresholds, split.group_names
        )

    def choose_thresholds(self, log_probabilities: Tensor, targets: Tensor) -> None:
        """Each label's best F1. The truth is blended with the probabilities, which steadies a rare label's."""
        ordered, order = log_probabilities.double().exp().sort(dim=0, descending=True, stable=True)
        hits = ((targets.gather(0, order) + ordered) / 2).cumsum(0)
        best = (hits / (torch.arange(1, len(hits) + 1)[:, None] + hits[-1])).argmax(0)
        between = (ordered + functional.pad(ordered[1:], (0, 0, 0, 1))) / 2
        chosen = between.gather(0, best[None])[0]
        # On the word of one text, the best F1 would be to predict its label everywhere.
        self.thresholds = torch.where(targets.sum(0) > 1, chosen, 0.5).tolist()


def restored_task(state: dict[str, Any]) -> Task:
    kind: Any = SeveralLabels if state.get("problem_type") == SeveralLabels.problem_type else OneLabel
    task: Task = kind(**{name: value for name, value in state.items() if name != "problem_type"})
    return task
