"""A method's encoder and tokenizer, from the Hub, a folder or a run."""

from collections.abc import Sequence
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
from ctl_lightning.training import conventions, shipped
from ctl_lightning.training.answering import Answering
from ctl_lightning.training.batch import Split
from ctl_lightning.training.checkpoint import KEY, read_checkpoint
from ctl_lightning.training.encoder import Encoder
from ctl_lightning.training.pretrained import blank_encoder, load_encoder, load_tokenizer, loading
from ctl_lightning.training.tasks import OneLabel, SeveralLabels
from ctl_lightning.training.tokenizer import Tokenizer

_COVERED_SHARE = 0.95
_USUAL_LENGTH = 128


class BackboneMixin(Answering, LightningModule):
    """Loads a backbone for training, and stores all that `Answering` needs."""

    loaded_from: RunFolder | None = None

    def tokenize(self, examples: Sequence[Example], group_names: Sequence[str] = ()) -> Split:
        """Examples as a `Split` to cut batches from."""
        if examples:
            self.check_pairs(any(example.pair is not None for example in examples))
        tokens = self.tokens_of(*self._texts_and_pairs(examples))
        return Split(examples, tokens, self.task.targets(examples), group_names)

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
        self.set_max_length(self.hparams["max_length"] or default_max_length or self._covering_length(train))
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
