"""The paper's equations, as pure functions."""

import math

import torch
from torch import Tensor


def alignment(c0: Tensor, c1: Tensor) -> Tensor:
    """Eq. 3's first term: the mean squared distance."""
    return (c0.float() - c1.float()).square().sum(1).mean()


def softmax_entropy(c: Tensor) -> Tensor:
    """H as the authors compute it: of a softmax over each example's coordinates, averaged over the batch."""
    log_shares = c.float().log_softmax(1)
    return -(log_shares.exp() * log_shares).sum(1).mean()


def batch_entropy(c: Tensor) -> Tensor:
    """H as the paper states it, of C's distribution: a Gaussian-kernel estimate from the batch.

    It is 0 when all examples coincide and at most the log of the batch size, so it cannot run away.
    """
    c = c.float()
    squared_distances = (c[:, None] - c[None]).square().sum(2)
    return math.log(len(c)) - (-squared_distances).logsumexp(1).mean()


def causal_loss(c0: Tensor, c1: Tensor, entropy: str = "softmax", reduction: str = "mean") -> Tensor:
    """Eq. 3: the frozen and the tuned model should give the same C, and C should not collapse."""
    estimate = softmax_entropy if entropy == "softmax" else batch_entropy
    loss = alignment(c0, c1) - estimate(c0) - estimate(c1)
    return loss / c0.shape[1] if reduction == "mean" else loss


def patch_means(states: Tensor, attention_mask: Tensor, num_patches: int, summed: bool = False) -> Tensor:
    """Section 5.3: each text's tokens cut into patches and averaged, `[batch, num_patches * size]`.

    The cuts follow the text's own length, so no padding enters a patch. With fewer tokens than patches,
    each patch holds one token and neighbours repeat it. `summed` leaves out the division.
    """
    lengths = attention_mask.sum(1, keepdim=True)
    patches = torch.arange(num_patches, device=states.device)
    starts = patches * lengths // num_patches
    ends = torch.maximum((patches + 1) * lengths // num_patches, starts + 1)
    positions = torch.arange(states.shape[1], device=states.device)
    inside = (positions >= starts[..., None]) & (positions < ends[..., None])
    sums = inside.to(states.dtype) @ states
    return (sums if summed else sums / (ends - starts)[..., None]).flatten(1)
