"""What an adapted model adds to its logits."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctl_lightning.estimates.cues import Cues
from ctl_lightning.estimates.words import Texts

if TYPE_CHECKING:  # predicting needs none of its solvers
    from ctl_lightning.estimates.belief import Belief

# With this many texts, half of what they suggest is applied.
_HALF_TRUST = 20
_STEPS = np.linspace(0, 1, 11)


@dataclass
class Adaptation:
    """The adapted logits are `scale * logits + shifts + (cues - centre) @ weights`. The task applies the first two.

    Attributes:
        takes_groups: Whether it was fitted on given groups, and so reads them where it can.
        importance: For each held-out text, how much commoner its label now is among texts with its cues.
        former_task: The task's fields before it was adapted.
        of_vectors: What is added for a text's vectors, `[size, labels]`, if anything was learnt from those.
        checked: If it learnt from labels, their cross-validated probabilities, their truth, and their weights.
    """

    scale: float
    shifts: np.ndarray
    centre: np.ndarray
    weights: np.ndarray
    takes_groups: bool
    importance: np.ndarray
    former_task: dict[str, Any]
    of_vectors: np.ndarray | None = None
    checked: list[np.ndarray] | None = None

    def offsets(self, cues: Cues, texts: Texts) -> np.ndarray:
        if not self.takes_groups:
            texts = replace(texts, groups=None)
        cues.check_groups(texts)
        return self.of_readings(cues.read(texts))

    def of_readings(self, readings: np.ndarray) -> np.ndarray:
        return (readings - self.centre) @ self.weights


def adaptation_to(
    belief: "Belief", takes_groups: bool, former_task: dict[str, Any], moves_shares: bool
) -> Adaptation:
    """Taking new class shares in full would gain accuracy and drop the rare classes, so macro-F1 has an equal say."""
    trust, evidence = len(belief.logits) / (len(belief.logits) + _HALF_TRUST), belief.evidence
    weights = trust * (belief.weights[1:] + evidence.weights[1:])
    shifts = trust * (belief.weights[0] + evidence.weights[0] + belief.centre @ evidence.weights[1:])
    logits, posterior = (
        evidence.scale * belief.logits + (belief.readings - belief.centre) @ weights,
        belief.posterior(),
    )
    step = max(_STEPS, key=lambda own: _worth((logits + own * shifts).argmax(1), posterior)) * moves_shares
    gains = belief.prior(belief.then) - belief.former_prior(belief.then)
    importance = np.exp(gains[np.arange(len(gains)), belief.snapshot.targets])
    shifts = step * (shifts - shifts.mean())
    return Adaptation(evidence.scale, shifts, belief.centre, weights, takes_groups, importance, former_task)


def _worth(answers: np.ndarray, posterior: np.ndarray) -> float:
    """The expected accuracy plus the expected macro-F1."""
    classes = posterior.shape[1]
    hits = np.bincount(answers, posterior[np.arange(len(answers)), answers], classes)
    sizes = np.bincount(answers, minlength=classes) + posterior.sum(axis=0)
    return float(hits.sum() / len(answers) + (2 * hits / sizes.clip(min=1e-9)).mean())
