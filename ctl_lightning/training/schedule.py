"""The learning rate over a fit."""

import math
from collections.abc import Callable

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def linear_schedule(
    optimizer: Optimizer, planned_steps: Callable[[], float], warmup_share: float
) -> LambdaLR:
    """Up, and then down to zero. The steps are asked for each time, since a probe's scores can shorten the fit."""

    def share_of_lr(step: int) -> float:
        total = planned_steps()
        if not 0 < total < math.inf:
            return 1.0
        warmup = warmup_share * total
        return min((step + 1) / warmup, 1.0) if step < warmup else max(total - step, 0) / (total - warmup)

    return LambdaLR(optimizer, share_of_lr)
