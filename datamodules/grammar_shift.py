"""The second paper's grammar as a task."""

from typing import Any

from ctl_lightning.core.examples import Example
from ctl_lightning.shifts.grammar import grammar_splits
from ctl_lightning.training.simulator import Simulator


class GrammarShift(Simulator):
    """Synthetic sentences in which the dish (pizza or sushi) is tied to the sentiment.

    Args:
        beta_pos: The share of positive sentences whose copula is not negated.
        beta_neg: The same for negative sentences.
    """

    def __init__(self, beta_pos: float = 0.8, beta_neg: float = 0.8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beta_pos, self.beta_neg = beta_pos, beta_neg

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        return grammar_splits(self.design, seed, self.beta_pos, self.beta_neg)
