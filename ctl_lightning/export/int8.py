"""The export's graph with the fast engine's layers in it, checked against the float model."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
import torch
from scipy.special import ndtr
from torch import Tensor, nn

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.graph import graph_of
from ctl_lightning.encoders.runtime import rows_of, tables_of
from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.estimates.words import Texts
from ctl_lightning.export.onnx_model import answers_of, expected_of, session_of, traced
from ctl_lightning.model.engine import gauge_for, obstacle_in, rounding_error
from ctl_lightning.model.model import Model
from ctl_lightning.runs.reopen import stored_data

_DOMAIN = "ctl_lightning"
_MOST_CHANGED = 0.02
_MOST_TEXTS = 500


class _Placeholder(nn.Module):
    """Looks the embeddings up in half precision, and leaves one node where the layers will go."""

    def __init__(self, encoder: Encoder, name: str) -> None:
        super().__init__()
        self.encoder, self.name = encoder, name
        self.tables = nn.ParameterList(table.half() for table in tables_of(encoder.model))

    def forward(self, inputs: Inputs) -> Tensor:
        ids = inputs["input_ids"]
        rows = rows_of(self.encoder.model, list(self.tables), ids, inputs.get("token_type_ids", ids * 0))
        operands = [torch.stack(rows).float().sum(0), inputs["attention_mask"]]
        shape = ids.shape[0], self.encoder.hidden_size
        return torch.onnx.ops.symbolic(
            f"{_DOMAIN}::{self.name}", operands, dtype=torch.float32, shape=shape, version=1
        )


def write_int8(model: Model, path: Path) -> None:
    why = obstacle_in(model)
    require(not why, f"Cannot quantize, since {why}. Leave --quantize out.")
    encoders = {f"Member{place}": member.encoder for place, member in enumerate(model.members)}
    whole = traced(model, [_Placeholder(encoder, name) for name, encoder in encoders.items()]).model_proto
    nodes = [each for node in whole.graph.node for each in _filled_in(node, encoders, whole)]
    require(
        len(nodes) > len(whole.graph.node),
        f"Cannot quantize, since {model.record.method} reads more than a text's vector. Leave --quantize out.",
    )
    del whole.graph.node[:]
    whole.graph.node.extend(nodes)
    for opset in whole.opset_import:
        if opset.domain == _DOMAIN:
            opset.domain = "com.microsoft"
    onnx.save(whole, path)
    _check(model, path)


def _filled_in(
    node: onnx.NodeProto, encoders: dict[str, Encoder], whole: onnx.ModelProto
) -> list[onnx.NodeProto]:
    if node.domain != _DOMAIN:
        return [node]
    encoder, prefix = encoders[node.op_type], f"{node.name}/"
    own = onnx.compose.add_prefix(
        graph_of(encoder.model, encoder.pooling == "mean", is_padded=True), prefix
    ).graph
    whole.graph.initializer.extend(own.initializer)
    ends = [
        (node.input[0], f"{prefix}summed"),
        (node.input[1], f"{prefix}mask"),
        (f"{prefix}vectors", node.output[0]),
    ]
    summed, mask, vectors = (onnx.helper.make_node("Identity", [source], [target]) for source, target in ends)
    return [summed, mask, *own.node, vectors]


def _check(model: Model, path: Path) -> None:
    """Some texts show how far rounding moves an answer, and the snapshot how many answers are that close."""
    session = session_of(path)
    texts, task = _texts_to_try(model), model.task
    exact = expected_of(model, texts)
    rounded = np.concatenate([answers_of(session, model, texts.at([row])) for row in range(len(texts))])
    error, usual = rounding_error(model, exact, rounded), exact
    if model.record.snapshot:
        usual = model.held_out().probabilities
    changed = float(ndtr(-task.margins(usual) / max(error, 1e-9)).mean())
    require(
        changed <= _MOST_CHANGED,
        f"In int8, about {changed:.1%} of this model's answers would change, which is over {_MOST_CHANGED:.0%}. "
        "So nothing was written. Leave --quantize out.",
    )
    log.info(f"In int8, about {changed:.1%} of the answers change, going by {len(texts):,} texts.")


def _texts_to_try(model: Model) -> Texts:
    """The run's own, if its data is at hand."""
    with suppress(UserError):
        data = stored_data(model.record, without_tests=True)
        return texts_of([*data.split("val"), *data.split("train")][:_MOST_TEXTS])
    return gauge_for(model)
