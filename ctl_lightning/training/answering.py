"""The way from texts to answers. It needs neither Lightning nor transformers, which are slow to import."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.estimates.adaptation import Adaptation
from ctl_lightning.estimates.snapshot import Snapshot
from ctl_lightning.estimates.words import Texts
from ctl_lightning.training import engine, shipped, windows
from ctl_lightning.training.batch import Inputs, Tokens
from ctl_lightning.training.encoder import Encoder, evaluating
from ctl_lightning.training.tasks import Task, restored_task
from ctl_lightning.training.tokenizer import Tokenizer
from ctl_lightning.training.unread import Unread

# With more, a batch's states fall out of a CPU's cache.
_TOKENS_A_THREAD = 768


class Answering(nn.Module):
    """Owns all that a checkpoint needs to predict.

    Attributes:
        encoder: The pretrained encoder.
        labels: The class names, in the order of the logits.
        task: Whether a text has one label or several, with the calibration.
        max_length: Texts are cut to this many tokens, or read in windows of so many.
        is_sentence_encoder: Whether the encoder was trained to give a text's vector, and is read that way.
        uses_pairs: Whether each example is two texts.
        snapshot: What the model keeps of its data. Checkpoints before format 4 have none.
        adaptation: What `adapt` found, if it made this model.
    """

    encoder: Encoder
    tokenizer: Tokenizer
    labels: list[str]
    task: Task
    is_sentence_encoder: bool
    text_prefix: str
    window_focus: Tensor
    max_length: int
    uses_pairs: bool
    columns: dict[str, str]
    provenance: dict[str, Any]
    snapshot: Snapshot | None = None
    adaptation: Adaptation | None = None
    _unread: Unread | None = None
    if TYPE_CHECKING:  # Lightning's
        hparams: Any
        device: Any

    @property
    def num_classes(self) -> int:
        return len(self.labels)

    @property
    def hidden_size(self) -> int:
        return self.encoder.hidden_size

    @property
    def reads_windows(self) -> bool:
        return bool(self.hparams["long_texts"] == "windows")

    @property
    def batch_independent(self) -> bool:
        """Whether a text's prediction is the same in any batch."""
        return True

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """`forward` sees windows as texts, and their logits are joined here."""
        if not (inputs and isinstance(inputs[0], Inputs) and inputs[0].later):
            return super().__call__(*inputs, **named)
        return self.joined(*windows.over_windows(super().__call__, inputs[0]), len(inputs[0]["input_ids"]))

    def joined(self, logits: Tensor, owners: Tensor, sizes: Tensor, texts: int) -> Tensor:
        return windows.joined(self.task.evidence(logits), owners, sizes, self.window_focus, texts)

    def predict_proba(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None = None,
        batch_size: int = 64,
        groups: Sequence[str | None] | None = None,
    ) -> np.ndarray:
        """Calibrated probabilities, `[texts, classes]`, in the order of `texts` and of `labels`.

        Only a model that was adapted on given groups reads `groups`.
        """
        logits = self.raw_logits(texts, pairs, batch_size, groups)
        return self.probabilities_from(logits, Texts(texts, pairs, groups))

    def raw_logits(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None,
        batch_size: int = 64,
        groups: Sequence[str | None] | None = None,
    ) -> np.ndarray:
        """Before calibration and adaptation."""
        self.check_pairs(pairs is not None)
        require(batch_size >= 1, f"batch_size must be 1 or more, not {batch_size}.")
        logits_of = partial(self._logits, self.tokens_of(texts, pairs), batch_size)
        with evaluating(self), torch.inference_mode():
            fast = engine.in_use.get()
            if (
                len(texts)
                and fast
                and fast.takes(self.encoder, self.batch_independent, self.task, self._gauged)
            ):
                offsets = self.with_cues(
                    torch.zeros(len(texts), self.num_classes), Texts(texts, pairs, groups)
                )
                return fast.logits(self.encoder, logits_of, self.task, offsets)
            return logits_of(np.arange(len(texts)))

    def probabilities_from(self, raw_logits: np.ndarray, texts: Texts) -> np.ndarray:
        return self.task.probabilities(self.with_cues(torch.from_numpy(raw_logits), texts)).numpy()

    def with_cues(self, logits: Tensor, texts: Texts) -> Tensor:
        """Raw logits, plus what an adapted model makes of the texts' shortcuts."""
        if not (self.adaptation and self.snapshot and self.snapshot.profile and len(texts)):
            return logits
        offsets = self.adaptation.offsets(self.snapshot.profile.cues, texts)
        return logits + torch.from_numpy(offsets / self.task.scale).to(logits)

    @contextmanager
    def counting_unread(self) -> Iterator[Unread]:
        """Counts what the model leaves unread of the texts that it is given inside the block."""
        self._unread = Unread()
        try:
            yield self._unread
        finally:
            self._unread = None

    @contextmanager
    def warning_of_unread(self) -> Iterator[None]:
        with self.counting_unread() as unread:
            yield
        unread.warn_of_unknown()
        unread.warn_of_cuts(self.max_length, self.encoder.max_positions)

    def restore_backbone(self, state: dict[str, Any], encoder: Any) -> None:
        self.encoder = Encoder(encoder, state["pooling"]).train()
        self.tokenizer = Tokenizer(**state["tokenizer"])
        self.is_sentence_encoder, self.text_prefix = state["is_sentence_encoder"], state["text_prefix"]
        self.task = restored_task(state["task"])
        self.snapshot, self.adaptation = shipped.restored(state)
        self.labels, self.uses_pairs, self.columns = self.task.labels, state["uses_pairs"], state["columns"]
        self.set_max_length(self.hparams["max_length"] or state["max_length"])

    def _logits(self, tokens: Tokens, batch_size: int, rows: np.ndarray) -> np.ndarray:
        may_cut = self.device.type == "cpu" and self.batch_independent
        most = _TOKENS_A_THREAD * torch.get_num_threads() if may_cut else None
        if self.encoder.has_stand_in:  # it shares a batch out among the cores, so short texts must be many
            batch_size, most = 16 * batch_size, 256 * batch_size
        logits = np.empty((len(tokens.lengths), self.num_classes))
        if batches := tokens.batches_by_length(rows, batch_size, most):
            found = torch.cat([self(tokens.inputs(own).to(self.device)) for own in batches])
            logits[np.concatenate(batches)] = found.cpu().double().numpy()
        return logits[rows]

    def _gauged(self) -> np.ndarray:
        texts = engine.GAUGE
        tokens = self.tokenizer(texts, texts[::-1] if self.uses_pairs else None, self.max_length)
        return self._logits(tokens, len(texts), np.arange(len(texts)))

    def tokens_of(self, texts: Sequence[str], pairs: Sequence[str] | None) -> Tokens:
        tokens = (self.tokenizer.in_windows if self.reads_windows else self.tokenizer)(
            texts, pairs, self.max_length
        )
        if (unread := self._unread) is not None:
            self.tokenizer.count_unread(texts, pairs, tokens, self.max_length, unread)
        return tokens

    def set_max_length(self, wanted: int) -> None:
        shortest = self.tokenizer.shortest_length(self.uses_pairs)
        require(wanted >= shortest, f"max_length={wanted} leaves no room for text. Give {shortest} or more.")
        self.max_length = min(wanted, self.encoder.max_positions)
        if self.max_length < wanted:
            log.warning(f"max_length={wanted} is more than the encoder takes; using {self.max_length}.")

    def check_pairs(self, given: bool) -> None:
        require(
            given == self.uses_pairs,
            "This model was trained on pairs of texts, and got single texts. Name the second with pair_column."
            if self.uses_pairs
            else "This model was trained on single texts, and got pairs. Give it one text for each example.",
        )
