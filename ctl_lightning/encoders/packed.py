"""A faster forward pass over the weights of a transformers BERT, RoBERTa, DistilBERT or DeBERTa.

It computes the same function, but skips the padding, and in the last layer any position that nothing reads.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ctl_lightning.encoders import relative
from ctl_lightning.encoders.dropout import dropout
from ctl_lightning.encoders.layout import Bucket, Layout

_ROBERTAS = ("roberta", "xlm-roberta")
_FAMILIES = ("bert", "distilbert", *_ROBERTAS)
# What one more attention call costs, in multiply-adds of a linear layer.
_CALL_COST = {"cpu": 5e6}
_ACCELERATOR_CALL_COST = 5e9


class Layer(NamedTuple):
    """One layer's parts, under names that all the families share."""

    heads: int
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    attention_dropout: nn.Dropout
    merge: nn.Linear
    merge_dropout: nn.Dropout | None
    attention_norm: nn.LayerNorm
    expand: nn.Linear
    activation: Callable[[Tensor], Tensor]
    contract: nn.Linear
    output_dropout: nn.Dropout
    output_norm: nn.LayerNorm


def can_pack(model: Any) -> bool:
    return model.config.model_type in _FAMILIES or is_relative(model.config)


def is_relative(config: Any) -> bool:
    return config.model_type == "deberta-v2" and relative.is_usual(config)


def is_usual(config: Any) -> bool:
    """Whether the weights alone say what the encoder computes."""
    activation = getattr(config, "activation" if config.model_type == "distilbert" else "hidden_act", None)
    return (config.model_type in _FAMILIES or is_relative(config)) and activation == "gelu"


def lay_out(model: Any, input_ids: Tensor, lengths: list[int]) -> Layout:
    call_cost = _CALL_COST.get(input_ids.device.type, _ACCELERATOR_CALL_COST)
    token_cost = 12 * model.config.hidden_size**2
    return Layout(lengths, input_ids.shape[1], call_cost / token_cost, input_ids.device)


def positions_of(model: Any, ids: Any) -> Any:
    """For a tensor or an array of ids. RoBERTa's family skips padding, and starts counting after its id."""
    if model.config.model_type in _ROBERTAS:
        is_real = ids != model.embeddings.padding_idx
        return is_real.cumsum(1) * is_real + model.embeddings.padding_idx
    return (ids >= 0).cumsum(1) - 1


def embed(model: Any, layout: Layout, input_ids: Tensor, token_type_ids: Tensor | None) -> Tensor:
    """The embedding layer's output for the packed tokens, before its dropout."""
    layer = model.embeddings
    states = layer.word_embeddings(layout.pack(input_ids))
    if not is_relative(model.config):
        states = states + layer.position_embeddings(layout.pack(positions_of(model, input_ids)))
    types = getattr(layer, "token_type_embeddings", None)
    if types:
        states += types.weight[0] if token_type_ids is None else types(layout.pack(token_type_ids))
    return layer.LayerNorm(states)


def encode(model: Any, layout: Layout, embedded: Tensor, all_tokens: bool) -> Tensor:
    """The last layer's states: `[batch, length, size]`, or only the first position's, `[batch, 1, size]`."""
    *layers, last = layers_of(model)
    states = dropout(embedded, model.embeddings.dropout)
    distances = None
    if is_relative(model.config):
        distances = relative.embeddings(model, layout.buckets[0].length)
    for layer in layers:
        states = _finish(layer, _attend(layer, layout, states, distances), states)
    if all_tokens:
        return layout.unpack(_finish(last, _attend(last, layout, states, distances), states))
    firsts = states.index_select(0, layout.firsts)
    if distances is None:
        context = _attend_from_firsts(last, layout, states, firsts)
    else:
        context = _attend(last, layout, states, distances).index_select(0, layout.firsts)
    return _finish(last, context, firsts)[layout.unsort, None]


