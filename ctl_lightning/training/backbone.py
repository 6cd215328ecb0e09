"""A method's encoder and tokenizer, and the `Model` that they make with its head."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from lightning import LightningModule
from torch import nn

from ctl_lightning.core.examples import Example, has_several_labels, label_counts, sorted_labels
from ctl_lightning.encoders import windows
from ctl_lightning.encoders.encoder import Encoder, evaluating
from ctl_lightning.encoders.tokenizer import Tokenizer
from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.estimates.adaptation import Adaptation
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.heads import Wrapped
from ctl_lightning.model.member import Member
from ctl_lightning.model.model import Model, check_pairs
from ctl_lightning.model.record import Record
from ctl_lightning.model.tasks import OneLabel, SeveralLabels, Task
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.store.backbones import open_backbone
from ctl_lightning.store.checkpoints import plain
from ctl_lightning.training.batch import Split
from ctl_lightning.training.datamodule import DataModule

#: Under so many texts a class, a validation split would cost more than it could tell.
FEW_A_CLASS = 100
_USUAL_LENGTH, _LONGEST_WINDOW = 128, 512
_PAPERS_BACKBONE = "google-bert/bert-base-uncased"


class BackboneMixin(LightningModule):
    """Holds the parts of a `Model` while they are trained.

    Attributes:
        encoder: The pretrained encoder.
        members: How each encoder reads a text. The first is that of `encoder`.
        task: Whether a text has one label or several, with the calibration.
        record: How the model came about. `note` adds to it.
    """

    encoder: Encoder
    members: list[Member]
    task: Task
    record: Record = Record()
    adaptation: Adaptation | None = None

    @property
    def labels(self) -> list[str]:
        """The class names, in the order of the logits."""
        return self.record.labels

    @property
    def num_classes(self) -> int:
        return len(self.labels)

    @property
    def hidden_size(self) -> int:
        return self.encoder.hidden_size

    @property
    def tokenizer(self) -> Tokenizer:
        return self.members[0].tokenizer

    @property
    def batch_independent(self) -> bool:
        """Whether a text's prediction is the same in any batch."""
        return True

    @property
    def is_in_fit(self) -> bool:
        return self._trainer is not None and self.trainer.state.fn == "fit" and not self.trainer.state.stopped

    def plain_head(self) -> nn.Module | None:
        """The module that `forward` applies to the encoder's vector, if it does no more than that."""
        return None

    def first_member(self) -> Member:
        """The encoder that is trained, with its head or else with `forward`."""
        head = self.plain_head()
        return replace(self.members[0], encoder=self.encoder, head=Wrapped(self) if head is None else head)

    def as_model(self) -> Model:
        """It shares this module's weights, so it is for use in eval mode, and until they are next trained."""
        record = replace(self.record, arguments=plain(dict(self.hparams)))
        members = (self.first_member(), *self.members[1:])
        return Model(members, self.task, record, self.state_dict(keep_vars=True), self.adaptation)

    def predict_proba(self, texts: Sequence[str], *others: Any, **named: Any) -> np.ndarray:
        """As the `Model`'s."""
        with evaluating(self):
            return self.as_model().predict_proba(texts, *others, **named)

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """`forward` sees windows as texts, and their logits are joined here."""
        if not (inputs and isinstance(inputs[0], Inputs) and inputs[0].later):
            return super().__call__(*inputs, **named)
        by_window = windows.over_windows(super().__call__, inputs[0])
        return windows.mean_by_text(*by_window, len(inputs[0]["input_ids"]))

    def note(self, **facts: Any) -> None:
        self.record = replace(self.record, **facts)

    def tokenize(self, examples: Sequence[Example], group_names: Sequence[str] = ()) -> Split:
        """Examples as a `Split` to cut batches from."""
        texts = texts_of(examples)
        if examples:
            check_pairs(self.record, texts.pairs is not None)
        return Split(examples, self.members[0].tokens_of(texts), self.task.targets(examples), group_names)

    def default_backbone(self, data: DataModule) -> str:
        """What `backbone: auto` means."""
        is_few = len(data.split("train")) + len(data.split("val")) < FEW_A_CLASS * self.num_classes
        if is_few and not data.follows_paper and self.hparams["pooling"] in ("auto", "mean"):
            return DEFAULT_BACKBONE
        return _PAPERS_BACKBONE

    def load_backbone(self, data: DataModule) -> None:
        """The labels follow from the training split."""
        train = data.split("train")
        labels = sorted_labels(label_counts(train))
        self.task = (SeveralLabels if has_several_labels(train) else OneLabel)(labels)
        self.note(labels=labels, uses_pairs=any(example.pair is not None for example in train))
        if self.hparams["backbone"] == "auto":
            self.hparams["backbone"] = self.default_backbone(data)
        self.members = []
        first = self.add_member(
            data, *(self.hparams[name] for name in ("backbone", "pooling", "text_prefix"))
        )
        self.encoder = first.encoder.train()  # Lightning would leave dropout off

    def add_member(self, data: DataModule, backbone: str, pooling: str, prefix: str | None) -> Member:
        member, past = open_backbone(backbone, pooling, prefix)
        self.note(revisions=self.record.revisions | past.revisions, seen=self.record.seen | past.seen)
        given, way = self.hparams["max_length"] or data.default_max_length, self.hparams["long_texts"]
        member = replace(member, reads_windows=way == "windows" or (way == "auto" and not given))
        length = given or min(member.encoder.max_positions, _LONGEST_WINDOW)
        if not (given or member.reads_windows):
            length = _covering_length(member, data.split("train"))
        self.members.append(member.with_max_length(length, self.record.uses_pairs))
        return self.members[-1]


def _covering_length(member: Member, train: Sequence[Example]) -> int:
    """The least length that holds 95% of the texts whole, within the encoder's limit."""
    texts, most = texts_of(train), member.encoder.max_positions
    lengths = member.tokenizer(texts.texts, texts.pairs, most).lengths
    length = max(
        int(np.quantile(lengths, 0.95, method="higher")), member.tokenizer.shortest_length(bool(texts.pairs))
    )
    if member.is_sentence_encoder:  # it reads texts well that are longer than any it was tuned on
        length = max(length, _USUAL_LENGTH)
    return min(length, most)
