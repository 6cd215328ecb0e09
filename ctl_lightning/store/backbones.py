"""The encoder that training starts from: on the Hub, in a folder, or in a run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.encoders import conventions
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.pretrained import (
    blank_encoder,
    load_encoder,
    load_tokenizer,
    loading,
    revision_of,
)
from ctl_lightning.encoders.tokenizer import Tokenizer
from ctl_lightning.model.member import Member
from ctl_lightning.model.record import Record
from ctl_lightning.store.checkpoints import KEY, read_checkpoint
from ctl_lightning.store.models import parts_in
from ctl_lightning.store.run_folder import RunFolder, find_checkpoint


def open_backbone(backbone: str, pooling: str = "auto", prefix: str | None = None) -> tuple[Member, Record]:
    """A member with no head, and what is known of its past: its revision, and any texts that it has seen."""
    run = RunFolder(backbone)
    if backbone and (run.is_started or run.best.is_file() or Path(backbone).suffix == ".ckpt"):
        member, record = _of_run(backbone, pooling)
    else:
        member, record = _pretrained(backbone, pooling), Record(revisions=revision_of(backbone))
        if member.is_sentence_encoder and prefix is None:
            prefix = conventions.sentence_prefix(backbone)
    if prefix is None or prefix == member.text_prefix:
        return member, record
    require(
        not member.text_prefix,
        f"The backbone is a run that reads texts after {member.text_prefix!r}. Leave text_prefix out.",
    )
    log.info(f"{backbone} reads each text after the prefix {prefix!r}.")
    return replace(member, tokenizer=member.tokenizer.with_prefix(prefix), text_prefix=prefix), record


def _pretrained(backbone: str, pooling: str) -> Member:
    model, has_pooler = load_encoder(backbone)
    own = load_tokenizer(backbone)
    tokenizer = Tokenizer.from_transformers(own, getattr(model.config, "type_vocab_size", 0) > 1)
    trained = (
        conventions.sentence_pooling(backbone, pooling == "auto") if pooling in ("auto", "mean") else None
    )
    encoder = Encoder(model, _pooling(pooling, trained or "pooler", has_pooler))
    # Families differ in more ways than can be listed, so one text is tried before any work is spent.
    with loading(backbone, "Use an encoder such as BERT, RoBERTa or ModernBERT."), torch.no_grad():
        require(
            len(own) <= model.get_input_embeddings().num_embeddings,
            f"The backbone {backbone!r} has a larger vocabulary than its weights. "
            "Save the tokenizer that belongs to the model beside it.",
        )
        tokens = tokenizer(["a short text to try"], None, encoder.max_positions)
        encoder(tokens.inputs(np.arange(1)), embeddings=True)
    return Member(tokenizer, encoder, encoder.max_positions, is_sentence_encoder=encoder.pooling == trained)


def _of_run(backbone: str, pooling: str) -> tuple[Member, Record]:
    """The run's first encoder and vocabulary. Its head and its erasing stay behind."""
    checkpoint = read_checkpoint(find_checkpoint(backbone))
    state = checkpoint[KEY]["members"][0]
    chosen = _pooling(pooling, state["pooling"], has_pooler=state["pooling"] == "pooler")
    encoder, weights = Encoder(blank_encoder(state["encoder_config"]), chosen), checkpoint["state_dict"]
    encoder.load_state_dict({name: weights[f"encoder.{name}"] for name in encoder.state_dict()})
    tokenizer = Tokenizer(**state["tokenizer"])
    if tokenizer.erases:
        log.warning(f"{backbone} erases shortcuts, and this model does so only if its own method does.")
    member = Member(
        tokenizer.erasing([]),
        encoder,
        encoder.max_positions,
        is_sentence_encoder=state["is_sentence_encoder"] and chosen == state["pooling"],
        text_prefix=state["text_prefix"],
    )
    return member, parts_in(checkpoint)[1]


def _pooling(wanted: str, trained: conventions.Pooling, has_pooler: bool) -> conventions.Pooling:
    chosen: Any = trained if wanted == "auto" else wanted
    if chosen == "pooler" and not has_pooler:
        return "cls"
    return chosen
