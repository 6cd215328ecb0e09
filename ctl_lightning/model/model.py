"""The one way from a text to its answer.

    texts -> clean -> tokenize -> encode -> head -> calibrate -> adjust -> decide

`Texts` cleans, each `Member` does the next three steps, and the `Task` calibrates and decides.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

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


class HeldOut(NamedTuple):
    """The model's answers for the texts in its snapshot.

    Attributes:
        truth: Texts by labels, true where the text has the label.
        weights: What each counts for, among texts like those that the model was adapted to.
    """

    probabilities: np.ndarray
    truth: np.ndarray
    weights: np.ndarray
    is_rough: bool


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
            width = sum(len(self.record.labels) + member.encoder.hidden_size for member in self.members)
            return self.outputs_of(texts, torch.zeros(0, width))
        check_pairs(self.record, texts.pairs is not None)
        tokens = [member.tokens_of(texts) for member in self.members]
        with torch.inference_mode():
            parts = [
                own.read(ids, batch_size, graph)
                for own, ids, graph in zip_longest(self.members, tokens, graphs)
            ]
        unread = self.members[0].tokenizer.unread_in(tokens[0], self.record.uses_pairs)
        return self.outputs_of(texts, torch.cat(parts, dim=1), unread)

    def outputs_of(self, texts: Texts, encoded: Tensor, unread: Unread | None = None) -> Outputs:
        by_member, vectors = self.parted(encoded)
        return Outputs(texts, by_member.double().numpy(), vectors.numpy(), unread or Unread())

    def parted(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        """From what the members' `encode` gave, side by side, to the logits by member and the vectors."""
        sizes = [size for own in self.members for size in (len(self.record.labels), own.encoder.hidden_size)]
        parts = encoded.split(sizes, dim=1)
        return torch.stack(parts[::2], dim=1), torch.cat(parts[1::2], dim=1)

    def calibrated(self, logits: Tensor, vectors: Tensor) -> Tensor:
        """With what an adapted model makes of the vectors. It may know more labels than the heads do."""
        if not self.adaptation or self.adaptation.of_vectors is None:
            return self.task.calibrated(logits)
        padded = functional.pad(logits, (0, len(self.labels) - len(self.record.labels)))
        return self.task.calibrated(padded) + vectors.to(logits) @ logits.new_tensor(
            self.adaptation.of_vectors
        )

    def adjusted(self, outputs: Outputs) -> Tensor:
        """The calibrated logits, with what an adapted model makes of the texts' shortcuts and groups."""
        logits = self.calibrated(torch.from_numpy(outputs.logits), torch.from_numpy(outputs.vectors))
        snapshot = self.record.snapshot
        if self.adaptation and len(self.adaptation.weights) and snapshot and snapshot.profile and len(logits):
            logits = logits + torch.from_numpy(self.adaptation.offsets(snapshot.profile.cues, outputs.texts))
        return logits

    def log_probabilities(self, outputs: Outputs) -> Tensor:
        return self.task.link(self.adjusted(outputs))

    def probabilities(self, outputs: Outputs) -> np.ndarray:
        """`[texts, labels]`. The task's `answers` turns them into labels."""
        return self.log_probabilities(outputs).exp().numpy()

    def predict_proba(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        batch_size: int = 64,
        groups: Sequence[str | None] | None = None,
    ) -> np.ndarray:
        """From strings to probabilities, in one call. Only a model that `takes_groups` reads `groups`."""
        return self.probabilities(self.read(Texts(texts, pairs, groups), batch_size))

    def familiarity(self, outputs: Outputs) -> np.ndarray | None:
        """For each text, about the share of held-out texts that were further from the training texts."""
        if self.record.familiarity is None:
            return None
        return self.record.familiarity(torch.from_numpy(outputs.vectors)).numpy()

    def held_out(self) -> HeldOut:
        snapshot, adaptation = self.record.snapshot, self.adaptation
        assert snapshot is not None
        if adaptation and adaptation.checked:
            probabilities, truth, weights = adaptation.checked
            return HeldOut(probabilities, truth, weights, is_rough=False)
        logits, weights = (
            self.task.calibrated(torch.from_numpy(snapshot.logits).double()),
            np.ones(len(snapshot.logits)),
        )
        if adaptation and len(adaptation.weights):
            readings = snapshot.readings if adaptation.takes_groups else snapshot.guessed
            assert readings is not None
            logits = logits + torch.from_numpy(adaptation.of_readings(readings))
        if adaptation:
            weights = adaptation.importance
        truth = self.task.indicators(torch.from_numpy(snapshot.targets)).numpy()
        # A mix is no more than its probes, so their cross-validation describes it well.
        is_rough = snapshot.is_rough and not self.record.mix
        return HeldOut(self.task.link(logits).exp().numpy(), truth, weights, is_rough)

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
        if record.mix:
            described["mix"] = record.mix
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
