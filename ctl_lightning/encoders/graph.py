"""Writing an encoder's layers as an ONNX graph, straight from the weights. Tracing would take many seconds."""

from itertools import count
from typing import Any, NamedTuple

import numpy as np
import torch
from onnx import ModelProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from ctl_lightning.encoders import relative
from ctl_lightning.encoders.packed import Layer, is_relative, layers_of

OPSETS = {"": 18, "com.microsoft": 1}
_FUSED = ("MatMulIntegerToFloat", "MultiHeadAttention", "BiasGelu")
# Seven bits: without VNNI, a CPU adds pairs of products in 16 bits, which eight would overflow.
_LARGEST_WEIGHT = 63
_STEP, _ZERO = np.float32(1 / 127), np.uint8(128)


def graph_of(model: Any, is_mean: bool, is_int8: bool = True, is_padded: bool = False) -> ModelProto:
    """From `summed` embeddings, `[texts, length, size]`, to each text's mean or first state, `vectors`.

    If the texts are padded, it takes their `mask` too.
    """
    graph, layers = _Graph(is_int8), layers_of(model)
    inputs, mask = [helper.make_tensor_value_info("summed", TensorProto.FLOAT, None)], ""
    if is_padded:
        inputs.append(helper.make_tensor_value_info("mask", TensorProto.INT64, None))
        mask = graph.add("Cast", "mask", to=TensorProto.INT32)
    states = graph.normalised("summed", model.embeddings.LayerNorm)
    if is_relative(model.config):
        graph.measure_distances(model, states)
    for layer in layers:
        states = graph.layer(layer, states, mask, first_only=layer is layers[-1] and not is_mean)
    if is_padded and is_mean:
        weights = graph.add("Unsqueeze", graph.add("Cast", mask, to=TensorProto.FLOAT), np.array([1]))
        states = graph.add("MatMul", graph.add("LpNormalization", weights, p=1), states)
    graph.add("ReduceMean", states, np.array([1]), keepdims=0)
    graph.nodes[-1].output[0] = "vectors"
    outputs = [helper.make_tensor_value_info("vectors", TensorProto.FLOAT, None)]
    opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
    whole = helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants)
    return helper.make_model(whole, opset_imports=opsets, ir_version=8)


class _Rounded(NamedTuple):
    """States as bytes, with a scale for each token and a size for each feature."""

    values: str
    scales: str
    sizes: np.ndarray


