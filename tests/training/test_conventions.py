"""An encoder is read as it was trained."""

import json

import numpy as np
import pytest
import torch
from support import BUILT_IN, TEXTS, as_sentence_encoder, opinions, small_fit
from transformers import AutoModel, AutoTokenizer

from ctl_lightning import Classifier, UserError
from ctl_lightning.encoders import conventions
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.pretrained import load_encoder, load_tokenizer
from ctl_lightning.encoders.tokenizer import Tokenizer
from ctl_lightning.runs.load import load_model

PROMPTS = "config_sentence_transformers.json"


def fitted(backbone, **arguments):
    return Classifier("SFT", backbone=backbone, max_epochs=1, method_args=arguments).fit(*opinions(20))


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "albert"])
def test_the_mean_and_its_gradient_equal_transformers(backbones, family):
    encoder, reference = (
        Encoder(load_encoder(backbones(family))[0], "mean"),
        AutoModel.from_pretrained(backbones(family)),
    )
    tokenizer = Tokenizer.from_transformers(load_tokenizer(backbones(family)), False)
    inputs = tokenizer(TEXTS, None, 40).inputs(np.arange(len(TEXTS)))
    states = reference(**inputs).last_hidden_state
    theirs = torch.stack([own[:length].mean(0) for own, length in zip(states, inputs.lengths, strict=True)])
    ours = encoder(inputs).pooled
    torch.testing.assert_close(ours, theirs)
    for vector in (ours, theirs):
        vector[:, 0].sum().backward()
    torch.testing.assert_close(
        *(m.get_input_embeddings().weight.grad for m in (encoder.model, reference)), atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize(
    ("mode", "asked", "used"),
    [
        ("mean_tokens", "auto", "mean"),
        ("cls_token", "auto", "cls"),
        ("mean_tokens", "pooler", "pooler"),
        (None, "auto", "pooler"),
    ],
)
def test_the_pooling_follows_the_models_files(backbone, tmp_path, mode, asked, used):
    folder = as_sentence_encoder(backbone, tmp_path / "encoder", mode) if mode else backbone
    fitted(folder, pooling=asked).save(tmp_path / "run")
    assert load_model(tmp_path / "run").members[0].encoder.pooling == used
    assert fitted(tmp_path / "run").model_.encoder.pooling == used


@pytest.mark.parametrize(
    ("files", "prefix"),
    [
        ({"README.md": "texts = ['query: how much', \"passage: as a rule\"]"}, "query: "),
        ({"README.md": "Use `classification: text` or `search_query: text`."}, "classification: "),
        ({"README.md": "print('query: ', query)"}, ""),
        ({PROMPTS: json.dumps({"prompts": {"query": "Find: ", "document": ""}})}, ""),
        ({PROMPTS: json.dumps({"prompts": {"query": "q: ", "document": "d: "}})}, "q: "),
        ({PROMPTS: json.dumps({"prompts": {"query": "q: ", "Classification": "Sort: "}})}, "Sort: "),
        ({PROMPTS: json.dumps({"prompts": {"all": "a: "}, "default_prompt_name": "all"})}, "a: "),
    ],
)
def test_the_prefix_follows_the_models_files(backbone, tmp_path, files, prefix):
    assert conventions.sentence_prefix(as_sentence_encoder(backbone, tmp_path / "encoder", **files)) == prefix


@pytest.mark.parametrize("pairs", [None, ["is good", "no"]])
def test_a_prefix_reads_as_if_it_were_typed_before_the_first_text(backbone, tmp_path, pairs):
    settings = json.dumps({"prompts": {"classification": "our sushi "}})
    folder = as_sentence_encoder(backbone, tmp_path / "encoder", **{PROMPTS: settings})
    fitted(folder).save(tmp_path / "run")
    theirs = AutoTokenizer.from_pretrained(backbone)(
        [f"our sushi {text}" for text in TEXTS[:2]], pairs, padding=True
    )
    for model in (load_model(tmp_path / "run"), fitted(tmp_path / "run").trained_):
        ours = model.members[0].tokenizer(TEXTS[:2], pairs, 40).inputs(np.arange(2))
        assert {name: ids.tolist() for name, ids in ours.items()} == {name: theirs[name] for name in ours}
    assert fitted(folder, text_prefix="").trained_.members[0].text_prefix == ""
    with pytest.raises(UserError, match="Leave text_prefix out"):
        fitted(tmp_path / "run", text_prefix="the ")


def test_damaged_files_are_named(backbone, tmp_path):
    with pytest.raises(UserError, match="sentence-transformers files"):
        fitted(as_sentence_encoder(backbone, tmp_path / "encoder", **{"modules.json": "{"}))


@pytest.mark.parametrize("config", ["sft", "sft0", "swa", "wise", "ctl", "ctl-c", "ctl-n", "ctl-phi"])
def test_the_papers_configs_ignore_the_newer_defaults(command, config):
    out = command(
        "fit", "--config", config, "--config", "minilm", "--data", "GrammarShift", "--print_config"
    ).out
    assert all(line in out for line in ("pooling: pooler", "head_start: random", "calibrate: false"))


@pytest.mark.slow
@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method_trains_on_the_mean_of_windows(command, sentence_encoder, method, tmp_path):
    windows = ["--model.long_texts", "windows", "--model.max_length", 6]
    command(*small_fit(method, sentence_encoder), *windows, "--output", tmp_path)
    model, opening = load_model(tmp_path), "the pizza was " * 3
    assert model.members[0].encoder.pooling == "mean"
    great, awful = model.predict_proba([opening + "great", opening + "awful"])
    assert np.abs(great - awful).max() > 1e-7
    np.testing.assert_allclose(model.predict_proba([*TEXTS, opening + "great"])[-1], great, atol=1e-5)
