"""The new texts that `adapt` and `monitor` judge by: all of them, or a sample of a large file."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from ctl_lightning.core.console import log, progress
from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.phrases import counted, quoted
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model, Outputs
from ctl_lightning.runs.snapshots import with_snapshot
from ctl_lightning.tables.labels import SPREADSHEET_ERRORS, UNLABELLED, class_key
from ctl_lightning.tables.read import cell_text

#: More would narrow an estimate by under half a point.
MOST_TEXTS = 20_000
# So few labelled rows are all kept. Of more, the sample has its share.
_FEW_LABELS = 1000
_CHUNK = 2048
_TYPO = 0.8


class Item(NamedTuple):
    """`label` is a position among the model's labels and then the new ones, or -1."""

    number: int
    text: str
    pair: str | None = None
    group: str | None = None
    label: int = -1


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
        cls, items: Iterable[Item], unit: str = "position", positions: "LabelPositions | None" = None
    ) -> "Batch":
        rng, counts, labelled = random.Random(0), Counter[bool](), list[Item]()

        def filled() -> Iterator[Item]:
            for item in items:
                counts[is_filled := bool(item.text.strip())] += 1
                if is_filled:
                    labelled.extend([item] * (item.label >= 0 and len(labelled) <= _FEW_LABELS))
                    yield item

        drawn = heapq.nsmallest(MOST_TEXTS, filled(), key=lambda _: rng.random())
        kept = sorted({*drawn, *labelled * (len(labelled) <= _FEW_LABELS)}, key=lambda item: item.number)
        require(kept, "There is no text to judge by: every one is blank. Check the text column.")
        if len(kept) < counts[True]:
            log.info(f"Reading a random {len(kept):,} of the {counted(counts[True], 'text')}.")
        pairs = None if kept[0].pair is None else [item.pair or "" for item in kept]
        texts = Texts([item.text for item in kept], pairs, [item.group for item in kept])
        return cls(kept, texts, counts[True], counts[False], unit, positions.new if positions else [])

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


def as_judge(model: Model) -> Model:
    """With the snapshot that estimates need."""
    require(
        not model.task.has_several,
        "This model gives a text several labels, and `adapt` and `monitor` take one. Train a model for each "
        "label that you want to follow, or label some texts and use `test`.",
    )
    return with_snapshot(model)


def read_batch(given: Input, judge: Model, with_labels: bool, wants_groups: bool = False) -> Batch:
    snapshot, trained_on = judge.record.snapshot, judge.record.columns
    assert snapshot and snapshot.profile
    given.choose(trained_on, judge.record.uses_pairs, wants_groups or snapshot.profile.cues.takes_groups)
    rows, label = (
        given.rows,
        given.label_column(trained_on.get("label"), judge.labels) if with_labels else None,
    )
    positions = LabelPositions(judge.labels, "Correct or empty the cell, or set --label_column.")

    def items() -> Iterator[Item]:
        for number, row in rows:
            text, pair, group, name = (
                column and cell_text(rows, number, row, column)
                for column in (given.text, given.pair, given.group, label)
            )
            yield Item(
                number, text or "", pair, group, positions.of(name, rows.where(number)) if name else -1
            )

    batch = Batch.sampled(items(), rows.unit, positions)
    given.warn()
    return batch


class LabelPositions:
    """Finds a label however it is spelled. One that the model lacks is `new`, unless it looks like a typo."""

    def __init__(self, labels: Sequence[str], cure: str) -> None:
        self._labels, self._cure, self.new = labels, cure, list[str]()
        blanks = dict.fromkeys(map(class_key, {"", UNLABELLED, *SPREADSHEET_ERRORS}), -1)
        self._positions = blanks | {class_key(label): position for position, label in enumerate(labels)}

    def of(self, label: str, where: str) -> int:
        key = class_key(label)
        if key not in self._positions:
            near = get_close_matches(key, map(class_key, self._labels), 1, _TYPO)
            require(
                not near or any(map(str.isdigit, key)),
                f"{where}: the model has no label {quoted(label)}.{did_you_mean(label, self._labels)} {self._cure}",
            )
            self._positions[key] = len(self._labels) + len(self.new)
            self.new.append(label)
        return self._positions[key]
