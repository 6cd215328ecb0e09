"""A pretrained encoder behind one interface, whatever its family."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ctl_lightning.encoders import packed, windows
from ctl_lightning.encoders.conventions import Pooling
from ctl_lightning.encoders.tokens import Inputs, Tap


class Encoded(NamedTuple):
    """What the encoder makes of a batch. Padded positions hold arbitrary values: mask them.

    Of a text in windows, `pooled` is their mean, and the other two are its first window's.

    Attributes:
        pooled: R, one vector for each text: `[batch, hidden_size]`.
        token_states: The last layer, `[batch, length, hidden_size]`, if it was asked for.
        embeddings: The embedding layer's output, with no dropout and no gradient, if it was asked for.
    """

    pooled: Tensor
    token_states: Tensor | None
    embeddings: Tensor | None


class Encoder(nn.Module):
    """Wraps a transformers model, which stays at hand as `model`.

    Args:
        model: What `AutoModel` loads.
        pooling: What R is: the pooler's output, the first position's state, or the mean of the tokens' states.
    """

    def __init__(self, model: Any, pooling: Pooling) -> None:
        super().__init__()
        self.model = model
        self.pooling = pooling
        #: False sends every batch through the model's own `forward`.
        self.packs = True
        if pooling != "pooler" and hasattr(model, "pooler"):
            model.pooler = None

    @property
    def hidden_size(self) -> int:
        return int(self.model.config.hidden_size)

    @property
    def embedding_size(self) -> int:
        return int(self.model.get_input_embeddings().embedding_dim)

    @property
    def max_positions(self) -> int:
        # RoBERTa's family starts counting after the padding id.
        layer = getattr(self.model, "embeddings", None)
        unused = 0 if isinstance(layer, nn.Embedding) else getattr(layer, "padding_idx", -1) + 1
        return int(self.model.config.max_position_embeddings - unused)

    def forward(
        self, inputs: Mapping[str, Tensor], token_states: bool = False, embeddings: bool = False
    ) -> Encoded:
        if isinstance(inputs, Inputs) and inputs.later:
            return self._over_windows(inputs, token_states, embeddings)
        tap = getattr(inputs, "tap", None)
        if not (tap and tap.encoder is self):
            tap = Tap(self)
        lengths, embedded = self._lengths_to_pack(inputs), None
        if tap.graph and isinstance(inputs, Inputs) and not token_states:
            states = tap.graph(inputs)[:, None]
        elif lengths:
            layout = packed.lay_out(self.model, inputs["input_ids"], lengths)
            start = packed.embed(self.model, layout, inputs["input_ids"], inputs.get("token_type_ids"))
            states = packed.encode(self.model, layout, start, token_states or self.pooling == "mean")
            if embeddings:
                embedded = layout.unpack(start.detach())
        else:
            states = self.model(**inputs).last_hidden_state
        if embeddings and embedded is None:
            embedded = self.embed(inputs)
        tap.pooled = self._pool(states, inputs, is_meaned=bool(tap.graph) and not token_states)
        return Encoded(tap.pooled, states if token_states else None, embedded)

    @torch.no_grad()
    def embed(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """`Encoded.embeddings`, without running the layers."""
        layer = getattr(self.model, "embeddings", None) or self.model.get_input_embeddings()
        if isinstance(layer, nn.Embedding):  # EuroBERT has no more than a table
            return layer(inputs["input_ids"])
        with evaluating(layer):
            return layer(**{name: ids for name, ids in inputs.items() if name.endswith("_ids")})

    def _over_windows(self, inputs: Inputs, token_states: bool, embeddings: bool) -> Encoded:
        vectors = windows.over_windows(lambda part: self(part).pooled, inputs)
        return Encoded(
            windows.mean_by_text(*vectors, len(inputs["input_ids"])),
            self(inputs.first_windows(), token_states=True).token_states if token_states else None,
            self.embed(inputs) if embeddings else None,
        )

    def _pool(self, states: Tensor, inputs: Mapping[str, Tensor], is_meaned: bool) -> Tensor:
        if self.pooling == "mean" and not is_meaned:
            mask = inputs.get("attention_mask", torch.ones_like(states[..., 0]))[..., None] > 0
            return torch.where(mask, states, 0.0).float().sum(1).div(mask.sum(1)).to(states.dtype)
        if self.pooling != "pooler":
            return states[:, 0]
        pooler = self.model.pooler
        if isinstance(pooler, nn.Linear):  # ALBERT's
            return pooler(states[:, 0]).tanh()
        return pooler(states)

    def _lengths_to_pack(self, inputs: Mapping[str, Tensor]) -> list[int] | None:
        """Only our own batches say how long their texts are; any other inputs take the general path."""
        if not self.packs or torch.compiler.is_compiling() or not packed.can_pack(self.model):
            return None
        lengths: list[int] | None = getattr(inputs, "lengths", None)
        return lengths


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Turn dropout off inside the block, and put each submodule back as it was."""
    modes = [(part, part.training) for part in module.modules()]
    module.train(False)
    try:
        yield
    finally:
        set_modes(modes)


def set_modes(modes: list[tuple[nn.Module, bool]]) -> None:
    """Parents first. It goes through `train`, in which a module may do more than set its flag."""
    for part, mode in modes:
        if part.training != mode:
            part.train(mode)
