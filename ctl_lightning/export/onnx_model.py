"""The ONNX graph of a model, checked against it."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxscript import ir
from torch import Tensor, nn

from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.encoders.tokens import Inputs, WindowedTokens
from ctl_lightning.estimates.words import Texts
from ctl_lightning.export.weights import input_names, prefix_of
from ctl_lightning.model.member import Member
from ctl_lightning.model.model import Model

TOLERANCE = 1e-4
# What transformers' tokenizers call the text of each window.
_OWNERS = "overflow_to_sample_mapping"
_LARGEST_SINGLE_FILE = 1_900_000_000  # protobuf stops at 2 GiB
# Other sizes than the trace saw: one short text, and a batch with an over-long one.
_PROBES = (["ok"], ["not bad at all", "it was a long wait, " * 200, "no", "the staff were kind", "?"])


class _Probabilities(nn.Module):
    """The model from its tokenizer's outputs on. An adapted one's shortcuts are read from the text, so not here."""

    def __init__(self, model: Model, stand_ins: Sequence[nn.Module]) -> None:
        super().__init__()
        self.model, self.stand_ins = model, nn.ModuleList(stand_ins)
        self.parts = nn.ModuleList(part for own in model.members for part in (own.encoder, own.head))

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        model, given, parts = self.model, iter(tensors), list[Tensor]()
        for place, member in enumerate(model.members):
            inputs = Inputs({name: next(given) for name in input_names(member)})
            encoded = member.encode_windows(inputs, *self.stand_ins[place : place + 1])
            if member.reads_windows:
                # There are no more texts than windows, and the rows that no text takes are dropped.
                rows, sizes = torch.arange(encoded.shape[0]), inputs["attention_mask"].sum(1, keepdim=True)
                owners = torch.cat([next(given), rows])[rows]  # where none are given, each row is a text
                encoded = member.joined(encoded, owners, sizes, encoded.shape[0])[rows <= owners.max()]
            if parts:
                torch._check(encoded.shape[0] == parts[0].shape[0])  # noqa: SLF001
            parts.append(encoded)
        by_member, vectors = model.parted(torch.cat(parts, dim=1))
        probabilities = model.task.link(model.calibrated(by_member.sum(1), vectors)).exp()
        if model.record.familiarity is None:
            return (probabilities,)
        return probabilities, model.record.familiarity(vectors)


def write_onnx(model: Model, path: Path) -> None:
    size = sum(tensor.nbytes for tensor in model.weights.values())
    traced(model).save(path, external_data=size > _LARGEST_SINGLE_FILE)
    session = session_of(path)
    for probe in _PROBES:
        texts = _texts(model, probe)
        gap = np.abs(answers_of(session, model, texts) - expected_of(model, texts)).max()
        require(
            gap <= TOLERANCE,
            f"The ONNX graph differs from {model.record.method}'s own answers by {gap:.1g}, so nothing was "
            "written. Make its forward deterministic, and independent of the batch's shape.",
        )


def traced(model: Model, stand_ins: Sequence[nn.Module] = ()) -> Any:
    """`stand_ins`, one for each member, take the place of the encoders' layers."""
    example = _inputs(model, _texts(model, ["a first text to trace with", "a second one", "a third"]))
    sizes = tuple(dict.fromkeys(range(tensor.ndim), torch.export.Dim.DYNAMIC) for tensor in example.values())
    try:
        with _quiet():
            program: Any = torch.onnx.export(
                _Probabilities(model, stand_ins).eval(),
                tuple(example.values()),
                input_names=list(example),
                output_names=["probabilities", *["familiarity"] * bool(model.record.familiarity)],
                dynamic_shapes=(sizes,),
                dynamo=True,
                verbose=False,
            )
    except Exception as error:  # a plug-in's forward can do anything
        raise UserError(
            f"{model.record.method}.forward cannot be traced to ONNX: {first_line(error.__cause__ or error)}. "
            "Write it with tensor operations only, with no branch on their values."
        ) from error
    graph = program.model.graph
    program.rename_axes(dict(zip(graph.inputs[0].shape, ("batch", "length"), strict=True)))
    for node in graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    for value in graph.inputs:
        if value.name.endswith(_OWNERS):  # a default makes it optional
            value.shape = ir.Shape([f"{value.name}_rows"])
            value.const_value = ir.tensor(np.zeros(0, np.int64), name=value.name)
            graph.register_initializer(value)
    return program


def session_of(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # it remarks on every input that has a default
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def answers_of(session: Any, model: Model, texts: Texts) -> np.ndarray:
    return session.run(None, {name: ids.numpy() for name, ids in _inputs(model, texts).items()})[0]


def expected_of(model: Model, texts: Texts) -> np.ndarray:
    """The model's own probabilities, short of what the model card's recipe adds."""
    outputs = model.read(texts)
    return (
        model.task.link(model.calibrated(*map(torch.from_numpy, (outputs.logits, outputs.vectors))))
        .exp()
        .numpy()
    )


def _inputs(model: Model, texts: Texts) -> dict[str, Tensor]:
    return {
        prefix_of(place) + name: tensor
        for place, member in enumerate(model.members)
        for name, tensor in _inputs_of(member, texts).items()
    }


def _inputs_of(member: Member, texts: Texts) -> dict[str, Tensor]:
    tokens, owners = member.tokens_of(texts), {}
    if isinstance(tokens, WindowedTokens):
        owners[_OWNERS] = torch.from_numpy(np.repeat(np.arange(len(texts)), tokens.counts))
        tokens = tokens.windows
    inputs = tokens.inputs(np.arange(len(tokens.lengths)))
    zeros = torch.zeros_like(inputs["input_ids"])
    # Without the lengths that the mask carries, the encoder takes transformers' own path.
    return {name: inputs.get(name, zeros).clone() for name in input_names(member)} | owners


def _texts(model: Model, texts: list[str]) -> Texts:
    return Texts(texts, texts[::-1] if model.record.uses_pairs else None)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns about things that do not concern this graph."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), redirect_stderr(StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
