"""The ONNX graph of a method's `forward`, checked against it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.export.weights import input_names
from ctl_lightning.training.batch import Inputs
from ctl_lightning.training.method import Method

TOLERANCE = 1e-4
# What transformers' tokenizers call the text of each window.
_OWNERS = "overflow_to_sample_mapping"
_LARGEST_SINGLE_FILE = 1_900_000_000  # protobuf stops at 2 GiB
# Other sizes than the trace saw: one short text, and a batch with an over-long one.
_PROBES = (["ok"], ["not bad at all", "it was a long wait, " * 200, "no", "the staff were kind", "?"])


class _Probabilities(nn.Module):
    def __init__(self, model: Method) -> None:
        super().__init__()
        self.model, self.names = model, input_names(model)

    def forward(self, *tensors: Tensor) -> Tensor:
        inputs = Inputs(zip(self.names, tensors, strict=False))
        logits = self.model(inputs)
        if self.model.reads_windows:
            # There are no more texts than windows, and the rows that no text takes are dropped.
            owners = tensors[-1]
            logits = self.model.joined(logits, owners, inputs["attention_mask"].sum(1), owners.shape[0])
            logits = logits[torch.arange(owners.shape[0]) <= owners.max()]
        return self.model.task.probabilities(logits)


def write_onnx(model: Method, path: Path) -> None:
    example = _inputs(model, ["a first text to trace with", "a second one", "a third"])
    sizes = tuple(dict.fromkeys(range(tensor.ndim), torch.export.Dim.DYNAMIC) for tensor in example.values())
    model.encoder.packs = False
    try:
        with _quiet():
            program = torch.onnx.export(
                _Probabilities(model).eval(),
                tuple(example.values()),
                input_names=list(example),
                output_names=["probabilities"],
                dynamic_shapes=(sizes,),
                dynamo=True,
                verbose=False,
            )
    except Exception as error:  # a plug-in's forward can do anything
        raise UserError(
            f"{type(model).__name__}.forward cannot be traced to ONNX: {first_line(error.__cause__ or error)}. "
            "Write it with tensor operations only, with no branch on their values."
        ) from error
    finally:
        model.encoder.packs = True
    assert program is not None
    graph = program.model.graph
    program.rename_axes(dict(zip(graph.inputs[0].shape, ("batch", "length"), strict=True)))  # type: ignore[arg-type]
    for node in graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    size = sum(tensor.nbytes for tensor in model.state_dict().values())
    program.save(path, external_data=size > _LARGEST_SINGLE_FILE)
    _check(model, path)


def write_int8(source: Path, target: Path) -> None:
    """Weights in eight bits; activations are scaled batch by batch when it runs."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    graph = onnx.load(source)
    del graph.graph.value_info[:]  # the quantiser transposes weights, and then trips over their old shapes
    with _quiet(), TemporaryDirectory() as folder:
        onnx.save(graph, Path(folder) / source.name, save_as_external_data=True)
        # The reduced range keeps CPUs without VNNI from overflowing.
        quantize_dynamic(
            Path(folder) / source.name,
            target,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )


def _check(model: Method, path: Path) -> None:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for texts in _PROBES:
        (exported,) = session.run(None, {name: ids.numpy() for name, ids in _inputs(model, texts).items()})
        own = model.task.probabilities(torch.from_numpy(model.raw_logits(texts, _pairs(model, texts))))
        gap = np.abs(exported - own.numpy()).max()
        require(
            gap <= TOLERANCE,
            f"The ONNX graph differs from {type(model).__name__}'s own answers by {gap:.1g}, so nothing was "
            "written. Make its forward deterministic, and independent of the batch's shape.",
        )


def _inputs(model: Method, texts: list[str]) -> dict[str, Tensor]:
    arguments, owners = (texts, _pairs(model, texts), model.max_length), {}
    if model.reads_windows:
        whole = model.tokenizer.in_windows(*arguments)
        tokens = whole.windows
        owners[_OWNERS] = torch.from_numpy(np.repeat(np.arange(len(texts)), whole.counts))
    else:
        tokens = model.tokenizer(*arguments)
    inputs = tokens.inputs(np.arange(len(tokens.lengths)))
    return {
        name: inputs.get(name, torch.zeros_like(inputs["input_ids"])) for name in input_names(model)
    } | owners


def _pairs(model: Method, texts: list[str]) -> list[str] | None:
    return texts[::-1] if model.uses_pairs else None


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantiser warn about things that do not concern this graph."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), redirect_stderr(StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
