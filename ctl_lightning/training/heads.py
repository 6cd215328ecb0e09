"""The linear head of `SFT` and of the methods that build on it."""

from torch import Tensor, nn
from torch.nn import functional


class StandardisingHead(nn.Linear):
    """A mean of token states shrinks as its text grows, so each vector first gets mean 0 and variance 1."""

    def forward(self, vectors: Tensor) -> Tensor:
        return super().forward(as_read_by(self, vectors))


def as_read_by(head: nn.Module, vectors: Tensor) -> Tensor:
    """What the head's weights multiply."""
    return standardised(vectors) if isinstance(head, StandardisingHead) else vectors


def standardised(vectors: Tensor) -> Tensor:
    return functional.layer_norm(vectors, vectors.shape[-1:], eps=1e-12)
