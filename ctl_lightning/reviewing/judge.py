"""Each row's doubt, by Auto: out of fold, with the shortcuts taken out, and with what the labels mean."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from lightning.pytorch.utilities.seed import isolate_rng

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.methods.auto import Auto
from ctl_lightning.model.model import Model
from ctl_lightning.reviewing.copies import conflicting_copies
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.runs.load import model_of
from ctl_lightning.training.datamodule import InMemory

# People's mistakes are systematic, so a probe learns them. The labels' meanings do not, so they count for more here.
_MEANING = 2.0
# A conflict, or an outlier, ranks no lower than a row whose label is just in doubt.
_IN_DOUBT, _OUTLIER = 0.5, 0.003
# Of several labels each may be wrong, so it takes more to say that one is.
_SURE = 0.7
_CHUNK = 4096


class Verdict(NamedTuple):
    """One row of `review.csv`. `score` runs from 0 to 1, and `reason` is empty for a row that looks right."""

    row: int
    example: Example
    suggested: str
    score: float
    reason: str


def verdicts(examples: Sequence[Example], rows: Sequence[int], seed: int, **arguments: Any) -> list[Verdict]:
    """Worst first. `rows` are the examples' numbers, and `arguments` are Auto's."""
    method = Auto(tune=False, **arguments)
    with isolate_rng():
        selected = fit_in_memory(method, InMemory(list(examples), 0.0), seed, {"devices": 1, "max_epochs": 1})
    model = model_of(selected.checkpoint)
    probabilities, familiarity = _judged(examples, method, model)
    task, truth = model.task, model.task.indicators(model.task.targets(examples)).numpy()
    if task.has_several:
        # A label that was given is in doubt only if the text makes it less likely than it is anywhere.
        shares = truth.mean(axis=0)
        doubts = np.where(truth, shares / (shares + probabilities), probabilities)
        scores, suggested = np.abs(truth - probabilities).max(axis=1), task.spelled(truth ^ (doubts > _SURE))
    else:
        scores, suggested = 1 - probabilities[truth], [task.labels[own] for own in probabilities.argmax(1)]
    copies, found = conflicting_copies(examples), []
    for place, (example, score) in enumerate(zip(examples, scores.tolist(), strict=True)):
        reasons = ["likely wrong label"] * (suggested[place] != example.label)
        if place in copies:
            reasons.append(f"near copy of row {rows[copies[place]]}, which has another label")
        reasons += ["outlier"] * bool(familiarity[place] < _OUTLIER)
        score = max(score, _IN_DOUBT * bool(reasons))
        found.append(Verdict(rows[place], example, suggested[place], score, "; ".join(reasons)))
    return sorted(found, key=lambda verdict: (-verdict.score, verdict.row))


def confusions(found: Sequence[Verdict], sizes: Mapping[str, int]) -> list[tuple[str, str, int]]:
    """The pairs of labels between which the judge would move a twentieth of their rows or more."""
    moves = Counter(
        tuple(sorted((own.example.label, own.suggested)))
        for own in found
        if own.suggested != own.example.label
    )
    return [
        (one, other, count)
        for (one, other), count in moves.most_common()
        if count >= max(3, 0.05 * (sizes.get(one, 0) + sizes.get(other, 0)))
    ]


def _judged(examples: Sequence[Example], method: Auto, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and familiarities. Of a large file, the probe saw only a sample, so it can read the rest itself."""
    seen, familiar = method.out_of_fold, model.record.familiarity
    # Without the calibration's shifts, a rare class's rows are doubted no more than a common one's.
    logits = model.task.scale * (seen.logits + (_MEANING - 1) * seen.meant)
    if model.task.has_several:
        logits = model.task.calibrated(seen.logits)
    parts = [
        (
            model.task.link(logits).exp().numpy(),
            familiar(seen.vectors).numpy() if familiar else np.ones(len(logits)),
        )
    ]
    places = {example[:3]: place for place, example in enumerate(seen.examples)}
    rest = [example for example in examples if example[:3] not in places]
    for start in range(0, len(rest), _CHUNK):
        outputs = model.read(texts_of(rest[start : start + _CHUNK]))
        own = model.familiarity(outputs)
        parts.append((model.probabilities(outputs), np.ones(len(outputs.texts)) if own is None else own))
    places |= {example[:3]: place for place, example in enumerate(rest, len(seen.examples))}
    order = [places[example[:3]] for example in examples]
    probabilities, familiarity = (np.concatenate(own)[order] for own in zip(*parts, strict=True))
    return probabilities, familiarity
