"""The grammar of "Uninformative Input Features and Counterfactual Invariance".

A sentence is a target, a copula and an adjectival phrase. The last two decide the label; the target only
goes with it, by `alpha`. `beta_pos` and `beta_neg` are the shares of plain, un-negated copulas per label.
"""

import random
from collections.abc import Hashable
from typing import NamedTuple, cast

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.shifts.lexicon import ADJECTIVAL_PHRASES, COPULAS, NOUN_PHRASES, TARGETS
from ctl_lightning.shifts.quotas import Design, Order, cue_orders, draw_splits, quota

LABELS = ("0", "1")
_WORDINGS = len(NOUN_PHRASES) * len(COPULAS[0]) * len(ADJECTIVAL_PHRASES[0])


class Sentence(NamedTuple):
    """One derivation. `_replace` on it is an intervention: the text and the label follow."""

    target: str
    plain_copula: bool
    positive_adjective: bool
    wording: int = 0

    @property
    def label(self) -> str:
        return LABELS[self.plain_copula == self.positive_adjective]

    @property
    def spans(self) -> tuple[str, str, str]:
        rest, frame = divmod(self.wording, len(NOUN_PHRASES))
        phrase, copula = divmod(rest, len(COPULAS[0]))
        return (
            NOUN_PHRASES[frame].format(self.target),
            COPULAS[self.plain_copula][copula],
            ADJECTIVAL_PHRASES[self.positive_adjective][phrase],
        )

    def example(self) -> Example:
        return Example(" ".join(self.spans), self.label, group=self.target, cue=self.target)


def sample(size: int, alpha: float, beta_pos: float, beta_neg: float, seed: int) -> list[Sentence]:
    """Independent draws from the grammar, with no quotas."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(size):
        positive = rng.random() < 0.5
        target = TARGETS[positive == (rng.random() < (1 + alpha) / 2)]
        plain = rng.random() < (beta_pos if positive else beta_neg)
        sentences.append(Sentence(target, plain, plain == positive, rng.randrange(_WORDINGS)))
    return sentences


def grammar_splits(design: Design, seed: int, beta_pos: float, beta_neg: float) -> dict[str, list[Example]]:
    """Every split of the task, with exact quotas of targets and of copulas. Correlation = (1 + alpha) / 2."""
    for name, beta in (("beta_pos", beta_pos), ("beta_neg", beta_neg)):
        require(0 <= beta <= 1, f"{name} is the share of un-negated copulas: give 0 to 1, not {beta}.")

    def orders(per_class: int, correlation: float) -> list[Order]:
        by_copula = []
        # Rounding the running total keeps the copula's quota exact for the label as a whole.
        placed = dict.fromkeys(LABELS, 0)
        for order in cue_orders(LABELS, TARGETS, per_class, correlation):
            positive = order.label == LABELS[1]
            beta = beta_pos if positive else beta_neg
            before = placed[order.label]
            placed[order.label] += order.size
            plain = quota(placed[order.label], beta) - quota(before, beta)
            for is_plain, size in ((True, plain), (False, order.size - plain)):
                by_copula.append(
                    order._replace(pool=Sentence(order.cue, is_plain, is_plain == positive), size=size)
                )
        return by_copula

    pools: dict[Hashable, range] = {order.pool: range(_WORDINGS) for order in orders(1, 0.5)}
    drawn = draw_splits(
        pools,
        orders,
        design,
        seed,
        describe=lambda _: "sentences of one form in the grammar",
        with_clean=False,
    )
    return {
        name: [cast(Sentence, order.pool)._replace(wording=wording).example() for wording, order in split]
        for name, split in drawn.items()
    }