class _Graph:
    def __init__(self, is_int8: bool) -> None:
        self._is_int8 = is_int8
        self._distances: Tensor | None = None
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._norms: dict[str, nn.LayerNorm] = {}
        self._names = map("v{}".format, count())

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are earlier values' names, or constants."""
        names, domain = [*map(self._named, inputs)], "com.microsoft" if operator in _FUSED else ""
        self.nodes.append(helper.make_node(operator, names, [next(self._names)], domain=domain, **attributes))
        return str(self.nodes[-1].output[0])

    def layer(self, layer: Layer, states: str, mask: str, first_only: bool) -> str:
        rounded = self.rounded(states)
        key, value = (self.product(rounded, linear) for linear in (layer.key, layer.value))
        queries = self.rounded(self.first_of(states)) if first_only and self._distances is None else rounded
        query, extra, scale = self.product(queries, layer.query), "", layer.heads / layer.query.out_features
        if self._distances is not None:
            scale /= relative.TERMS
            extra = self.distance_scores(layer, query, key, self._distances, scale**0.5)
        biases = torch.cat([linear.bias for linear in (layer.query, layer.key, layer.value)])
        inputs = query, key, value, biases, mask, extra
        context = self.add("MultiHeadAttention", *inputs, num_heads=layer.heads, scale=scale**0.5)
        if first_only:
            states, context = self.first_of(states), self.first_of(context)
        states = self.added_to(states, context, layer.merge, layer.attention_norm)
        expanded = self.add("BiasGelu", self.product(self.rounded(states), layer.expand), layer.expand.bias)
        return self.added_to(states, expanded, layer.contract, layer.output_norm)

    def first_of(self, states: str) -> str:
        return self.add("Gather", states, np.array([0]), axis=1)

    def measure_distances(self, model: Any, states: str) -> None:
        """The values that depend only on the texts' length, for `distance_scores`."""
        longest, length = model.config.max_position_embeddings, self.add("Shape", states, start=1, end=2)
        self._distances = relative.embeddings(model, longest)
        self._rows = [self.add(sign, np.array([longest]), length) for sign in ("Sub", "Add")]
        width = self.add("Sub", self.add("Add", length, length), np.array([1]))
        self._skew = (
            length,
            self.add("Sub", length, np.array([1])),
            self.add("Concat", np.array([0, 0, -1]), width, axis=0),
        )

    def distance_scores(self, layer: Layer, query: str, key: str, distances: Tensor, scale: float) -> str:
        """As `relative.scores`, with slices in place of strides."""
        length, start, shape = self._skew
        terms = []
        # Seen from a key, the distances run the other way.
        for states, own, table in (
            (query, layer.query, layer.key(distances)),
            (key, layer.key, layer.query(distances.flip(0).roll(-1, 0))),
        ):
            table = (scale * table).unflatten(1, (layer.heads, -1)).permute(1, 2, 0)
            states = self.add("Reshape", self.add("Add", states, own.bias), np.array([0, 0, layer.heads, -1]))
            in_reach = self.add("Slice", table, *self._rows, np.array([2]))
            scores = self.add("MatMul", self.add("Transpose", states, perm=[0, 2, 1, 3]), in_reach)
            flat = self.add(
                "Slice",
                self.add("Reshape", scores, np.array([0, 0, -1])),
                start,
                np.array([-1]),
                np.array([2]),
            )
            terms.append(
                self.add("Slice", self.add("Reshape", flat, shape), np.array([0]), length, np.array([3]))
            )
        return self.add("Add", terms[0], self.add("Transpose", terms[1], perm=[0, 1, 3, 2]))

    def added_to(self, states: str, update: str, linear: nn.Linear, norm: nn.LayerNorm) -> str:
        update = self.add("Add", self.product(self.rounded(update), linear), linear.bias)
        return self.normalised(self.add("Add", update, states), norm)

    def normalised(self, states: str, norm: nn.LayerNorm) -> str:
        states = self.add("LayerNormalization", states, norm.weight, norm.bias, epsilon=norm.eps)
        self._norms[states] = norm
        return states

    def rounded(self, states: str) -> _Rounded:
        """A norm makes a few features huge, which would leave the others few steps. So those are shrunk, and their
        weights grow to match (after SmoothQuant, Xiao et al. 2023)."""
        sizes, norm = np.ones(1, np.float32), self._norms.get(states)
        if not self._is_int8:
            return _Rounded(states, "", sizes)
        if norm:
            usual = (norm.weight.abs() + norm.bias.abs()).detach().numpy()
            sizes = (usual / np.median(usual).clip(min=1e-6)).clip(min=1) ** 0.8
            states = self.add("Mul", states, 1 / sizes)
        scales = self.add(
            "Add", self.add("ReduceMax", self.add("Abs", states), np.array([2])), np.float32(1e-12)
        )
        unit = self.add("Mul", states, self.add("Reciprocal", scales))
        return _Rounded(self.add("QuantizeLinear", unit, _STEP, _ZERO), scales, sizes)

    def product(self, rounded: _Rounded, linear: nn.Linear) -> str:
        """Without the bias."""
        weights = (linear.weight.detach().numpy() * rounded.sizes).T
        if not self._is_int8:
            return self.add("MatMul", rounded.values, weights)
        steps = np.abs(weights).max(axis=0).clip(min=1e-12) / _LARGEST_WEIGHT
        small = np.rint(weights / steps).astype(np.int8)
        product = self.add("MatMulIntegerToFloat", rounded.values, small, _STEP, steps, _ZERO)
        return self.add("Mul", product, rounded.scales)

    def _named(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return str(self.constants[-1].name)
