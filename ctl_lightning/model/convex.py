"""Fitting a few numbers, or a linear layer, to convergence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


@contextmanager
def differentiable() -> Iterator[None]:
    """Validation runs in inference mode and perhaps in half precision. Clone its tensors inside the block."""
    with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
        yield


def minimised(loss: Callable[..., Tensor], *starts: Tensor) -> list[Tensor]:
    """The arguments at which `loss` is least, by L-BFGS."""
    values = [start.clone().requires_grad_() for start in starts]
    optimizer = torch.optim.LBFGS(
        values, max_iter=100, tolerance_change=1e-7, history_size=10, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        (value := loss(*values)).backward()
        return value.detach()

    optimizer.step(closure)
    return [value.detach() for value in values]
