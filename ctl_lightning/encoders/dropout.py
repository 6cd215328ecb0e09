"""Dropout that draws no random numbers per element.

On a CPU, drawing them takes about a third of a training step. Here each mask is a window, at a random
offset, on one long Bernoulli sequence. Within a mask the elements are independent as usual, and the offset
comes from torch's generator, so a seed fixes the masks.
"""

import numpy as np
import torch
from torch import Tensor, nn

_OFFSETS = 1 << 22
_sequences: dict[float, Tensor] = {}


def dropout(states: Tensor, module: nn.Dropout, residual: Tensor | None = None) -> Tensor:
    """`module(states)`, plus `residual` if given."""
    if not module.training or not 0 < module.p < 1 or states.device.type != "cpu":
        states = module(states)
        return states if residual is None else states + residual
    start = int(torch.randint(_OFFSETS, ()))
    mask = _sequence(module.p, _OFFSETS + states.numel())[start : start + states.numel()]
    mask = mask.view(states.shape).to(states.dtype)
    return states * mask if residual is None else torch.addcmul(residual, states, mask)


def _sequence(rate: float, length: int) -> Tensor:
    """Zeros and `1 / (1 - rate)`. A longer sequence begins with the shorter one, so growing changes no mask."""
    if rate not in _sequences or len(_sequences[rate]) < length:
        kept = np.random.default_rng(0).random(length * 3 // 2, dtype=np.float32) >= rate
        with torch.inference_mode(False):
            _sequences[rate] = torch.from_numpy(kept * np.float32(1 / (1 - rate)))
    return _sequences[rate]
