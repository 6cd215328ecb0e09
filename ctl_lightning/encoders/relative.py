"""DeBERTa's attention to the distance between two tokens (He et al. 2021)."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

#: Its scores are sums of three products, and are divided by the root of so many times a head's size.
TERMS = 3


def is_usual(config: Any) -> bool:
    """As in DeBERTa-v3."""
    usual = {"relative_attention": True, "share_att_key": True, "norm_rel_ebd": "layer_norm"}
    unused = ("position_biased_input", "type_vocab_size", "conv_kernel_size")
    return (
        all(getattr(config, name, None) == value for name, value in usual.items())
        and not any(getattr(config, name, None) for name in unused)
        and sorted(config.pos_att_type or ()) == ["c2p", "p2c"]
        and getattr(config, "position_buckets", 0) > 0
        and getattr(config, "embedding_size", config.hidden_size) == config.hidden_size
    )


def embeddings(model: Any, length: int) -> Tensor:
    """For each distance from `length - 1` down to `-length`. Far ones share theirs, on a logarithmic scale."""
    config, distances = model.config, np.arange(length - 1, -length - 1, -1)
    span, near = config.position_buckets, config.position_buckets // 2
    farthest = (
        config.max_relative_positions if config.max_relative_positions > 0 else config.max_position_embeddings
    )
    ratios = np.log(np.abs(distances).clip(min=near) / near) / math.log((farthest - 1) / near)
    sizes = np.minimum(np.abs(distances), near) + np.ceil(ratios * (near - 1))
    rows = (np.sign(distances) * sizes + span).clip(0, 2 * span - 1).astype(int)
    table = model.encoder.rel_embeddings.weight
    return model.encoder.LayerNorm(table[torch.from_numpy(rows).to(table.device)])


def scores(query: Tensor, key: Tensor, of_queries: Tensor, of_keys: Tensor) -> Tensor:
    """What the distances add to `query @ key.T`, from `embeddings` as the layer's query and key project them."""
    length, longest = query.shape[2], len(of_keys) // 2
    by_head = (own.unflatten(1, (query.shape[1], -1)).permute(1, 2, 0) for own in (of_queries, of_keys))
    of_queries, of_keys = (own[..., longest - length : longest + length - 1] for own in by_head)
    return _by_pair(query @ of_keys) + _by_pair(key @ of_queries.flip(2)).transpose(2, 3)


def _by_pair(by_distance: Tensor) -> Tensor:
    """`[..., i, j]` is the column `length - 1 - i + j` of row `i`."""
    *outer, length, width = by_distance.shape
    whole = by_distance.contiguous()
    return whole.as_strided((*outer, length, length), (*whole.stride()[:2], width - 1, 1), length - 1)
