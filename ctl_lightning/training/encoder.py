"""A pretrained encoder behind one interface, whatever its family."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ctl_lightning.training import packed


class Encoded(NamedTuple):
    """What the encoder makes of a batch. Padded positions hold arbitrary values: mask them.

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
        use_pooler: Whether R is the pooler's output. Otherwise it is the first position's state.
    """

    def __init__(self, model: Any, use_pooler: bool) -> None:
        super().__init__()
        self.model = model
        self.use_pooler = use_pooler
        #: False sends every batch through the model's own `forward`.
        self.packs = True
        if not use_pooler and hasattr(model, "pooler"):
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
        if lengths := self._lengths_to_pack(inputs):
            layout = packed.lay_out(self.model, inputs["input_ids"], lengths)
            embedded = packed.embed(self.model, layout, inputs["input_ids"], inputs.get("token_type_ids"))
            states = packed.encode(self.model, layout, embedded, token_states)
            unpacked = layout.unpack(embedded.detach()) if embeddings else None
        else:
            states = self.model(**inputs).last_hidden_state
            unpacked = self.embed(inputs) if embeddings else None
        pooled = self._pool(states) if self.use_pooler else states[:, 0]
        return Encoded(pooled, states if token_states else None, unpacked)

    @torch.no_grad()
    def embed(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """`Encoded.embeddings`, without running the layers."""
        layer = getattr(self.model, "embeddings", None) or self.model.get_input_embeddings()
        if isinstance(layer, nn.Embedding):  # EuroBERT has no more than a table
            return layer(inputs["input_ids"])
        with evaluating(layer):
            return layer(**{name: ids for name, ids in inputs.items() if name.endswith("_ids")})

    def _pool(self, states: Tensor) -> Tensor:
        pooler = self.model.pooler
        # ALBERT's pooler is the bare linear layer.
        return pooler(states[:, 0]).tanh() if isinstance(pooler, nn.Linear) else pooler(states)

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
