"""The kind of task: one label for each text, or several. It owns the loss, the link and the decision."""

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


@dataclass(frozen=True)
class Task(ABC):
    """Calibration turns a method's logits into `scale * logits + shifts`.

    Attributes:
        labels: The names, in the order of the logits.
        shifts: One for each label, or none.
        thresholds: With several labels, the probability from which each is predicted. With one, the answer is the
            label whose probability is the highest multiple of its threshold; without any, the likeliest.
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
        """Log-probabilities, from calibrated logits. No other code makes a model's probabilities."""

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
    def spelled(self, given: np.ndarray) -> list[str]:
        """What `decide` gave, as examples' labels."""

    def answers(self, probabilities: np.ndarray) -> list[str]:
        return self.spelled(self.decide(probabilities))

    def calibrated(self, logits: Tensor) -> Tensor:
        return self.scale * logits + logits.new_tensor(self.shifts or [0.0])

    def log_probabilities(self, logits: Tensor) -> Tensor:
        return self.link(self.calibrated(logits))

    def confidences(self, probabilities: np.ndarray, given: np.ndarray) -> np.ndarray:
        """For each text, the chance that its whole answer is right."""
        return np.where(given, probabilities, 1 - probabilities * self.has_several).prod(axis=1)

    def disagreement(self, by_member: np.ndarray) -> float:
        """The share of texts for which the members' logits, `[texts, members, labels]`, give different answers."""
        answers = by_member > 0 if self.has_several else by_member.argmax(2)[..., None]
        return float((answers != answers[:, :1]).any(axis=(1, 2)).mean())

    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        """For each text, how far a calibrated logit must move to change its answer."""
        if self.has_several:
            return np.abs(logit(probabilities) - logit(self.thresholds or 0.5)).min(axis=1)
        second, first = np.sort(probabilities / np.array(self.thresholds or 1.0), axis=1)[:, -2:].T
        return logit(first / (first + second))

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
        """The divisor is the number of examples, not their weight, so devices' parts add up."""
        return functional.cross_entropy(logits.float(), targets, class_weights, reduction="none").mean()

    def link(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(1)

    def surprises(self, log_probabilities: Tensor, targets: Tensor) -> Tensor:
        return -log_probabilities.gather(1, targets[:, None])[:, 0]

    def evidence(self, logits: Tensor) -> Tensor:
        return logits - logits.mean(-1, keepdim=True)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        best = (probabilities / np.array(self.thresholds or 1.0)).argmax(1)
        return best[:, None] == np.arange(len(self.labels))

    def spelled(self, given: np.ndarray) -> list[str]:
        return [self.labels[best] for best in given.argmax(1)]


class SeveralLabels(Task):
    problem_type, has_several = "multi_label_classification", True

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
        of_absence = (-log_probabilities.expm1()).clamp(min=1e-30).log()
        return -torch.where(targets > 0, log_probabilities, of_absence)

    def evidence(self, logits: Tensor) -> Tensor:
        return logits

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities >= np.array(self.thresholds or 0.5)

    def spelled(self, given: np.ndarray) -> list[str]:
        return [LabelSet(self.labels[i] for i in np.flatnonzero(own)) for own in given]


def restored_task(state: dict[str, Any]) -> Task:
    settings = dict(state)
    kind = {own.problem_type: own for own in (OneLabel, SeveralLabels)}[settings.pop("problem_type")]
    return kind(**settings)
