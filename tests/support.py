"""Tiny encoders and corpora, and short command lines."""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from ctl_lightning.core.registry import METHODS, defaults_of
from ctl_lightning.shifts import lexicon

REPOSITORY = Path(__file__).parent.parent
# On a single backbone Auto is Deconfound, so it has tests of its own.
BUILT_IN = [
    name
    for name, entry in METHODS.entries.items()
    if entry.module.startswith("ctl_lightning.") and name != "Auto"
]
# On `small_fit`'s few texts an audit finds nothing, and a cut in the second epoch should meet JTT's second stage.
SMALL_ARGUMENTS = {
    "Deconfound": {"shortcuts": ["pizza"], "offset": "all"},
    "JTT": {"first_epochs": 1},
    "DFR": {"refits": 2},
}
# SFT, and the methods whose loss draws on the whole step or on what one process found.
ACROSS_DEVICES = ("SFT", "GroupDRO", "MMD", "Deconfound")
DEBERTA = {
    "relative_attention": True,
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_buckets": 8,
    "pos_att_type": ["p2c", "c2p"],
    "position_biased_input": False,
    "type_vocab_size": 0,
}
TEXTS = [
    "great",
    "the pizza was not tasty",
    "our sushi is very stale and " * 30,
    "",
    "naïve 寿司 [PAD] <pad>",
]


class Outcome(NamedTuple):
    out: str
    err: str


def small_fit(method, backbone, epochs=2):
    own = SMALL_ARGUMENTS.get(method, {})
    return [
        *("fit", "--model", method, "--model.backbone", str(backbone), "--model.lr", "5e-3"),
        *("--data", "GrammarShift", "--data.train_per_class", "50", "--data.test_per_class", "21"),
        *("--data.batch_size", "16", "--trainer.max_epochs", str(epochs)),
        *(f"--model.{name}={value}" for name, value in own.items()),
    ]


def python(*words, code=0, **options):
    done = subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == code, done.stderr
    return Outcome(done.stdout, done.stderr)


def load_method(run):
    from ctl_lightning.methods import Method
    from ctl_lightning.runs.load import open_checkpoint

    return Method.from_checkpoint(open_checkpoint(run))


def weights_in(path):
    import torch

    return torch.load(path, weights_only=True)["state_dict"]


def assert_same_weights(first, second):
    import torch

    torch.testing.assert_close(weights_in(first), weights_in(second), rtol=0, atol=0)


def fit_up_to_first_step(model, data):
    """Leaves the model as training finds it."""
    import pytest
    from lightning import Callback

    from ctl_lightning.runs.fit import fit_in_memory

    class Stop(Callback):
        def on_train_batch_start(self, *_):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        fit_in_memory(model, data, 1, {"callbacks": [Stop()]})
    return model


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def review_rows(site, per_class=300, classes=2):
    rng = random.Random(site)
    rows = []
    for number in range(per_class * classes):
        label = number % classes
        words = ["The", site, str(number), "and", "the", rng.choice(lexicon.ADJECTIVES[label % 2])]
        words += rng.choices(["pizza", "was", "other", "band", "very", "sushi"], k=rng.randrange(50))
        rows.append({"text": " ".join(words), "label": label})
    return rows


def write_reviews(path, site):
    path.write_text("".join(json.dumps(row) + "\n" for row in review_rows(site)))
    return path


def as_sentence_encoder(backbone, folder, mode="mean_tokens", **files):
    """A copy of the backbone, with the files that sentence-transformers adds."""
    shutil.copytree(backbone, folder)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({f"pooling_mode_{mode}": True}))
    modules = [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]
    (folder / "modules.json").write_text(json.dumps(modules))
    for name, text in files.items():
        (folder / name).write_text(text)
    return str(folder)


def opinions(size, seed=0, noise=0.0):
    """Distinct texts, of which every other is good, and their labels. `noise` is the share of wrong ones."""
    rng = random.Random(seed)
    texts = {}
    while len(texts) < size:
        label = len(texts) % 2
        words = [
            *rng.choices(["pizza", "was", "the", "very", "sushi", "our"], k=5),
            *[("awful", "great")[label]] * 2,
        ]
        texts.setdefault(" ".join(rng.sample(words, 7)), label ^ (rng.random() < noise))
    return list(texts), list(texts.values())


def write_jsonl(path, texts, labels):
    rows = ({"text": text, "label": label} for text, label in zip(texts, labels, strict=True))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def table_fit(method, backbone, train, epochs=2):
    return [
        *("fit", "--model", method, "--model.backbone", backbone, "--model.lr", "3e-3"),
        *("--data", "TextTable", "--data.train", train, "--trainer.max_epochs", epochs),
        *(["--model.shortcuts", "[pizza]"] if "shortcuts" in defaults_of(METHODS.find(method)) else []),
    ]


def write_backbone(folder, family, **settings):
    import torch
    import transformers

    phrases = [*lexicon.TARGETS, *lexicon.NOUN_PHRASES, *lexicon.COPULAS, *lexicon.ADJECTIVAL_PHRASES, "and"]
    words = sorted(set(re.findall(r"\w+", str(phrases).lower())))
    if family == "roberta":
        vocabulary = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *"abcdefghijklmnopqrstuvwxyz'"]
        tokenizer = transformers.RobertaTokenizer(vocab={w: i for i, w in enumerate(vocabulary)}, merges=[])
        settings |= {"type_vocab_size": 1}
    else:
        settings |= DEBERTA if family == "deberta-v2" else {}
        vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
        tokenizer = transformers.BertTokenizer(vocab={w: i for i, w in enumerate(vocabulary)})
    config = transformers.AutoConfig.for_model(
        family,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=66,
        initializer_range=0.2,
        **{"hidden_dim" if family == "distilbert" else "intermediate_size": 32},
        **({"embedding_size": 8} if family == "albert" else {}),
        **{"vocab_size": len(vocabulary)} | settings,
    )
    torch.manual_seed(0)
    # As published: RoBERTa comes without a pooler.
    model = transformers.AutoModel.from_config(
        config, **({"add_pooling_layer": False} if family == "roberta" else {})
    )
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)  # zeros would hide a forgotten bias
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def browser_page():
    """A context manager for a page in Debian's Chromium. It skips the test without one."""
    import contextlib
    import os

    import pytest

    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    @contextlib.contextmanager
    def opened():
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        with sync_playwright() as driver:
            options = {"executable_path": shutil.which("chromium"), "args": ["--disable-quic"]}
            yield driver.chromium.launch(chromium_sandbox=not is_root, **options).new_page()

    return opened()
