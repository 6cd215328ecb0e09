"""The one way from a text to its answer.

    texts -> clean -> tokenize -> encode -> head -> calibrate -> adjust -> decide

`Texts` cleans, each `Member` does the next three steps, and the `Task` calibrates and decides.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.errors import require
from ctl_lightning.encoders.tokens import Graph
from ctl_lightning.encoders.unread import Unread
from ctl_lightning.estimates.adaptation import Adaptation
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.member import Member
from ctl_lightning.model.record import Record
from ctl_lightning.model.tasks import Task


@dataclass(frozen=True)
class Outputs:
    """What a model's members make of some texts, before calibration.

    Attributes:
        by_member: Their logits, `[texts, members, labels]`.
        vectors: Their vectors side by side, as the heads read them.
    """

    texts: Texts
    by_member: np.ndarray
    vectors: np.ndarray
    unread: Unread = Unread()  # noqa: RUF009

    @property
    def logits(self) -> np.ndarray:
        return self.by_member.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Model:
    """A trained classifier. It does not change once built, so threads can share it, and it can be pickled.

    Attributes:
        members: One for each encoder. Their logits add up.
        task: The labels, with the calibration and the thresholds.
        weights: All of the method's, by their names in a checkpoint. The members hold the same tensors.
        adaptation: What `adapt` adds to the logits, if it made this model.
    """

    members: tuple[Member, ...]
    task: Task
    record: Record
    weights: Mapping[str, Tensor]
    adaptation: Adaptation | None = None

    @property
    def labels(self) -> list[str]:
        return self.task.labels

    @property
    def takes_groups(self) -> bool:
        """Whether an answer depends on the text's group."""
        return bool(self.adaptation and self.adaptation.takes_groups)

    def read(self, texts: Texts, batch_size: int = 64, graphs: Sequence[Graph] = ()) -> Outputs:
        """Run the members. `graphs`, one for each, stand in for their encoders' layers."""
        require(batch_size >= 1, f"batch_size must be 1 or more, not {batch_size}.")
        if not len(texts):
            size = sum(member.encoder.hidden_size for member in self.members)
            logits = np.zeros((0, len(self.members), len(self.record.labels)))
            return Outputs(texts, logits, np.zeros((0, size), np.float32))
        check_pairs(self.record, texts.pairs is not None)
        parts, unread = [], []
        for member, graph in zip_longest(self.members, graphs):
            tokens = member.tokens_of(texts)
            unread.append(member.tokenizer.unread_in(tokens, self.record.uses_pairs))
            with torch.inference_mode():
                parts.append([own.numpy() for own in member.parted(member.read(tokens, batch_size, graph))])
        by_member, vectors = zip(*parts, strict=True)
        return Outputs(texts, np.stack(by_member, axis=1).astype(float), np.hstack(vectors), unread[0])

    def adjusted(self, outputs: Outputs) -> Tensor:
        """The calibrated logits, with what an adapted model makes of the texts' shortcuts and groups."""
        logits = self.task.calibrated(torch.from_numpy(outputs.logits))
        snapshot = self.record.snapshot
        if self.adaptation and snapshot and snapshot.profile and len(logits):
            logits = logits + torch.from_numpy(self.adaptation.offsets(snapshot.profile.cues, outputs.texts))
        return logits

    def log_probabilities(self, outputs: Outputs) -> Tensor:
        return self.task.link(self.adjusted(outputs))

    def probabilities(self, outputs: Outputs) -> np.ndarray:
        """`[texts, labels]`. The task's `answers` turns them into labels."""
        return self.log_probabilities(outputs).exp().numpy()

    def choices(self, outputs: Outputs) -> np.ndarray:
        """With one label a text, each answer's position among the labels."""
        return self.task.decide(self.probabilities(outputs)).argmax(1)

    def predict_proba(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        batch_size: int = 64,
        groups: Sequence[str | None] | None = None,
    ) -> np.ndarray:
        """From strings to probabilities, in one call. Only a model that `takes_groups` reads `groups`."""
        return self.probabilities(self.read(Texts(texts, pairs, groups), batch_size))

    def as_trained(self) -> "Model":
        """Without any adaptation."""
        if not self.adaptation:
            return self
        task = type(self.task)(**self.adaptation.former_task)
        return replace(self, task=task, adaptation=None, record=replace(self.record, adaptation=None))

    def with_max_length(self, wanted: int) -> "Model":
        members = (member.with_max_length(wanted, self.record.uses_pairs) for member in self.members)
        return replace(self, members=tuple(members))

    def warn_of(self, unread: Unread) -> None:
        unread.warn_of_unknown()
        unread.warn_of_cuts(self.members[0].max_length)

    def description(self) -> dict[str, Any]:
        """Which model this is, as results.json records it."""
        record, first = self.record, self.members[0]
        described = {
            "method": record.method,
            "backbone": record.arguments["backbone"],
            "revisions": record.revisions,
            "arguments": json.loads(json.dumps(record.arguments | {"max_length": first.max_length})),
            "labels": self.labels,
            "pooling": first.encoder.pooling,
            "calibration_scale": self.task.scale,
            "seed": record.seed,
            "selection": record.selection,
            "train_fingerprint": record.train_fingerprint,
        }
        if self.adaptation:
            described["adaptation"] = record.adaptation
        if record.plan:
            described["shortcuts"] = record.plan
        if record.acts_on_plan:
            described |= {"price": record.price, "counterfactuals": record.counterfactuals}
        return described


def check_pairs(record: Record, given: bool) -> None:
    require(
        given or not record.uses_pairs,
        "This model was trained on pairs of texts, and got single texts. Name the second with pair_column.",
    )
    require(
        record.uses_pairs or not given,
        "This model was trained on single texts, and got pairs. Give it one text for each example.",
    )
