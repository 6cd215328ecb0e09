"""Whether a set of words, taken as a whole, is tied to the labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ctl_lightning.core.examples import Example, label_counts, names_of
from ctl_lightning.shortcuts.features.informativeness import ALPHA
from ctl_lightning.shortcuts.invariances.word_set import WordSet

#: A member in fewer texts counts with all other rare ones.
LEAST_TEXTS = 10
# In a large file, any set is tied beyond chance. It must also explain this share of the labels' variance.
_LEAST_EXPLAINED = 0.015
_MEMBERS_SHOWN = 5
_OTHERS, _NONE = "<others>", "<none>"


@dataclass(frozen=True)
class Tie:
    """How a set goes with the label that it tells most of.

    Attributes:
        count: The distinct texts that hold a member.
        z: Gardner's z for the label, of those texts or of those of one member, whichever is larger.
        share: The label's share of those texts, and `prior` its share of all.
        explained: The share of the labels' variance that the members explain, beyond what chance would.
        members: The most telling ones, each with its number of texts and the label's share of them.
    """

    name: str
    count: int
    label: str
    z: float
    share: float
    prior: float
    explained: float
    is_tied: bool
    members: list[tuple[str, int, float]]


def tie_of(parts: Sequence[WordSet], examples: Sequence[Example]) -> Tie:
    """The parts make one set, as the pronouns and the titles of `gender` do."""
    examples = list({(e.text, e.pair, e.label): e for e in examples}.values())
    labels = sorted(label_counts(examples))
    has = np.array([[name in names_of(e.label) for name in labels] for e in examples], dtype=float)
    by_text = [[part.members_in(example) for part in parts] for example in examples]
    found = list(zip(*by_text, strict=True))
    tests = [_dependence(own, has, part.mention_counts) for part, own in zip(parts, found, strict=True)]
    explained = max((size for size, chance in tests if chance <= ALPHA / len(parts)), default=0.0)

    held = [set().union(*own) for own in by_text]
    counts = Counter(member for own in held for member in sorted(own))
    common = [member for member, count in counts.most_common(200) if count >= LEAST_TEXTS]
    holders = np.array([[bool(own) for own in held], *([member in own for own in held] for member in common)])
    texts, prior = holders.sum(axis=1).clip(min=1), has.mean(axis=0).clip(1e-6, 1 - 1e-6)
    shares = holders @ has / texts[:, None]
    z = (shares - prior) / np.sqrt(prior * (1 - prior) / texts[:, None])
    label = int(z.max(axis=0).argmax())
    telling = np.argsort(-abs(z[1:, label]), kind="stable")[:_MEMBERS_SHOWN]
    members = [(common[i], int(texts[i + 1]), float(shares[i + 1, label])) for i in telling]
    return Tie(
        parts[0].name,
        int(holders[0].sum()),
        labels[label],
        float(z[:, label].max()),
        float(shares[0, label]),
        float(prior[label]),
        explained,
        explained >= _LEAST_EXPLAINED,
        sorted(members, key=lambda member: -member[2]),
    )


def _dependence(found: Sequence[set[str]], has: np.ndarray, mention_counts: bool) -> tuple[float, float]:
    """The variance explained by each text's rarest common member, and the chance of so much in a chi-squared test."""
    counts = Counter(member for own in found for member in own)
    kinds = np.array(
        [
            min(
                ((counts[m], m) for m in own if counts[m] >= LEAST_TEXTS),
                default=(0, _OTHERS if own else _NONE),
            )[1]
            for own in found
        ]
    )
    rows = kinds != _NONE if mention_counts else np.ones(len(kinds), dtype=bool)
    names, kind, sizes = np.unique(kinds[rows], return_inverse=True, return_counts=True)
    if len(names) < 2 or not (variance := has[rows].var(axis=0)).any():
        return 0.0, 1.0
    means = np.column_stack([np.bincount(kind, own) for own in has[rows].T]) / sizes[:, None]
    between, freedom = sizes @ (means - has[rows].mean(axis=0)) ** 2, len(names) - 1
    chance = special.chdtrc(freedom, (between / variance.clip(min=1e-12)).max()) * len(variance)
    return float((between - freedom * variance).sum() / (len(has) * has.var(axis=0).sum())), float(chance)
