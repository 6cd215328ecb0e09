"""All that an audit found, and the order in which a reader should meet it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ctl_lightning.auditing.word_sets import SetCheck
from ctl_lightning.core.examples import Example
from ctl_lightning.core.phrases import counted
from ctl_lightning.shortcuts.finding import Finding, quoted
from ctl_lightning.shortcuts.plan import Plan
from ctl_lightning.shortcuts.search import Survey
from ctl_lightning.shortcuts.stress import FeatureTest, InvarianceTest

NAMED = 5
# Their doubt is explained already, so a reader has nothing to decide.
_EXPLAINED = ("function word", "negation", "carried")


@dataclass(frozen=True)
class Outcome:
    """`file` is where the examples came from, and `columns` are the flags that read it the same way again."""

    findings: list[Finding]
    plan: Plan
    examples: list[Example]
    survey: Survey
    repeats: list[tuple[Example, Counter[str]]]
    backbone: str
    has_model: bool
    tests: Mapping[Finding, FeatureTest]
    sets: Sequence[SetCheck]
    scores_with_leaks: Mapping[str, float]
    file: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    @property
    def repeated_rows(self) -> int:
        return sum(labels.total() - 1 for _, labels in self.repeats)

    @property
    def conflicts(self) -> list[tuple[Example, Counter[str]]]:
        return [(example, labels) for example, labels in self.repeats if len(labels) > 1]

    @property
    def invariances(self) -> list[InvarianceTest]:
        """The swaps that were asked for."""
        return [own.test for own in self.sets if own.test and own.is_asked]

    @property
    def tied(self) -> list[SetCheck]:
        tied = (own for own in self.sets if own.is_built_in and own.tie.is_tied)
        return sorted(tied, key=lambda own: -own.tie.explained)

    @property
    def acted_on(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.action != "none"]

    @property
    def suggested(self) -> list[Finding]:
        """Those that mostly share a stronger one's texts, as the pieces of an HTML tag do, go last."""
        first: list[Finding] = []
        last: list[Finding] = []
        for finding in sorted((f for f in self.findings if f.is_suggested), key=lambda f: not f.is_erasable):
            same_label = (other for other in first if other.label == finding.label)
            is_echo = any(np.isin(finding.rows, other.rows).mean() > 0.6 for other in same_label)
            (last if is_echo else first).append(finding)
        return first + last

    @property
    def worth_a_look(self) -> list[Finding]:
        """Undecided words, which a person can judge at a glance. One that names its own label needs no look."""
        unsure = (f for f in self.findings if f.verdict == "unsure" and f.kind in ("word", "phrase"))
        return [f for f in unsure if f.rule not in _EXPLAINED and not _names_its_label(f)]

    @property
    def failed(self) -> list[InvarianceTest]:
        return sorted((test for test in self.invariances if test.swap.changed), key=lambda t: -t.swap.share)

    @property
    def leaned_on(self) -> list[Finding]:
        """The features whose removal or swap changes more predictions than the removal of other words."""
        excess = {f: test.reliance - test.remove_control.share for f, test in self.tests.items()}
        return sorted((f for f in excess if excess[f] > 0), key=lambda f: -excess[f])[:NAMED]

    def highlights(self, rows: int) -> list[Finding]:
        """What is done and suggested first, but leaving some rows for the strongest of the rest."""
        first = list(dict.fromkeys([*self.acted_on, *self.leaned_on, *self.suggested]))[: rows - NAMED]
        return list(dict.fromkeys([*first, *self.findings]))[:rows]

    def sentences(self) -> list[str]:
        ties = [own.sentence() for own in self.tied]
        return [
            *self._on_leaks(),
            *ties,
            *self._on_the_model(),
            self._on_the_plan(),
            *self._on_suggestions(),
            self._on_counts(),
        ]

    def _on_leaks(self) -> list[str]:
        sentences, scores = [leak.alarm() for leak in self.survey.leaks], self.scores_with_leaks
        if scores:
            sentences.append(
                f"Your model is right on {scores['as_is']:.0%} of the texts as they are, on {scores['without']:.0%} "
                f"without the leak, and on {scores['moved']:.0%} with it moved to another class."
            )
        return sentences

    def _on_the_model(self) -> list[str]:
        sentences = []
        if failed := self.failed:
            sentences.append(
                f"The model fails {len(failed)} of {counted(len(self.invariances), 'invariance')}: swapping among "
                f"{_named(failed[0].words)} changes {failed[0].swap.share:.0%} of its predictions."
            )
        if leaned_on := self.leaned_on:
            shares = ", ".join(f"{quoted([f.feature])} ({self.tests[f].reliance:.0%})" for f in leaned_on)
            sentences.append(
                f"By the share of predictions that an edit changes, the model leans most on {shares}."
            )
        return sentences

    def _on_the_plan(self) -> str:
        deeds = (("erase", self.plan.erased), ("adjust for", self.plan.adjusted_for))
        planned = ", and ".join(f"{verb} {_named(names)}" for verb, names in deeds if names)
        deed = planned or "change nothing here, and train as plain fine-tuning does"
        return f"{'Unasked, ' * bool(self.tied)}Deconfound will {deed}."

    def _on_suggestions(self) -> list[str]:
        lines = list(dict.fromkeys(finding.line for finding in self.suggested))
        return [f"Suggested, for you to decide: {_named(lines)}."] * bool(lines)

    def _on_counts(self) -> str:
        texts = counted(len(self.examples), "text")
        if not self.findings:
            return f"No feature of these {texts} predicts the label beyond chance."
        verdicts = [finding.verdict for finding in self.findings]
        return (
            f"{counted(len(verdicts), 'informative feature')} in {texts}: "
            f"{verdicts.count('shortcut'):,} judged shortcut, {verdicts.count('content'):,} content, "
            f"{verdicts.count('unsure'):,} unsure."
        )


def _names_its_label(finding: Finding) -> bool:
    return not set(finding.feature.split()).isdisjoint(re.split(r"[\W_]+", finding.label.lower()))


def _named(names: Sequence[str]) -> str:
    return quoted(names[:NAMED]) + f" and {len(names) - NAMED} more" * (len(names) > NAMED)