def _attend(layer: Layer, layout: Layout, states: Tensor, distances: Tensor | None) -> Tensor:
    projections = (layout.split(linear(states)) for linear in (layer.query, layer.key, layer.value))
    if distances is not None:
        distances = dropout(distances, layer.output_dropout)
        projected = layer.query(distances), layer.key(distances)
    rate = layer.attention_dropout.p if layer.attention_dropout.training else 0.0
    contexts = []
    for bucket, *parts in zip(layout.buckets, *projections, strict=True):
        query, key, value = (part.unflatten(2, (layer.heads, -1)).transpose(1, 2) for part in parts)
        if distances is not None:
            scores = relative.scores(query, key, *projected).add_(query @ key.transpose(2, 3))
            scores *= (relative.TERMS * query.shape[-1]) ** -0.5
            context = _weights(layer, bucket, scores.flatten(1, 2)).view_as(scores) @ value
        elif rate and states.device.type == "cpu":  # torch's fused CPU attention has no dropout
            scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
            context = _weights(layer, bucket, scores.flatten(1, 2)).view_as(scores) @ value
        else:
            visible = None if bucket.padding is None else ~bucket.padding[:, None]
            context = functional.scaled_dot_product_attention(query, key, value, visible, dropout_p=rate)
        contexts.append(context.transpose(1, 2).reshape(bucket.texts * bucket.length, -1))
    return contexts[0] if len(contexts) == 1 else torch.cat(contexts)


def _attend_from_firsts(layer: Layer, layout: Layout, states: Tensor, firsts: Tensor) -> Tensor:
    """Attention for one query a text. The key and value matrices move to the query's side of each product,
    so they are applied once a text and not once a token."""
    by_head = (layer.heads, -1)
    query = layer.query(firsts).unflatten(1, by_head)
    query = query * query.shape[-1] ** -0.5
    probes = torch.einsum("bhd,hde->bhe", query, layer.key.weight.unflatten(0, by_head))
    # The key bias is left out: it adds the same to all of a query's scores, which softmax ignores.
    mixed, masses = [], []
    by_bucket = probes.split([bucket.texts for bucket in layout.buckets])
    for bucket, tokens, probe in zip(layout.buckets, layout.split(states), by_bucket, strict=True):
        weights = _weights(layer, bucket, torch.bmm(probe, tokens.transpose(1, 2)))
        mixed.append(torch.bmm(weights, tokens))
        masses.append(weights.sum(2, keepdim=True))  # not 1 under dropout
    context = torch.einsum("bhe,hde->bhd", torch.cat(mixed), layer.value.weight.unflatten(0, by_head))
    return (context + torch.cat(masses) * layer.value.bias.unflatten(0, by_head)).flatten(1)


def _weights(layer: Layer, bucket: Bucket, scores: Tensor) -> Tensor:
    """Attention weights from scores of shape `[texts, queries, length]`."""
    if bucket.padding is not None:
        scores = scores + torch.zeros_like(bucket.padding, dtype=scores.dtype).masked_fill_(
            bucket.padding, -torch.inf
        )
    return dropout(scores.softmax(-1), layer.attention_dropout)


def _finish(layer: Layer, context: Tensor, states: Tensor) -> Tensor:
    merged = layer.merge(context)
    merged = merged + states if layer.merge_dropout is None else dropout(merged, layer.merge_dropout, states)
    states = layer.attention_norm(merged)
    expanded = layer.expand(states)
    # On contiguous input, GELU goes to oneDNN, which compiles and keeps a kernel for every new token count.
    # A transposed view takes torch's own kernel, and so keeps a long prediction's memory flat.
    activated = layer.activation(expanded) if torch.is_grad_enabled() else layer.activation(expanded.T).T
    output = layer.contract(activated)
    return layer.output_norm(dropout(output, layer.output_dropout, states))


def layers_of(model: Any) -> list[Layer]:
    heads = model.config.num_attention_heads
    if model.config.model_type == "distilbert":
        return [
            Layer(
                heads, block.attention.q_lin, block.attention.k_lin, block.attention.v_lin,
                block.attention.dropout, block.attention.out_lin, None, block.sa_layer_norm,
                block.ffn.lin1, block.ffn.activation, block.ffn.lin2, block.ffn.dropout, block.output_layer_norm,
            )
            for block in model.transformer.layer
        ]  # fmt: skip
    ending = "_proj" if is_relative(model.config) else ""
    return [
        Layer(
            heads, getattr(block.attention.self, f"query{ending}"), getattr(block.attention.self, f"key{ending}"),
            getattr(block.attention.self, f"value{ending}"),
            block.attention.self.dropout, block.attention.output.dense, block.attention.output.dropout,
            block.attention.output.LayerNorm, block.intermediate.dense, block.intermediate.intermediate_act_fn,
            block.output.dense, block.output.dropout, block.output.LayerNorm,
        )
        for block in model.encoder.layer
    ]  # fmt: skip
