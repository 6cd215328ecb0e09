"""Making the copies, and keeping those that have changed sides."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.counterfactuals import negation
from ctl_lightning.shortcuts.counterfactuals.opposites import Opposites
from ctl_lightning.shortcuts.invariances.swaps import cased_like, with_article
from ctl_lightning.shortcuts.invariances.word_set import any_of
from ctl_lightning.shortcuts.patterns import fold, tokenize

# Negations count as one label's words if they go with it by this z.
_NEGATION_Z = 3.0
# The share of the other label's copies that deny a word where they can, and do not swap it.
_DENIED = 0.3
# A copy must take a linear model this share of the way from its original to the border. Otherwise the rest
# of the text still says the old label.
_LEAST_MOVE = 0.5


class Copy(NamedTuple):
    """`row` is that of the original."""

    row: int
    example: Example


def flipped_copies(examples: Sequence[Example], pairs: Sequence[Opposites], is_checked: bool) -> list[Copy]:
    copies: list[Copy] = []
    for labels in sorted({tuple(sorted((pair.label, pair.other))) for pair in pairs}):
        rows = {label: [row for row, e in enumerate(examples) if e.label == label] for label in labels}
        negated = _label_of_negations(examples, rows)
        own = [
            copy
            for label, other in (labels, labels[::-1])
            for copy in _flipped(examples, rows[label], _swaps(pairs, label, other), other, negated)
        ]
        originals = [examples[row] for label in labels for row in rows[label]]
        copies += _moved(own, examples, originals) if own and is_checked else own
    return copies


def _swaps(pairs: Sequence[Opposites], label: str, other: str) -> dict[str, str]:
    """A word that is in several pairs takes its first."""
    both_ways = (own for p in reversed(pairs) for own in (p, Opposites(p.opposite, p.word, p.other, p.label)))
    return {fold(own.word): own.opposite for own in both_ways if (own.label, own.other) == (label, other)}


def _label_of_negations(examples: Sequence[Example], rows: dict[str, list[int]]) -> str | None:
    sizes = np.array([len(own) for own in rows.values()])
    held = np.array([sum(negation.has_negation(examples[row].text) for row in own) for own in rows.values()])
    prior = sizes / sizes.sum()
    z = (held - prior * held.sum()) / np.sqrt(max(held.sum() * prior.prod(), 1e-9))
    return list(rows)[z.argmax()] if z.max() >= _NEGATION_Z else None


def _flipped(
    examples: Sequence[Example], rows: list[int], swaps: dict[str, str], other: str, negated: str | None
) -> Iterator[Copy]:
    pattern = regex.compile(rf"(?i){any_of(swaps)}(?!['\u2019]t\b)")
    for row in rows:
        example = examples[row]
        text, words = example.text, list(pattern.finditer(example.text))
        may_deny = negated == other and words and not negation.has_negation(text)
        start = words[0].start() if may_deny and random.Random(text).random() < _DENIED else 0
        denial = negation.negated_at_end(text[:start])
        for word in reversed(words[bool(denial) :]):
            new = swaps.get(" ".join(fold(word[0]).split()), word[0])
            text = (
                with_article(text[: word.start()], word[0], new)
                + cased_like(word[0], new)
                + text[word.end() :]
            )
        if denial:
            text = denial + text[start:]
        elif negated == example.label:
            text = negation.without_negation(text)
        if text != example.text and text.strip():
            yield Copy(row, example._replace(text=text, label=other))


def _moved(copies: list[Copy], examples: Sequence[Example], originals: list[Example]) -> list[Copy]:
    words = TfidfVectorizer(analyzer=tokenize, binary=True)
    model = LogisticRegression(C=3, class_weight="balanced", max_iter=300)
    model.fit(words.fit_transform([e.text for e in originals]), [e.label for e in originals])
    towards = np.array([1 if copy.example.label == model.classes_[1] else -1 for copy in copies])
    before, after = (
        towards * model.decision_function(words.transform(texts))
        for texts in ([examples[copy.row].text for copy in copies], [copy.example.text for copy in copies])
    )
    is_moved = after - before > _LEAST_MOVE * (-before).clip(min=0)
    return [copy for copy, kept in zip(copies, is_moved, strict=True) if kept]
