"""The paper's real-world task (section 6.2)."""

from collections.abc import Sequence
from typing import Any

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.shifts.corpus import read_corpus
from ctl_lightning.shifts.source import MARKERS, SITES, source_splits
from ctl_lightning.training.simulator import Simulator


class SourceShift(Simulator):
    """Reviews whose label is tied to their site: Yelp mostly negative, Amazon mostly positive.

    Args:
        amazon: A labelled file, or a Hub id.
        yelp: A labelled file, or a Hub id.
        markers: Yelp's marker and Amazon's, written three times after each "the"; `null` for none.
        max_words: Texts are cut to this many words before the markers go in.
    """

    path_arguments = ("amazon", "yelp")

    def __init__(
        self,
        amazon: str = "fancyzhx/amazon_polarity",
        yelp: str = "fancyzhx/yelp_polarity",
        markers: Sequence[str] | None = list(MARKERS),
        max_words: int | None = 40,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(
            markers is None or len(set(markers)) == len(markers) == len(SITES),
            f"markers must be two different strings, Yelp's and then Amazon's, or null; not {markers}.",
        )
        self.sources = {"amazon": amazon, "yelp": yelp}
        self.markers = None if markers is None else dict(zip(SITES, markers, strict=True))
        self.max_words = max_words

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        corpora = {site: read_corpus(source) for site, source in self.sources.items()}
        return source_splits(corpora, self.design, seed, self.markers, self.max_words)
