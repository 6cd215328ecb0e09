"""What every method shares: an encoder, its tokenizer, the label names, and the way from texts to answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, has_several_labels, label_counts, sorted_labels
from ctl_lightning.core.run_folder import RunFolder, find_checkpoint
from ctl_lightning.estimates.adaptation import Adaptation
from ctl_lightning.estimates.snapshot import Snapshot
from ctl_lightning.estimates.words import Texts
from ctl_lightning.training import conventions, shipped, windows
from ctl_lightning.training.batch import Inputs, Split, Tokens
from ctl_lightning.training.checkpoint import KEY, read_checkpoint
from ctl_lightning.training.encoder import Encoder, evaluating
from ctl_lightning.training.pretrained import blank_encoder, load_encoder, load_tokenizer, loading
from ctl_lightning.training.tasks import OneLabel, SeveralLabels, Task, restored_task
from ctl_lightning.training.tokenizer import Tokenizer
from ctl_lightning.training.unread import Unread

_COVERED_SHARE = 0.95
_USUAL_LENGTH = 128


class BackboneMixin(LightningModule):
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
    snapshot: Snapshot | None = None
    adaptation: Adaptation | None = None
    loaded_from: RunFolder | None = None
    _unread: Unread | None = None

    @property
    def num_classes(self) -> int:
        return len(self.labels)

    @property
    def hidden_size(self) -> int:
        return self.encoder.hidden_size

    @property
    def reads_windows(self) -> bool:
        return bool(self.hparams["long_texts"] == "windows")

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        """`forward` sees windows as texts, and their logits are joined here."""
        if not (inputs and isinstance(inputs[0], Inputs) and inputs[0].later):
            return super().__call__(*inputs, **named)
        return self.joined(*windows.over_windows(super().__call__, inputs[0]), len(inputs[0]["input_ids"]))

    def joined(self, logits: Tensor, owners: Tensor, sizes: Tensor, texts: int) -> Tensor:
        return windows.joined(self.task.evidence(logits), owners, sizes, self.window_focus, texts)

    def tokenize(self, examples: Sequence[Example], group_names: Sequence[str] = ()) -> Split:
        """Examples as a `Split` to cut batches from."""
        if examples:
            self._check_pairs(any(example.pair is not None for example in examples))
        tokens = self._tokens(*self._texts_and_pairs(examples))
        return Split(examples, tokens, self.task.targets(examples), group_names)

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
        return self.probabilities_from(self.raw_logits(texts, pairs, batch_size), Texts(texts, pairs, groups))

    def raw_logits(
        self, texts: Sequence[str], pairs: Sequence[str] | None, batch_size: int = 64
    ) -> np.ndarray:
        """Before calibration and adaptation."""
        self._check_pairs(pairs is not None)
        require(batch_size >= 1, f"batch_size must be 1 or more, not {batch_size}.")
        tokens = self._tokens(texts, pairs)
        batches = tokens.batches_by_length(np.arange(len(texts)), batch_size)
        logits = np.empty((len(texts), self.num_classes))
        if batches:
            with evaluating(self), torch.inference_mode():
                found = torch.cat([self(tokens.inputs(rows).to(self.device)) for rows in batches])
            logits[np.concatenate(batches)] = found.cpu().double().numpy()
        return logits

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

    def _tokens(self, texts: Sequence[str], pairs: Sequence[str] | None) -> Tokens:
        tokens = (self.tokenizer.in_windows if self.reads_windows else self.tokenizer)(
            texts, pairs, self.max_length
        )
        if (unread := self._unread) is not None:
            self.tokenizer.count_unread(texts, pairs, tokens, self.max_length, unread)
        return tokens

    def load_backbone(self, train: Sequence[Example], default_max_length: int | None) -> dict[str, Tensor]:
        """Returns the hashes of the texts that the backbone has seen, if it is a run."""
        backbone, seen = self.hparams["backbone"], {}
        run = RunFolder(backbone)
        if backbone and (run.is_started or run.best.is_file() or Path(backbone).suffix == ".ckpt"):
            seen = self._load_run(backbone)
        else:
            self._load_pretrained(backbone)
        self.labels = sorted_labels(label_counts(train))
        self.task = (SeveralLabels if has_several_labels(train) else OneLabel)(self.labels)
        self.uses_pairs = any(example.pair is not None for example in train)
        self._set_max_length(self.hparams["max_length"] or default_max_length or self._covering_length(train))
        return seen

    def _load_pretrained(self, backbone: str) -> None:
        model, has_pooler = load_encoder(backbone)
        tokenizer = load_tokenizer(backbone)
        self.tokenizer = Tokenizer.from_transformers(
            tokenizer, getattr(model.config, "type_vocab_size", 0) > 1
        )
        may_follow = self.hparams["pooling"] in ("auto", "mean")
        trained = conventions.sentence_pooling(backbone) if may_follow else None
        self.encoder = Encoder(model, self._pooling(trained or "pooler", has_pooler))
        self.is_sentence_encoder, self.text_prefix = self.encoder.pooling == trained, ""
        is_implied = self.is_sentence_encoder and self.hparams["text_prefix"] is None
        self._set_prefix(conventions.sentence_prefix(backbone) if is_implied else self.hparams["text_prefix"])
        if self.is_sentence_encoder:
            prefix = f", after the prefix {self.text_prefix!r}" * bool(self.text_prefix)
            log.info(f"Reading the encoder as it was trained: with {trained} pooling{prefix}.")
        # Families differ in more ways than can be listed, so one text is tried before any work is spent.
        with loading(backbone, "Use an encoder such as BERT, RoBERTa or ModernBERT."), torch.no_grad():
            require(
                len(tokenizer) <= model.get_input_embeddings().num_embeddings,
                f"The backbone {backbone!r} has a larger vocabulary than its weights. "
                "Save the tokenizer that belongs to the model beside it.",
            )
            tokens = self.tokenizer(["a short text to try"], None, self.encoder.max_positions)
            self.encoder(tokens.inputs(np.arange(1)), embeddings=True)
        self.encoder.train()  # `from_pretrained` returns eval mode, and Lightning would leave dropout off

    def _load_run(self, backbone: str) -> dict[str, Tensor]:
        """The run's encoder and vocabulary. Its head and its erasing stay behind."""
        checkpoint = read_checkpoint(find_checkpoint(backbone))
        state = checkpoint[KEY]["backbone"]
        pooling = self._pooling(state["pooling"], has_pooler=state["pooling"] == "pooler")
        self.encoder = Encoder(blank_encoder(state["encoder_config"]), pooling).train()
        self.is_sentence_encoder = state["is_sentence_encoder"] and pooling == state["pooling"]
        weights = checkpoint["state_dict"]
        self.encoder.load_state_dict({name: weights[f"encoder.{name}"] for name in self.encoder.state_dict()})
        self.tokenizer = Tokenizer(**state["tokenizer"])
        self.tokenizer.erase([])
        if self.tokenizer.state() != Tokenizer(**state["tokenizer"]).state():
            log.warning(f"{backbone} erases shortcuts, and this model does so only if its own method does.")
        self.text_prefix = state["text_prefix"]
        self._set_prefix(self.hparams["text_prefix"])
        return dict(checkpoint[KEY].get("seen", {}))

    def _pooling(self, trained: conventions.Pooling, has_pooler: bool) -> conventions.Pooling:
        wanted = trained if self.hparams["pooling"] == "auto" else self.hparams["pooling"]
        return "cls" if wanted == "pooler" and not has_pooler else wanted

    def _set_prefix(self, prefix: str | None) -> None:
        if prefix is not None and prefix != self.text_prefix:
            require(
                not self.text_prefix,
                f"The backbone is a run that reads texts after {self.text_prefix!r}. Leave text_prefix out.",
            )
            self.tokenizer.prepend(prefix)
            self.text_prefix = prefix

    def backbone_state(self) -> dict[str, Any]:
        return {
            "encoder_config": self.encoder.model.config.to_json_string(use_diff=False),
            "pooling": self.encoder.pooling,
            "is_sentence_encoder": self.is_sentence_encoder,
            "text_prefix": self.text_prefix,
            "tokenizer": self.tokenizer.state(),
            "task": self.task.state(),
            "max_length": self.max_length,
            "uses_pairs": self.uses_pairs,
            "columns": self.columns,
            "snapshot": shipped.stored(self.snapshot),
            "adaptation": shipped.stored(self.adaptation),
        }

    def restore_backbone(self, state: dict[str, Any]) -> None:
        self.encoder = Encoder(blank_encoder(state["encoder_config"]), state["pooling"]).train()
        self.tokenizer = Tokenizer(**state["tokenizer"])
        self.is_sentence_encoder, self.text_prefix = state["is_sentence_encoder"], state["text_prefix"]
        self.task = restored_task(state["task"])
        self.snapshot, self.adaptation = shipped.restored(state)
        self.labels, self.uses_pairs, self.columns = self.task.labels, state["uses_pairs"], state["columns"]
        self._set_max_length(self.hparams["max_length"] or state["max_length"])

    def _set_max_length(self, wanted: int) -> None:
        shortest = self.tokenizer.shortest_length(self.uses_pairs)
        require(wanted >= shortest, f"max_length={wanted} leaves no room for text. Give {shortest} or more.")
        self.max_length = min(wanted, self.encoder.max_positions)
        if self.max_length < wanted:
            log.warning(f"max_length={wanted} is more than the encoder takes; using {self.max_length}.")

    def _covering_length(self, train: Sequence[Example]) -> int:
        """The least length that holds 95% of the texts whole, within the encoder's limit."""
        lengths = self.tokenizer(*self._texts_and_pairs(train), self.encoder.max_positions + 1).lengths
        covering = int(np.quantile(lengths, _COVERED_SHARE, method="higher"))
        length = min(
            max(covering, self.tokenizer.shortest_length(self.uses_pairs)), self.encoder.max_positions
        )
        if self.reads_windows:
            log.info(f"Texts are read whole, in windows of {min(length, _USUAL_LENGTH)} tokens.")
            return min(length, _USUAL_LENGTH)
        if self.is_sentence_encoder:  # it reads texts well that are longer than any it was tuned on
            length = max(length, min(_USUAL_LENGTH, self.encoder.max_positions))
        log.info(
            f"max_length is {length} tokens, which cuts {np.mean(lengths > length):.1%} of the training texts."
        )
        return length

    def _texts_and_pairs(self, examples: Sequence[Example]) -> tuple[list[str], list[str] | None]:
        pairs = [example.pair or "" for example in examples] if self.uses_pairs else None
        return [example.text for example in examples], pairs

    def _check_pairs(self, given: bool) -> None:
        require(
            given == self.uses_pairs,
            "This model was trained on pairs of texts, and got single texts. Name the second with pair_column."
            if self.uses_pairs
            else "This model was trained on single texts, and got pairs. Give it one text for each example.",
        )
