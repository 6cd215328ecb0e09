"""Long texts in windows."""

import random
import re

import numpy as np
import pytest
import torch
from pytest import approx
from support import TEXTS, python, table_fit, write_jsonl
from transformers import AutoTokenizer

from ctl_lightning import Classifier
from ctl_lightning.encoders import windows
from ctl_lightning.encoders.pretrained import load_tokenizer
from ctl_lightning.encoders.tokenizer import Tokenizer

FILLER = ["pizza", "was", "the", "very", "sushi", "our"]
WINDOWS = {"long_texts": "windows"}


def needles(size, length, seed=0):
    """Every other text holds the word "awful", once and anywhere."""
    rng = random.Random(seed)
    texts = [rng.choices(FILLER, k=length) for _ in range(size)]
    for words in texts[1::2]:
        words[rng.randrange(length)] = "awful"
    return [" ".join(words) for words in texts], [0, 1] * (size // 2)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_windows_hold_every_token_in_order_and_overlap(backbones, family):
    tokenizer, texts = (
        Tokenizer.from_transformers(load_tokenizer(backbones(family)), False),
        needles(2, 300)[0],
    )
    tokens = tokenizer.in_windows(["", *texts], None, 18)
    for row, text in enumerate(texts, 1):
        inputs = tokens.inputs(np.array([0, row]))
        assert set(inputs.later.owners.tolist()) == {1}
        read = inputs["input_ids"][1, 1:-1].tolist()
        for part in inputs.later.batches:
            for ids, length in zip(part["input_ids"].tolist(), part.lengths, strict=True):
                assert ids[1:3] == read[-2:]
                read += ids[3 : length - 1]
        assert read == AutoTokenizer.from_pretrained(backbones(family))(text)["input_ids"][1:-1]


def test_joining_by_hand():
    values, owners, sizes = torch.tensor([[1.0], [5], [-2]]), torch.tensor([0, 1, 0]), torch.tensor([3, 9, 1])
    assert windows.mean_by_text(values, owners, sizes[:, None], 2)[:, 0].tolist() == approx([0.25, 5])


def test_both_texts_of_a_pair_are_read_whole(backbone):
    tokenizer = Tokenizer.from_transformers(load_tokenizer(backbone), True)
    long = "the pizza was very " * 9
    for first, second in [
        (long + "great", "awful"),
        ("great", long + "awful"),
        (long + "great", long + "awful"),
    ]:
        tokens = tokenizer.in_windows([first], [second], 16).windows
        read = tokens.inputs(np.arange(len(tokens.lengths)))["input_ids"]
        words = load_tokenizer(backbone).batch_decode(read)
        assert any("great" in own and "awful" in own for own in words)


def test_gradients_are_the_same_when_windows_are_computed_again(backbone, monkeypatch):
    model = (
        Classifier("SFT", backbone=backbone, max_epochs=1, max_length=8, method_args=WINDOWS)
        .fit(*needles(8, 9))
        .model_
    )
    inputs = model.tokenizer.in_windows(needles(2, 200)[0], None, 8).inputs(np.arange(2))

    def gradient(held):
        monkeypatch.setattr(windows, "_BATCHES_HELD", held)
        torch.manual_seed(0)
        return torch.autograd.grad(
            model.train()(inputs)[:, 0].sum(), model.encoder.model.get_input_embeddings().weight
        )

    torch.testing.assert_close(gradient(0), gradient(100))


def test_only_a_given_max_length_cuts_texts(command, backbone, tmp_path):
    fit = table_fit("SFT0", backbone, write_jsonl(tmp_path / "long.jsonl", *needles(20, 100)), 1)
    assert "long_texts: windows" in command(*fit, "--model.max_length", 20, "--output", tmp_path / "cut").err
    assert "warning" not in command(*fit, "--output", tmp_path / "whole").err


@pytest.mark.slow
@pytest.mark.parametrize(("method", "pairs"), [("SFT", False), ("CTL", True)])
def test_the_cards_recipe_gives_predicts_answers(command, sentence_encoder, method, pairs, tmp_path):
    def rows(texts):
        return [(text, "our sushi") for text in texts] if pairs else texts

    texts, labels = needles(60, 30)
    model = Classifier(
        method, sentence_encoder, max_epochs=1, max_length=20, method_args=WINDOWS | {"text_prefix": "our"}
    )
    model.fit(rows(texts), labels).save(tmp_path / "run")
    command("export", "--ckpt_path", tmp_path / "run", "--output", tmp_path / "export")
    recipe = re.search(r"(?s)```python\n(.*?)```", (tmp_path / "export" / "README.md").read_text())[1]
    tried = [*TEXTS[:3], *needles(2, 400)[0]]
    recipe = recipe.replace('["a text"]', repr(tried)).replace('["its pair"]', repr(["our sushi"] * 5))
    python("-c", f"{recipe}import numpy; numpy.save('answers', probabilities)", cwd=tmp_path / "export")
    np.testing.assert_allclose(
        np.load(tmp_path / "export" / "answers.npy"), model.predict_proba(rows(tried)), atol=1e-5
    )
