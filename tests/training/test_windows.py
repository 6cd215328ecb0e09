"""Long texts in windows."""

import random
import re

import numpy as np
import pytest
import torch
from pytest import approx
from support import TEXTS, python, table_fit, write_jsonl
from transformers import AutoTokenizer

from ctl_lightning import Classifier, Example
from ctl_lightning.training import windows
from ctl_lightning.training.pretrained import load_tokenizer
from ctl_lightning.training.tasks import OneLabel
from ctl_lightning.training.tokenizer import Tokenizer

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
    assert windows.combined(values, owners, sizes, 0.0, 2)[:, 0].tolist() == approx([0.25, 5])
    assert windows.combined(values, owners, sizes, -100.0, 2)[:, 0].tolist() == approx([-2, 5])


def test_the_focus_is_high_only_where_one_piece_decides():
    rng, targets = torch.Generator().manual_seed(0), (torch.arange(400) % 2).repeat_interleave(windows.PIECES)

    def sharpness(has_evidence):
        margins = 4.0 * has_evidence - 2 + 2 * torch.randn(1600, generator=rng)
        focus = windows.fitted_focus(torch.stack([-margins, margins], 1) / 2, targets, OneLabel(["a", "b"]))
        return float(focus[1] - focus[0])

    assert sharpness(targets) == 0
    assert sharpness(targets * (torch.arange(1600) % 4 == 0) * 2) > 2


def test_filler_is_added_only_where_it_changes_no_label(backbone):
    model = Classifier(backbone=backbone, max_epochs=1, method_args=WINDOWS).fit(*needles(8, 9)).model_
    split = model.tokenize([Example(text, str(label)) for text, label in zip(*needles(60, 5), strict=True)])

    def drawn(*focus):
        return windows.among_filler(split, model.task, torch.tensor(focus), 40, np.random.default_rng(0))

    assert drawn(0, 0) == split.examples
    assert 15 < sum(len(example.text.split()) > 5 for example in drawn(-1, 1)) < 45
    for before, after in zip(split.examples, drawn(-1, 1), strict=True):
        assert before.text in after.text
        assert after.text.count("awful") == int(after.label)


def test_gradients_are_the_same_when_windows_are_computed_again(backbone, monkeypatch):
    model = (
        Classifier(backbone=backbone, max_epochs=1, max_length=8, method_args=WINDOWS)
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


@pytest.mark.slow
def test_evidence_is_found_in_texts_far_longer_than_any_in_training(sentence_encoder):
    def accuracy(**arguments):
        model = Classifier(
            backbone=sentence_encoder, max_epochs=6, lr=5e-3, max_length=14, method_args=arguments
        )
        texts, labels = zip(*(needles(200, length) for length in (5, 9, 12)), strict=True)
        return model.fit(np.ravel(texts), np.ravel(labels)).score(*needles(40, 200, seed=1))

    assert accuracy(**WINDOWS) > 0.9
    assert accuracy() < 0.7


def test_a_fit_that_cuts_many_texts_suggests_windows(command, backbone, tmp_path):
    fit = table_fit("SFT0", backbone, write_jsonl(tmp_path / "long.jsonl", *needles(20, 100)), 1)
    assert "--model.long_texts windows" in command(*fit, "--output", tmp_path / "cut").err
    assert "warning" not in command(*fit, "--model.long_texts", "windows", "--output", tmp_path / "whole").err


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
    command("export", "--ckpt_path", tmp_path / "run", "--output", tmp_path / "export", "--quantize")
    recipe = re.search(r"(?s)```python\n(.*?)```", (tmp_path / "export" / "README.md").read_text())[1]
    tried = [*TEXTS[:3], *needles(2, 400)[0]]
    recipe = recipe.replace('["a text"]', repr(tried)).replace('["its pair"]', repr(["our sushi"] * 5))
    python("-c", f"{recipe}import numpy; numpy.save('answers', probabilities)", cwd=tmp_path / "export")
    np.testing.assert_allclose(
        np.load(tmp_path / "export" / "answers.npy"), model.predict_proba(rows(tried)), atol=1e-5
    )
