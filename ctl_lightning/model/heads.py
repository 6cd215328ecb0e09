"""Heads: from an encoder's vectors to logits."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ctl_lightning.encoders.tokens import Inputs


class StandardisingHead(nn.Linear):
    """A mean of token states shrinks as its text grows, so each vector first gets mean 0 and variance 1."""

    def forward(self, vectors: Tensor) -> Tensor:
        return super().forward(as_read_by(self, vectors))


def linear_kind(pooling: str) -> type[nn.Linear]:
    """The linear head that suits a pooling."""
    return StandardisingHead if pooling == "mean" else nn.Linear


def as_read_by(head: nn.Module, vectors: Tensor) -> Tensor:
    """What the head's weights multiply."""
    if isinstance(head, StandardisingHead):
        return functional.layer_norm(vectors, vectors.shape[-1:], eps=1e-12)
    return vectors


class FrontDoorHead(nn.Module):
    """CTL's head: a linear layer on `[Phi, C]`, averaged over other texts' Phi.

    Args:
        to_c: From a text's vector to its causal feature C.
        phi: The draws of Phi, one in each row.
    """

    def __init__(self, to_c: nn.Module, linear: nn.Linear, phi: Tensor) -> None:
        super().__init__()
        self.to_c, self.linear, self.phi = to_c, linear, phi

    def forward(self, vectors: Tensor, draws: Tensor | None = None) -> Tensor:
        return front_door(self.per_draw(vectors, draws))

    def per_draw(self, vectors: Tensor, draws: Tensor | None = None) -> Tensor:
        """`linear([phi[draws[i, k]], c[i]])` as `[batch, K, classes]`. By default each text draws every row."""
        if draws is None:
            draws = torch.arange(len(self.phi), device=self.phi.device)[None]
        weight, size = self.linear.weight, self.phi.shape[1]
        from_phi = functional.linear(self.phi, weight[:, :size])
        from_c = functional.linear(self.to_c(vectors), weight[:, size:], self.linear.bias)
        return functional.embedding(draws, from_phi) + from_c[:, None]


def front_door(logits: Tensor) -> Tensor:
    """Eq. 1: log P(y | do(x)), from the logits of P(y | Phi', c) for K draws of Phi', `[batch, K, classes]`.

    It averages probabilities, not logits.
    """
    return logits.float().log_softmax(2).logsumexp(1) - math.log(logits.shape[1])


class Wrapped(nn.Module):
    """A method that has only a `forward`. It takes the encoder's inputs, and runs the encoder itself."""

    def __init__(self, method: Any) -> None:
        super().__init__()
        self.method = method

    def forward(self, inputs: Inputs) -> Tensor:
        return self.method(inputs)
