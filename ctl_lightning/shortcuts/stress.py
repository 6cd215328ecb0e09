"""Stress tests: edit real texts, and count the predictions that change."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import betaincinv

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts import edits
from ctl_lightning.shortcuts.finding import Finding, Side
from ctl_lightning.shortcuts.invariances.swaps import swapped
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.patterns import erase, phrase_name, spans, split_affix

# From examples, whose labels it must not read, to predicted labels.
Predictor = Callable[[Sequence[Example]], Sequence[str]]

SHOWN_FLIPS = 3


@dataclass(frozen=True)
class Flip:
    before: str
    after: str
    was: str
    now: str


@dataclass(frozen=True)
class Trial:
    """One kind of edit, made to `texts` texts, which changed `changed` predictions: a `share`."""

    share: float
    texts: int
    changed: int
    flips: list[Flip]

    @property
    def high(self) -> float:
        """The share is no higher, with 95% confidence (Clopper and Pearson)."""
        if self.changed == self.texts:
            return 1.0
        return float(betaincinv(self.changed + 1, self.texts - self.changed, 0.95))


@dataclass(frozen=True)
class FeatureTest:
    """The edits of one feature. `swap` puts `swapped_for`, a like feature of another label, in its place."""

    remove: Trial
    remove_control: Trial
    insert: Trial
    insert_control: Trial
    swap: Trial | None = None
    swapped_for: str | None = None

    @property
    def worst(self) -> Trial:
        return max(self.remove, self.swap or self.remove, key=lambda trial: trial.share)

    @property
    def reliance(self) -> float:
        return self.worst.share


@dataclass(frozen=True)
class InvarianceTest:
    name: str
    words: list[str]
    swap: Trial
    control: Trial


class StressTester:
    """Runs edits past a model, at most `size` texts an edit. No text is predicted twice."""

    def __init__(
        self,
        examples: Sequence[Example],
        findings: Sequence[Finding],
        predict: Predictor,
        size: int,
        seed: int,
        templates: Sequence[str] = (),
    ) -> None:
        self._findings, self._templates = findings, templates
        self._shortcuts = [f.line for f in findings if f.verdict == "shortcut" and f.is_erasable]
        self._informative = {word for finding in findings for word in finding.feature.split()}
        self._examples, self._predict, self._size, self._seed = examples, predict, size, seed
        self._predictions: dict[tuple[str, str | None], str] = {}
        # One order for every feature, so that they share texts, and so predictions.
        self._order = np.random.default_rng(seed).permutation(len(examples))

    def feature(self, finding: Finding) -> FeatureTest:
        name, side, rng = finding.line, finding.side, random.Random(f"{self._seed} {finding.feature}")
        holders = [
            self._examples[row] for row in self._order[np.isin(self._order, finding.rows)][: self._size]
        ]
        others = (self._examples[row] for row in self._order)
        lacking = (e for e in others if not finding.goes_with(e.label) and not spans(_text(e, side), name))
        takers = list(islice(lacking, self._size))
        donors = {_text(taker, side): _text(rng.choice(holders), side) for taker in takers}
        ordinary = edits.ordinary_words([_text(e, side) for e in holders + takers], self._informative, rng)
        width = len(edits.spelling(_text(holders[0], side), name).split())

        def trial(examples: list[Example], edit: Callable[[str], str]) -> Trial:
            return self._compare(examples, [_with(e, side, edit(_text(e, side))) for e in examples])

        def control(text: str) -> str:
            return edits.insert(
                text, name, donors[text], rng, " ".join(rng.choices(ordinary or ["x"], k=width))
            )

        test = FeatureTest(
            remove=trial(holders, lambda text: edits.remove(text, name)),
            remove_control=trial(holders, lambda text: edits.remove_others(text, name, rng, self._shortcuts)),
            insert=trial(takers, lambda text: edits.insert(text, name, donors[text], rng)),
            insert_control=trial(takers, control),
        )
        if finding.kind == "template":
            sample = self._sample()
            return replace(
                test,
                swap=self._compare(sample, self._variants(sample)["moved"]),
                swapped_for="another label's",
            )
        rival = _rival(finding, self._findings)
        if rival is None:
            return test
        other = edits.spelling(_text(self._examples[rival.rows[0]], side), rival.line).lower()
        swap = trial(holders, lambda text: edits.swap(text, name, other))
        return replace(test, swap=swap, swapped_for=rival.feature)

    def scores_with_templates(self) -> dict[str, float]:
        """The model's accuracy on the texts as they are, without their templates, and with those moved."""
        sample, scores = self._sample(), {}
        for name, examples in self._variants(sample).items():
            self._compare(sample, examples)
            scores[name] = float(np.mean([self._predictions.get(_key(e)) == e.label for e in examples]))
        return scores

    def invariance(self, parts: Sequence[WordSet]) -> InvarianceTest:
        """Swap members for others of their part. The control removes as many other words."""
        words = [word for part in parts for word in part.members]
        rng = random.Random(f"{self._seed} {words}")
        distinct = {_key(example): example for example in (self._examples[row] for row in self._order)}
        held = (e for e in distinct.values() if any(part.members_in(e) for part in parts))
        holders, controls = list(islice(held, self._size)), []
        for example in holders:
            name = phrase_name(rng.choice(sorted(m for part in parts for m in part.members_in(example))))
            text, pair = (
                t and edits.remove_others(t, name, rng, self._shortcuts) for t in (example.text, example.pair)
            )
            controls.append(example._replace(text=text or "", pair=pair))
        swap = self._compare(holders, [swapped(example, parts, rng) for example in holders])
        return InvarianceTest(parts[0].name, words, swap, self._compare(holders, controls))

    def _sample(self) -> list[Example]:
        return [self._examples[row] for row in self._order[: self._size]]

    def _variants(self, examples: list[Example]) -> dict[str, list[Example]]:
        texts, labels = [e.text for e in examples], [e.label for e in examples]
        variants = {
            "as_is": texts,
            "without": erase(texts, self._templates),
            "moved": edits.with_templates_moved(texts, labels, self._templates),
        }
        return {
            name: [e._replace(text=text) for e, text in zip(examples, own, strict=True)]
            for name, own in variants.items()
        }

    def _compare(self, examples: list[Example], edited: list[Example]) -> Trial:
        # An edit that leaves nothing to read tests nothing.
        pairs = [(old, new) for old, new in zip(examples, edited, strict=True) if new.text.strip()]
        unseen = {_key(e): e for pair in pairs for e in pair if _key(e) not in self._predictions}
        if unseen:
            self._predictions.update(zip(unseen, self._predict(list(unseen.values())), strict=True))
        flips = [
            Flip(_shown(old), _shown(new), was, now)
            for old, new in pairs
            if (was := self._predictions[_key(old)]) != (now := self._predictions[_key(new)])
        ]
        flips.sort(key=lambda flip: len(flip.before))
        return Trial(len(flips) / max(len(pairs), 1), len(pairs), len(flips), flips[:SHOWN_FLIPS])


def _rival(finding: Finding, findings: Sequence[Finding]) -> Finding | None:
    """The strongest feature of another label that has the same verdict and can stand in the same place."""

    def shape(other: Finding) -> tuple[object, ...]:
        affix = split_affix(other.feature)
        return other.is_erasable, other.verdict, other.side, affix and bool(affix[0])

    return next((f for f in findings if f.label != finding.label and shape(f) == shape(finding)), None)


def _text(example: Example, side: Side) -> str:
    return example.text if side == "text" else example.pair or ""


def _with(example: Example, side: Side, text: str) -> Example:
    return example._replace(text=text) if side == "text" else example._replace(pair=text)


def _shown(example: Example) -> str:
    return f"{example.text} \u2016 {example.pair}" if example.pair else example.text


def _key(example: Example) -> tuple[str, str | None]:
    return example.text, example.pair
