"""One value for a long text from those of its windows."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ctl_lightning.encoders.tokens import Inputs

# Beyond so many batches of windows, training computes each again in the backward pass, to keep memory flat.
_BATCHES_HELD = 2


def over_windows(function: Callable[[Inputs], Tensor], inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
    """`function`'s value for each window, the row of the window's text, and the window's tokens."""
    assert inputs.later is not None
    parts = [inputs.first_windows(), *inputs.later.batches]
    if torch.is_grad_enabled() and len(inputs.later.batches) > _BATCHES_HELD:
        values = [checkpoint(function, part, use_reentrant=False) for part in parts]
    else:
        values = [function(part) for part in parts]
    firsts = torch.arange(len(values[0]), device=values[0].device)
    sizes = [part["attention_mask"].sum(1, keepdim=True) for part in parts]
    return torch.cat(values).float(), torch.cat([firsts, inputs.later.owners]), torch.cat(sizes)


def mean_by_text(values: Tensor, owners: Tensor, weights: Tensor, texts: int) -> Tensor:
    """`[windows, size]` to `[texts, size]`. A mean raises no more false alarms on long texts than on short ones."""
    places, zeros = owners[:, None].expand_as(values), values.new_zeros(texts, values.shape[1])
    totals = zeros.scatter_add(0, places, weights.to(values.dtype).expand_as(values))
    return zeros.scatter_add(0, places, weights * values) / totals.clamp(min=1e-20)
