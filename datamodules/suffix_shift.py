"""The paper's semi-synthetic task (section 6.1)."""

from collections.abc import Sequence
from typing import Any

from ctl_lightning.core.examples import Example
from ctl_lightning.shifts.corpus import read_corpus
from ctl_lightning.shifts.suffix import SUFFIXES, TRIGGERS, suffix_splits
from ctl_lightning.training.simulator import Simulator


class SuffixShift(Simulator):
    """Reviews with a suffix, tied to the label, glued to their stop words.

    Args:
        source: A labelled file, or a Hub id.
        triggers: The words that get a suffix.
        suffixes: One for each label, in the labels' sorted order.
        min_triggers: A text is drawn only if its first 30 words hold this many triggers.
        level: How many times each suffixed word is written.
        max_words: Texts are cut to this many words before the cue is planted.
    """

    path_arguments = ("source",)

    def __init__(
        self,
        source: str = "fancyzhx/amazon_polarity",
        triggers: Sequence[str] = list(TRIGGERS),
        suffixes: Sequence[str] = list(SUFFIXES),
        min_triggers: int = 2,
        level: int = 1,
        max_words: int | None = 40,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.source, self.triggers, self.suffixes = source, triggers, suffixes
        self.min_triggers, self.level, self.max_words = min_triggers, level, max_words

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        corpus = read_corpus(self.source)
        return suffix_splits(
            corpus,
            self.design,
            seed,
            self.triggers,
            self.suffixes,
            self.min_triggers,
            self.level,
            self.max_words,
        )
