"""Both engines against ONNX Runtime and OpenVINO, on one trained model. OpenVINO is measured if it is installed."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from sklearn.metrics import f1_score

from benchmarks.cell import Cell, Counts
from benchmarks.speed.jobs import MAX_LENGTH
from benchmarks.tasks.samples import load
from ctl_lightning import Classifier
from ctl_lightning.export.onnx_model import write_onnx
from ctl_lightning.export.weights import input_names
from ctl_lightning.model.model import Model

ROUNDS = 3
SHORT_WORDS = 15
#: The backbone; then how many texts are timed in a round, and how many are scored, of short texts and of reviews.
MODELS = {
    "MiniLM": ("sentence-transformers/all-MiniLM-L6-v2", (768, 2000), (192, 1000)),
    "BERT-base": ("google-bert/bert-base-uncased", (128, 600), (32, 200)),
}
_TRAINING_TEXTS, _SINGLE_TEXTS = 300, 50
_BATCH_SIZES = (4, 16, 64)
Side = Callable[[Sequence[str]], np.ndarray]


def cells(folder: Path) -> Iterator[Cell]:
    for name in MODELS:
        yield Cell(f"runtimes {name}", name, partial(_measured, folder, name))


def _measured(folder: Path, name: str) -> Counts:
    backbone, *sizes = MODELS[name]
    reviews = load(folder, "amazon")[:20_000]
    train = reviews[-_TRAINING_TEXTS:]
    exact = Classifier(
        "SFT", backbone=backbone, max_epochs=1, batch_size=16, max_length=MAX_LENGTH, verbose=False
    )
    exact.set_params(
        method_args={"head_start": "probe", "few_shot": False}, trainer_args={"accelerator": "cpu"}
    )
    exact.fit([_opening(e.text, 40) for e in train], [int(e.label) for e in train])
    found: Counts = {}
    with tempfile.TemporaryDirectory() as scratch:
        exact.save(scratch)
        ours: dict[str, Side] = {
            "exact": exact.predict_proba,
            "fast": Classifier.load(scratch, engine="fast").predict_proba,
        }
        peers = _peers(exact.model_.as_model(), Path(scratch))
        for kind, words, (timed, scored) in zip(
            ("short texts", "reviews"), (SHORT_WORDS, None), sizes, strict=True
        ):
            texts, labels = (
                [_opening(e.text, words) for e in reviews[:scored]],
                [int(e.label) for e in reviews[:scored]],
            )
            sides: dict[str, Side] = ours | {
                peer: _in_best_batches(exact.trained_, run, texts[: timed // 2])
                for peer, run in peers.items()
            }
            answers = {side: sides[side](texts).argmax(1) for side in ("exact", "fast", "ONNX Runtime int8")}
            found[kind] = {
                "seconds": _interleaved(sides, [texts[:timed]]),
                "timed": timed,
                "scored": scored,
                "f1": {side: f1_score(labels, own, average="macro") for side, own in answers.items()},
                "unchanged": {side: float((own == answers["exact"]).mean()) for side, own in answers.items()},
            }
        singly: dict[str, Side] = ours | {
            peer: partial(_in_batches, exact.trained_, run, 1) for peer, run in peers.items()
        }
        calls = [[_opening(e.text, SHORT_WORDS)] for e in reviews[:_SINGLE_TEXTS]]
        found["one text"] = {"seconds": _interleaved(singly, calls), "timed": len(calls)}
    return found


def _opening(text: str, words: int | None) -> str:
    return " ".join(text.split()[:words])


def _peers(model: Model, folder: Path) -> dict[str, Callable[[Any], Any]]:
    """The export's graphs, with as many threads as torch has."""
    whole, small = folder / "model.onnx", folder / "model.int8.onnx"
    write_onnx(model, whole)
    quantize_dynamic(whole, small, extra_options={"DefaultTensorType": 1})
    options, threads = onnxruntime.SessionOptions(), torch.get_num_threads()
    options.intra_op_num_threads = threads
    peers: dict[str, Callable[[Any], Any]] = {
        f"ONNX Runtime {kind}": partial(onnxruntime.InferenceSession(path, options).run, None)
        for kind, path in {"float32": whole, "int8": small}.items()
    }
    if find_spec("openvino"):
        import openvino

        settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
        peers["OpenVINO float32"] = openvino.Core().compile_model(whole, "CPU", settings)
    return peers


def _in_batches(model: Model, run: Callable[[Any], Any], size: int, texts: Sequence[str]) -> np.ndarray:
    """Sorted by length, and through our tokenizer."""
    member = model.members[0]
    tokens, found = member.tokenizer(texts, None, MAX_LENGTH), np.empty((len(texts), len(model.labels)))
    for rows in tokens.batches_by_length(np.arange(len(texts)), size):
        inputs = {name: ids.numpy() for name, ids in tokens.inputs(rows).items()}
        zeros = np.zeros_like(inputs["input_ids"])
        found[rows] = run({name: inputs.get(name, zeros) for name in input_names(member)})[0]
    return found


def _in_best_batches(model: Model, run: Callable[[Any], Any], texts: Sequence[str]) -> Side:
    sides: list[Side] = [partial(_in_batches, model, run, size) for size in _BATCH_SIZES]
    sides[0](texts[:8])
    return min(sides, key=lambda side: _seconds(side, [texts]))


def _interleaved(sides: dict[str, Side], calls: Sequence[Sequence[str]]) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for turn in range(ROUNDS):
        for name in list(sides)[:: -1 if turn % 2 else 1]:
            seconds[name].append(_seconds(sides[name], calls))
    return seconds


def _seconds(side: Side, calls: Sequence[Sequence[str]]) -> float:
    time.sleep(0.2)  # the last side's threads spin for a while
    start = time.perf_counter()
    for texts in calls:
        side(texts)
    return time.perf_counter() - start
