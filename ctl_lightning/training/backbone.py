"""A method's encoder and tokenizer, and the `Model` that they make with its head."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from lightning import LightningModule
from torch import nn

from ctl_lightning.core.console import log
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
from ctl_lightning.store.backbones import open_backbone
from ctl_lightning.store.checkpoints import plain
from ctl_lightning.training.batch import Split
from ctl_lightning.training.datamodule import DataModule

_COVERED_SHARE = 0.95
_USUAL_LENGTH = 128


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

    def load_backbone(self, data: DataModule) -> None:
        """The labels and the length follow from the training split."""
        train = data.split("train")
        labels, uses_pairs = sorted_labels(label_counts(train)), any(e.pair is not None for e in train)
        self.task = (SeveralLabels if has_several_labels(train) else OneLabel)(labels)
        member, known = open_backbone(
            *(self.hparams[name] for name in ("backbone", "pooling", "text_prefix"))
        )
        self.note(labels=labels, uses_pairs=uses_pairs, revisions=known.revisions, seen=known.seen)
        member = replace(member, reads_windows=self.hparams["long_texts"] == "windows")
        length = self.hparams["max_length"] or data.default_max_length or _covering_length(member, train)
        self.members = [member.with_max_length(length, uses_pairs)]
        self.encoder = member.encoder.train()  # Lightning would leave dropout off


def _covering_length(member: Member, train: Sequence[Example]) -> int:
    """The least length that holds 95% of the texts whole, within the encoder's limit."""
    texts, most = texts_of(train), member.encoder.max_positions
    lengths = member.tokenizer(texts.texts, texts.pairs, most + 1).lengths
    covering = int(np.quantile(lengths, _COVERED_SHARE, method="higher"))
    length = min(max(covering, member.tokenizer.shortest_length(texts.pairs is not None)), most)
    if member.reads_windows:
        log.info(f"Texts are read whole, in windows of {min(length, _USUAL_LENGTH)} tokens.")
        return min(length, _USUAL_LENGTH)
    if member.is_sentence_encoder:  # it reads texts well that are longer than any it was tuned on
        length = max(length, min(_USUAL_LENGTH, most))
    log.info(
        f"max_length is {length} tokens, which cuts {np.mean(lengths > length):.1%} of the training texts."
    )
    return length
