"""A pretrained encoder behind one interface, whatever its family."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ctl_lightning.training import packed, windows
from ctl_lightning.training.batch import Inputs
from ctl_lightning.training.conventions import Pooling

#: An encoder, and what gives its mean or first states in its place. Each thread has its own.
stand_in: ContextVar[tuple[nn.Module, Callable[[Mapping[str, Tensor], list[int]], Tensor]] | None] = (
    ContextVar("stand_in", default=None)
)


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

    @property
    def has_stand_in(self) -> bool:
        return (own := stand_in.get()) is not None and own[0] is self

    def forward(
        self, inputs: Mapping[str, Tensor], token_states: bool = False, embeddings: bool = False
    ) -> Encoded:
        if isinstance(inputs, Inputs) and inputs.later:
            return self._over_windows(inputs, token_states, embeddings)
        if lengths := self._lengths_to_pack(inputs):
            if (own := stand_in.get()) and own[0] is self and not token_states:
                vectors = own[1](inputs, lengths)
                pooled = vectors if self.pooling == "mean" else self._pool(vectors[:, None], inputs)
                return Encoded(pooled, None, self.embed(inputs) if embeddings else None)
            layout = packed.lay_out(self.model, inputs["input_ids"], lengths)
            embedded = packed.embed(self.model, layout, inputs["input_ids"], inputs.get("token_type_ids"))
            states = packed.encode(self.model, layout, embedded, token_states or self.pooling == "mean")
            unpacked = layout.unpack(embedded.detach()) if embeddings else None
        else:
            states = self.model(**inputs).last_hidden_state
            unpacked = self.embed(inputs) if embeddings else None
        return Encoded(self._pool(states, inputs), states if token_states else None, unpacked)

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
            windows.combined(*vectors, 0.0, len(inputs["input_ids"])),
            self(inputs.first_windows(), token_states=True).token_states if token_states else None,
            self.embed(inputs) if embeddings else None,
        )

    def _pool(self, states: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        if self.pooling == "mean":
            mask = inputs.get("attention_mask", torch.ones_like(states[..., 0]))[..., None] > 0
            return torch.where(mask, states, 0.0).float().sum(1).div(mask.sum(1)).to(states.dtype)
        if self.pooling == "cls":
            return states[:, 0]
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
    modes = [(part, part.training) for part in module.modules()] if _has_training_part(module) else []
    if modes:
        module.train(False)
    try:
        yield
    finally:
        set_modes(modes)


def _has_training_part(module: nn.Module) -> bool:
    """Several times as quick as `modules()`, which spells each one's name."""
    parts: list[Any] = [module]
    for part in parts:
        if part is not None:
            if part.training:
                return True
            parts += part._modules.values()  # noqa: SLF001
    return False


def set_modes(modes: list[tuple[nn.Module, bool]]) -> None:
    """Parents first. It goes through `train`, in which a module may do more than set its flag."""
    for part, mode in modes:
        if part.training != mode:
            part.train(mode)
