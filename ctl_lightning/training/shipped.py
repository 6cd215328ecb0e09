"""A model's snapshot and adaptation, in and out of its checkpoint."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.estimates.adaptation import Adaptation
from ctl_lightning.estimates.snapshot import Snapshot


def stored(part: Snapshot | Adaptation | None) -> dict[str, Any] | None:
    """`weights_only=True` takes tensors, and no arrays."""
    return _converted(part and part.state(), np.ndarray, lambda array: torch.from_numpy(array.copy()))


def restored(state: dict[str, Any]) -> tuple[Snapshot | None, Adaptation | None]:
    snapshot, adaptation = (
        _converted(state.get(key), Tensor, lambda tensor: tensor.cpu().numpy())
        for key in ("snapshot", "adaptation")
    )
    return snapshot and Snapshot.from_state(snapshot), adaptation and Adaptation(**adaptation)


def _converted(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _converted(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [_converted(item, kind, convert) for item in value]
    return convert(value) if isinstance(value, kind) else value
