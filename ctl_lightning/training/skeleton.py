"""Modules made from their weights' names and shapes, which is all that the packed pass needs of transformers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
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


def config_of(stored: Mapping[str, Any]) -> SimpleNamespace:
    renamed = {_DISTILBERT_NAMES.get(name, name): value for name, value in stored.items()}
    return SimpleNamespace(**{"layer_norm_eps": _DISTILBERT_EPSILON} | renamed)


def bare_encoder(config: SimpleNamespace, weights: Mapping[str, Tensor]) -> nn.Module:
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
        return nn.Embedding.from_pretrained(weights["weight"])
    leaf = nn.Linear(1, 1) if weights["weight"].ndim == 2 else nn.LayerNorm(len(weights["weight"]), epsilon)
    leaf.weight, leaf.bias = (nn.Parameter(weights[part], requires_grad=False) for part in ("weight", "bias"))
    return leaf


def under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
