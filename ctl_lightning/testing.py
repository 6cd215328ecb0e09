"""The contract that every method and datamodule keeps, for your own tests too.

    from ctl_lightning.testing import check_method

    def test_contract(tmp_path):
        check_method(Mine, tmp_path)

It needs no network, and takes a few seconds.
"""

import random
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer

from ctl_lightning.core import registry
from ctl_lightning.core.examples import Example
from ctl_lightning.runs.fit import fit_run
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule
from ctl_lightning.training.method import Method

__all__ = ["check_datamodule", "check_method"]

_WORDS = {"bad": ("awful", "stale"), "fine": ("okay", "fair"), "good": ("great", "tasty")}
_FILLERS = ("the", "a", "was", "is", "pizza", "sushi", "and", "very", "we", "had")
_TEXTS = ["great", "the pizza was awful", "we had sushi and " * 40, "okay", "a very fair pizza", "?"]
_EPOCHS = 3


def check_method(method: type[Method] | str, folder: str | Path, **init_args: Any) -> None:
    """Fit, save, load, predict and resume on a toy task of three classes. Raises `AssertionError` on a breach.

    Args:
        method: The class, or its registered name.
        folder: An empty folder to work in.
        init_args: Arguments for the method. The backbone is a tiny random BERT unless one is given.
    """
    folder = Path(folder)
    method = registry.METHODS.find(method) if isinstance(method, str) else method
    defaults = {"lr": 1e-2, "patience": None, "selection": "last"}
    accepted = registry.defaults_of(method)
    init_args = {name: value for name, value in defaults.items() if name in accepted} | init_args
    if "backbone" not in init_args:
        init_args["backbone"] = str(_write_tiny_backbone(folder / "backbone"))
    if "audit_backbone" in accepted:
        init_args.setdefault("audit_backbone", init_args["backbone"])

    def fit(name: str, *callbacks: Callback) -> Method:
        options = {"max_epochs": _EPOCHS, "accelerator": "cpu", "devices": 1, "callbacks": list(callbacks)}
        trainer = fit_run(
            method(**init_args), _ToyData(), 1, options, RunFolder(folder / name), {}, resume=True
        )
        assert isinstance(trainer.lightning_module, Method)
        return trainer.lightning_module

    start = _StartingWeights()
    trained = fit("whole", start)
    moved = any(not torch.equal(weight, start.weights[name]) for name, weight in trained.named_parameters())
    assert moved, "Training changed no weight."

    loaded = Method.load_from_checkpoint(RunFolder(folder / "whole").best)
    assert type(loaded) is method, f"The checkpoint loads as {type(loaded).__name__}."
    expected = loaded.predict_proba(_TEXTS)
    assert expected.shape == (len(_TEXTS), len(_WORDS)), f"The probabilities have the shape {expected.shape}."
    assert np.isfinite(expected).all(), "Some probabilities are not numbers."
    if trained.hparams["selection"] == "last":
        _assert_same(trained.predict_proba(_TEXTS), expected, "The loaded model differs from the trained one")
    _assert_same(loaded.predict_proba(_TEXTS), expected, "Predicting twice gives different answers")
    if loaded.batch_independent:
        alone = loaded.predict_proba(_TEXTS[::-1], batch_size=1)[::-1]
        _assert_same(alone, expected, "A text's answer depends on its batch")

    try:
        fit("cut", _Cut())
    except _CutError:
        fit("cut")
    for name in ("best.ckpt", "last.ckpt"):
        whole, resumed = (
            torch.load(folder / run / name, weights_only=True)["state_dict"] for run in ("whole", "cut")
        )
        different = [key for key in whole if not torch.equal(whole[key], resumed[key])]
        assert not different, (
            f"After a resume, {name} differs in {different[0]}. Keep state in `training_state`."
        )


def check_datamodule(datamodule: DataModule) -> None:
    """Check that the splits are well formed, follow from the seed alone, and keep training texts apart."""
    datamodule.load(1)
    splits = datamodule.splits
    assert set(FIT_SPLITS) <= set(splits), f"The splits {list(splits)} lack train or val."
    for name, examples in splits.items():
        well_formed = all(
            isinstance(e, Example) and isinstance(e.text, str) and isinstance(e.label, str) for e in examples
        )
        assert well_formed, f"{name} must hold Examples whose text and label are strings."
    training = {(example.text, example.pair) for example in splits["train"]}
    for name in splits.keys() - {"train"}:
        assert training.isdisjoint((e.text, e.pair) for e in splits[name]), f"{name} holds training texts."
    datamodule.load(1)
    assert datamodule.splits == splits, "The same seed gave other splits."


class _ToyData(DataModule):
    def __init__(self) -> None:
        super().__init__(batch_size=16)

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        rng = random.Random(seed)

        def example(label: str) -> Example:
            words = [*rng.choices(_FILLERS, k=rng.randrange(14)), rng.choice(_WORDS[label])]
            return Example(" ".join(rng.sample(words, len(words))), label, group=rng.choice("xy"))

        sizes = {"train": 23, "val": 7}
        return {
            name: [example(label) for label in _WORDS for _ in range(size)] for name, size in sizes.items()
        }


class _StartingWeights(Callback):
    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.weights = {name: weight.detach().clone() for name, weight in pl_module.named_parameters()}


class _CutError(Exception):
    pass


class _Cut(Callback):
    """Stops the run in the middle of its second epoch."""

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if trainer.current_epoch == 1 and batch_idx == 1:
            raise _CutError


def _assert_same(actual: np.ndarray, expected: np.ndarray, fault: str) -> None:
    gap = np.abs(actual - expected).max()
    assert gap < 1e-5, f"{fault}, by up to {gap:.2g}."


def _write_tiny_backbone(folder: Path) -> Path:
    from transformers import BertConfig, BertModel, BertTokenizer

    from ctl_lightning.encoders.pretrained import quiet_transformers

    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *_FILLERS,
        *(w for ws in _WORDS.values() for w in ws),
    ]
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    with quiet_transformers(), torch.random.fork_rng([]):
        torch.manual_seed(0)
        BertModel(config).save_pretrained(folder)
        BertTokenizer(vocab={word: position for position, word in enumerate(words)}).save_pretrained(folder)
    return folder
