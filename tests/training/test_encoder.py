"""The fast forward pass against transformers' own."""

import shutil

import numpy as np
import pytest
import torch
from support import TEXTS, write_backbone
from transformers import AutoModel, AutoTokenizer

from ctl_lightning import UserError
from ctl_lightning.encoders import packed
from ctl_lightning.encoders.dropout import dropout
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.pretrained import load_encoder, load_tokenizer
from ctl_lightning.encoders.tokenizer import Tokenizer

FAMILIES = ["bert", "distilbert", "roberta", "albert"]


def encoder_and_inputs(folder, pairs=None):
    model, has_pooler = load_encoder(folder)
    tokenizer = Tokenizer.from_transformers(
        load_tokenizer(folder), getattr(model.config, "type_vocab_size", 0) > 1
    )
    return Encoder(model, "pooler" if has_pooler else "cls"), tokenizer(TEXTS, pairs, 40).inputs(
        np.arange(len(TEXTS))
    )


@pytest.mark.parametrize("call_cost", [0, 2e4, 1e12], ids=["no padding", "some buckets", "one bucket"])
@pytest.mark.parametrize(
    "pairs", [None, ["is", "very good", "no", "my", "the pizza"]], ids=["texts", "pairs"]
)
@pytest.mark.parametrize("family", FAMILIES)
def test_states_and_gradients_equal_transformers(backbones, family, pairs, call_cost, monkeypatch):
    monkeypatch.setitem(packed._CALL_COST, "cpu", call_cost)
    encoder, inputs = encoder_and_inputs(backbones(family), pairs)
    reference = AutoModel.from_pretrained(backbones(family))
    tokenizer = AutoTokenizer.from_pretrained(backbones(family))
    # Older releases of transformers forget ALBERT's token types.
    types = {"return_token_type_ids": True} if family == "albert" else {}
    their_inputs = tokenizer(
        TEXTS, pairs, padding=True, truncation=True, max_length=40, return_tensors="pt", **types
    )
    assert all(torch.equal(inputs[name], their_inputs[name]) for name in inputs)
    if family == "distilbert":
        their_inputs.pop("token_type_ids", None)
    theirs = reference(**their_inputs, output_hidden_states=True)
    their_vector = theirs.pooler_output if family in ("bert", "albert") else theirs.last_hidden_state[:, 0]

    real = inputs["attention_mask"].bool()
    everything = encoder(inputs, token_states=True, embeddings=True)
    torch.testing.assert_close(everything.token_states[real], theirs.last_hidden_state[real])
    torch.testing.assert_close(everything.embeddings[real], encoder.embed(inputs)[real])
    if family != "albert":
        torch.testing.assert_close(everything.embeddings[real], theirs.hidden_states[0][real])

    vector = encoder(inputs).pooled
    torch.testing.assert_close(vector, their_vector)
    direction = torch.randn(vector.shape, generator=torch.Generator().manual_seed(0))
    vector.backward(direction)
    their_vector.backward(direction)
    for name, weight in encoder.model.named_parameters():
        gradient = torch.zeros_like(weight) if weight.grad is None else weight.grad
        torch.testing.assert_close(gradient, reference.get_parameter(name).grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_under_dropout_the_vector_is_distributed_as_in_transformers(backbones, family):
    encoder, _ = encoder_and_inputs(backbones(family))
    tokens = Tokenizer.from_transformers(load_tokenizer(backbones(family)), False)(TEXTS[:2] * 2000, None, 40)
    inputs = tokens.inputs(np.arange(4000))
    torch.manual_seed(0)
    with torch.no_grad():
        ours, theirs = (encoder.train()(batch).pooled.view(2000, 2, -1) for batch in (inputs, dict(inputs)))
    assert ((ours.mean(0) - theirs.mean(0)).abs() < 0.15 * theirs.std(0)).all()
    assert (ours.std(0) / theirs.std(0)).mean().item() == pytest.approx(1, abs=0.025)


def test_dropout_masks_have_the_rate_follow_the_seed_and_are_unrelated():
    layer, ones = torch.nn.Dropout(0.25), torch.ones(100_000)
    torch.manual_seed(0)
    first, second = dropout(ones, layer), dropout(ones, layer)
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (first == 0).float().mean().item() == pytest.approx(0.25, abs=0.005)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.015
    dropout(torch.ones(5_000_000), layer)  # makes the stored sequence grow
    torch.manual_seed(0)
    assert torch.equal(dropout(ones, layer), first)
    assert torch.equal(dropout(ones, layer.eval()), ones)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_long_texts_get_the_tokens_that_transformers_gives_them(backbones, family):
    texts = [
        "very good " * 500,
        "a" + " " * 900 + "great pizza",
        "z" * 300 + " is good",
        "is  very \n dry " * 99,
    ]
    theirs = AutoTokenizer.from_pretrained(backbones(family))
    ours = Tokenizer.from_transformers(theirs, False)(texts, None, 12).inputs(np.arange(4))
    assert (
        ours["input_ids"].tolist() == theirs(texts, truncation=True, max_length=12, padding=True)["input_ids"]
    )


def test_a_changed_mask_is_obeyed(backbone):
    encoder, inputs = encoder_and_inputs(backbone)
    inputs["attention_mask"] = inputs["attention_mask"].index_fill(1, torch.tensor([1]), 0)
    torch.testing.assert_close(encoder(inputs).pooled, encoder.model(**inputs).pooler_output)


@pytest.mark.parametrize(("family", "limit"), [("bert", 66), ("roberta", 64)])
def test_the_longest_input_fits(backbones, family, limit):
    encoder, _ = encoder_and_inputs(backbones(family))
    assert encoder.max_positions == limit
    assert encoder({"input_ids": torch.full((1, limit), 6)}).pooled.isfinite().all()


def test_half_precision_weights_load_as_float32(backbone, tmp_path):
    AutoModel.from_pretrained(backbone).half().save_pretrained(tmp_path)
    assert load_encoder(str(tmp_path))[0].dtype == torch.float32


def test_a_folder_with_no_vocabulary_is_refused(backbone, tmp_path):
    shutil.copytree(backbone, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "vocab*"))
    with pytest.raises(UserError, match="vocabulary"):
        load_tokenizer(str(tmp_path / "bare"))


def test_a_decoder_is_refused(tmp_path):
    with pytest.raises(UserError, match="not a text encoder"):
        load_encoder(str(write_backbone(tmp_path, "bert", is_decoder=True)))
