"""Modules made from their weights' names and shapes, which is all that the packed pass needs of transformers."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from torch import Tensor, nn
from torch.nn import functional

_DISTILBERT_NAMES = {"dim": "hidden_size", "n_heads": "num_attention_heads"}
_DISTILBERT_EPSILON = 1e-12


class _Branch(nn.Module):
    activation = intermediate_act_fn = staticmethod(functional.gelu)
    dropout = nn.Dropout().eval()

    def __iter__(self) -> Iterator[nn.Module]:
        return self.children()


class Config:
    """A stored config, with transformers' common names for what the families call otherwise."""

    layer_norm_eps = _DISTILBERT_EPSILON
    model_type: str
    pad_token_id: int

    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._stored = stored
        vars(self).update({_DISTILBERT_NAMES.get(name, name): value for name, value in stored.items()})

    def to_json_string(self, use_diff: bool) -> str:
        return json.dumps(self._stored)


def bare_encoder(config: Config, weights: Mapping[str, Tensor]) -> nn.Module:
    """For a config that `packed.is_usual`. It has no `forward`."""
    model = _modules(weights, config.layer_norm_eps)
    model.config = config
    if "roberta" in config.model_type:
        model.embeddings.padding_idx = config.pad_token_id
    if hasattr(model, "pooler"):
        model.pooler = model.pooler.dense
    return model


def _modules(weights: Mapping[str, Tensor], epsilon: float, name: str = "") -> Any:
    if "weight" not in weights:
        parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for path, tensor in weights.items():
            first, _, rest = path.partition(".")
            parts[first][rest] = tensor
        branch = _Branch()
        for first, own in parts.items():
            branch.add_module(first, _modules(own, epsilon, first))
        return branch
    if name.endswith("_embeddings"):
        return _holding(nn.Embedding.from_pretrained(weights["weight"]), weights)
    if weights["weight"].ndim == 2:
        return linear(weights)
    return _holding(nn.LayerNorm(len(weights["weight"]), epsilon), weights)


def linear(weights: Mapping[str, Tensor], kind: type[nn.Linear] = nn.Linear) -> nn.Linear:
    """On the meta device, so that it draws no random numbers."""
    outputs, inputs = weights["weight"].shape
    layer: nn.Linear = _holding(kind(inputs, outputs, device="meta"), weights)
    return layer


def _holding(leaf: Any, weights: Mapping[str, Tensor]) -> Any:
    """It takes the parameters themselves, so that a pickle holds each once."""
    for name in ("weight", "bias"):
        if name in weights:
            setattr(leaf, name, weights[name])
    return leaf


def under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
