"""Whether a new run may replace an old one: overall, by class, by group, and on edited texts."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.examples import Example, label_counts, names_of
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.model import Model
from ctl_lightning.shortcuts import edits, patterns, slots
from ctl_lightning.shortcuts.invariances.swaps import swapped
from ctl_lightning.shortcuts.invariances.word_set import WordSet

_RISK, _DRAWS = 0.025, 4000
_LEAST_EDITED, _MOST_EDITED, _SHOWN, _CLIPPED = 20, 500, 10, 80


class Part(NamedTuple):
    """The change in accuracy on some of the texts, with its paired interval."""

    name: str
    texts: int
    difference: float
    low: float
    high: float


class Gate:
    """Compares two models on examples that neither has seen. `answers` are theirs, the old one's first."""

    def __init__(
        self, models: Sequence[Model], examples: Sequence[Example], answers: Sequence[Sequence[str]]
    ) -> None:
        self._examples, self._new_answers = examples, answers[1]
        self._gains = _gains(examples, answers)
        slices = {
            f"class {name}": [name in names_of(e.label) for e in examples]
            for name in sorted(label_counts(examples))
        }
        slices |= {
            f"group {name}": [e.group == name for e in examples]
            for name in sorted({e.group for e in examples if e.group})
        }
        gains = {name: self._gains[np.array(rows)] for name, rows in slices.items()}
        for name, edited in _edited(models, examples):
            texts = texts_of(edited)
            gains[name] = _gains(
                edited, [own.task.answers(own.probabilities(own.read(texts))) for own in models]
            )
        self.overall = _part("all texts", self._gains, _RISK)
        # Among many parts, one would look worse by chance.
        self.parts = [_part(name, own, _RISK / len(gains)) for name, own in gains.items()]

    def failures(self, wanted: str, margin: float, f1_low: float) -> list[str]:
        """`wanted` is `no_worse` or `better`. `f1_low` is the low end of the change in macro-F1."""
        floor, overall = -margin if wanted == "no_worse" else 0.0, self.overall
        found = [
            f"The new run is worse on {own.name}, by {-100 * own.difference:.1f} points."
            for own in (overall, *self.parts)
            if own.high < 0 and own.difference < -margin
        ]
        low = min(overall.low, f1_low)
        if not found and low <= floor:
            found.append(
                f"On {overall.texts:,} texts the change may be as low as {100 * low:+.1f} points, and it must "
                f"be shown to be over {100 * floor:+z.1f}. More test texts may show it."
            )
        return list(map(printable, found))

    def __str__(self) -> str:
        rows = [
            (
                own.name,
                own.texts,
                f"{100 * own.difference:+z.1f}",
                f"[{100 * own.low:+z.1f}, {100 * own.high:+z.1f}]",
            )
            for own in (self.overall, *sorted(self.parts, key=lambda own: own.high)[: 2 * _SHOWN])
        ]
        parts, lost = (
            [format_table(("accuracy on", "n", "difference", "interval"), rows)],
            np.flatnonzero(self._gains < 0),
        )
        if len(lost):
            wrong = [
                (
                    " ".join(self._examples[r].text.split())[:_CLIPPED],
                    self._examples[r].label,
                    self._new_answers[r],
                )
                for r in lost[:_SHOWN]
            ]
            parts.append(
                format_table((f"newly wrong ({len(lost):,} in all)", "label", "answer"), wrong, left=3)
            )
        return "\n\n".join(parts)


def _gains(examples: Sequence[Example], answers: Sequence[Sequence[str]]) -> np.ndarray:
    """1 where only the new run is right, and -1 where only the old one is."""
    old, new = (
        np.array([given == e.label for given, e in zip(own, examples, strict=True)]) for own in answers
    )
    return new.astype(int) - old


def _part(name: str, gains: np.ndarray, risk: float) -> Part:
    """Each end counts one more text against itself, so that a few texts on which the runs agree prove nothing."""
    counts, rng = np.bincount(gains + 1, minlength=3), np.random.default_rng(0)
    low, high = (
        np.quantile(rng.dirichlet(counts + extra + 1e-3, _DRAWS) @ [-1, 0, 1], level)
        for extra, level in (([1, 0, 0], risk), ([0, 0, 1], 1 - risk))
    )
    return Part(name, len(gains), float(gains.mean()), float(low), float(high))


def _edited(models: Sequence[Model], examples: Sequence[Example]) -> Iterator[tuple[str, list[Example]]]:
    """The stress tests: edits that leave the label as it is, from what either run knows."""
    plans, rng = [model.record.known_shortcuts.plan for model in models], random.Random(0)
    names = list(dict.fromkeys(name for plan in plans for name in plan.get("erased", ())))
    texts, templates = [example.text for example in examples], list(filter(slots.is_template, names))
    variants = {"texts without the shortcuts": patterns.erase(texts, names)}
    if templates:
        variants["texts with the leak moved"] = edits.with_templates_moved(
            texts, [e.label for e in examples], templates
        )
    edited = {
        name: [e._replace(text=text) for e, text in zip(examples, own, strict=True)]
        for name, own in variants.items()
    }
    for record in (record for plan in plans for record in plan.get("invariances", ())):
        own = WordSet.from_record(record)
        edited[f"texts with {own.name} swapped"] = [
            swapped(e, [own], rng) if own.members_in(e) else e for e in examples
        ]
    for name, changed in edited.items():
        kept = [new for new, old in zip(changed, examples, strict=True) if new != old and new.text][
            :_MOST_EDITED
        ]
        if len(kept) >= _LEAST_EDITED:
            yield name, kept
