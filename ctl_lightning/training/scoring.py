"""Validation and testing, the same for every method."""

from typing import Any

import torch
from torch import Tensor

from ctl_lightning.training.distributed import gather
from ctl_lightning.training.loaders import ScoringLoader
from ctl_lightning.training.metrics import score


def score_parts(
    loader: ScoringLoader, predicted: list[tuple[Tensor, Tensor]], labels: list[str]
) -> tuple[dict[str, dict[str, Any]], dict[str, Tensor]]:
    """Each part's scores and log-probabilities, from this device's rows and logits. An example counts once."""
    split = loader.split
    all_rows, logits = gather(*(torch.cat(pieces).cpu() for pieces in zip(*predicted, strict=True)))
    # `limit_val_batches` and its like leave rows out, and those stay NaN.
    everything = logits.new_full((len(split), len(labels)), torch.nan)
    everything.index_copy_(0, all_rows, logits.log_softmax(1))
    reached = torch.zeros(len(split), dtype=torch.bool).index_fill_(0, all_rows, True)
    scores, log_probabilities = {}, {}
    for name, part in loader.parts.items():
        rows = torch.from_numpy(part)
        log_probabilities[name] = everything[rows]
        if len(rows := rows[reached[rows]]):
            scores[name] = score(
                everything[rows], split.labels[rows], split.groups[rows], labels, split.group_names
            )
    return scores, log_probabilities
