"""Encoders whose tokenizer or layers differ from BERT's."""

import numpy as np
import pytest
import transformers
from support import TEXTS, small_fit, write_backbone
from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, trainers

from ctl_lightning.runs.load import load_model

CLEAN = ["the was great", "a café  was   naïve", "寿司 was stale"]


def write_byte_level_tokenizer(folder):
    """As ModernBERT's: runs of spaces are added tokens, which are matched after normalizing."""
    backend = Tokenizer(models.BPE())
    backend.normalizer, backend.pre_tokenizer = (
        normalizers.NFC(),
        pre_tokenizers.ByteLevel(add_prefix_space=False),
    )
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=["[PAD]"], initial_alphabet=alphabet, show_progress=False)
    backend.train_from_iterator([*CLEAN, "the pizza"], trainer)
    backend.add_tokens([AddedToken(" " * count, normalized=True) for count in (2, 3, 4)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]").save_pretrained(folder)
    return backend


@pytest.mark.slow
def test_erasing_leaves_a_modernbert_the_tokens_of_the_clean_text(command, tmp_path):
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 0)
    folder = write_backbone(tmp_path / "backbone", "modernbert", vocab_size=400, **ids)
    plain = write_byte_level_tokenizer(folder)
    command(*small_fit("Deconfound", folder, epochs=1), "--output", tmp_path / "run")
    erasing = Tokenizer.from_str(load_model(tmp_path / "run").members[0].tokenizer.definition)
    for text in CLEAN:
        assert erasing.encode(text).ids == plain.encode(text).ids
    assert erasing.encode("the pizza was great").ids == plain.encode(CLEAN[0]).ids


@pytest.mark.parametrize("method", ["SFT", "CTL"])
def test_eurobert_trains_and_predicts(command, method, tmp_path):
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "mask_token_id"), 0)
    folder = write_backbone(tmp_path / "backbone", "eurobert", num_key_value_heads=2, **ids)
    command(*small_fit(method, folder, epochs=1), "--output", tmp_path / "run")
    model = load_model(tmp_path / "run")
    np.testing.assert_allclose(
        model.predict_proba(TEXTS), model.predict_proba(TEXTS, batch_size=1), atol=1e-5
    )
