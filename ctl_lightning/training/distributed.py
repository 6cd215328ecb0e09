"""Sharing results between the processes of a run."""

from typing import Any

import torch
from torch import Tensor, distributed


def gather(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Each tensor joined with its counterparts on all devices, in rank order, without gradients.

    The parts may differ in length. Every process must make the call.
    """
    if not (distributed.is_available() and distributed.is_initialized()):
        return tuple(tensor.detach() for tensor in tensors)
    parts: list[Any] = [None] * distributed.get_world_size()
    with torch.inference_mode(False):  # Gloo cannot write into inference tensors
        distributed.all_gather_object(parts, [tensor.detach().cpu().clone() for tensor in tensors])
    return tuple(torch.cat([part[i] for part in parts]).to(tensor.device) for i, tensor in enumerate(tensors))
