"""The new texts that `adapt` and `monitor` judge by: all of them, or a sample of a large file."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ctl_lightning.core.console import log, progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import counted
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.estimates.filled_in import LabelReader
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model, Outputs
from ctl_lightning.tables.cells import pick
from ctl_lightning.tables.read import cell_text

#: More would narrow an estimate by under half a point.
MOST_TEXTS = 20_000
# So few labelled rows are all kept. Of more, the sample has its share.
_FEW_LABELS = 1000
_CHUNK = 2048
#: The column of `to-label.csv` that marks the rows most worth labelling.
WANTED = "wanted"


class Item(NamedTuple):
    """`labels` are positions among the model's labels and then the new ones. An unlabelled text has None."""

    number: int
    text: str
    pair: str | None = None
    group: str | None = None
    labels: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Batch:
    """`rows` counts every row with a text, and `unit` says what the items' numbers count."""

    items: list[Item]
    texts: Texts
    rows: int
    blank: int
    unit: str
    new_labels: list[str]

    @classmethod
    def sampled(
        cls, items: Iterable[Item], unit: str = "position", labels: LabelReader | None = None
    ) -> "Batch":
        rng, counts, labelled = random.Random(0), Counter[bool](), list[Item]()

        def filled() -> Iterator[Item]:
            for item in items:
                counts[is_filled := bool(item.text.strip())] += 1
                if is_filled:
                    labelled.extend([item] * (item.labels is not None and len(labelled) <= _FEW_LABELS))
                    yield item

        drawn = heapq.nsmallest(MOST_TEXTS, filled(), key=lambda _: rng.random())
        kept = sorted({*drawn, *labelled * (len(labelled) <= _FEW_LABELS)}, key=lambda item: item.number)
        require(kept, "There is no text to judge by: every one is blank. Check the text column.")
        if len(kept) < counts[True]:
            log.info(f"Reading a random {len(kept):,} of the {counted(counts[True], 'text')}.")
        pairs = None if kept[0].pair is None else [item.pair or "" for item in kept]
        texts = Texts([item.text for item in kept], pairs, [item.group for item in kept])
        return cls(kept, texts, counts[True], counts[False], unit, labels.new if labels else [])

    @property
    def is_labelled(self) -> np.ndarray:
        return np.array([item.labels is not None for item in self.items])

    def truth(self, known: int) -> np.ndarray:
        """Texts by the `known` labels and then the new ones, true where the text was given the label."""
        truth = np.zeros((len(self.items), known + len(self.new_labels)), dtype=bool)
        for row, item in enumerate(self.items):
            truth[row, list(item.labels or ())] = True
        return truth

    def read_by(self, engine: Engine) -> Outputs:
        starts = progress(range(0, len(self.texts), _CHUNK), desc="Predicting", unit=" chunks")
        parts = [
            engine.read(self.texts.at(range(len(self.texts))[start : start + _CHUNK])) for start in starts
        ]
        by_member, vectors = (
            np.concatenate([getattr(own, name) for own in parts]) for name in ("by_member", "vectors")
        )
        return Outputs(
            self.texts, by_member, vectors, sum((own.unread for own in parts[1:]), parts[0].unread)
        )


def read_batch(given: Input, model: Model, takes_groups: bool, reads_labels: bool = True) -> Batch:
    trained_on = model.record.columns
    given.choose(trained_on, model.record.uses_pairs, takes_groups)
    rows, column = (
        given.rows,
        given.label_column(trained_on.get("label"), model.labels) if reads_labels else None,
    )
    cure = "Correct or empty the cell; or if it is a new class, name it more distinctly."
    labels = LabelReader(model.labels, model.task.has_several, cure, given.label_separator)

    def items() -> Iterator[Item]:
        for number, row in rows:
            text, pair, group = (
                own and cell_text(rows, number, row, own) for own in (given.text, given.pair, given.group)
            )
            yield Item(
                number,
                text or "",
                pair,
                group,
                labels(pick(row, column), rows.where(number)) if column else None,
            )

    batch = Batch.sampled(items(), rows.unit, labels)
    given.warn()
    return batch


def reads_groups(model: Model) -> bool:
    """Whether the estimates can use the texts' groups."""
    snapshot = model.record.snapshot
    return bool(snapshot and snapshot.profile and snapshot.profile.cues.takes_groups)
