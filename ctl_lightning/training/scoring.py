"""Validation and testing, the same for every method."""

from typing import Any

import torch
from torch import Tensor

from ctl_lightning.training.distributed import gather
from ctl_lightning.training.loaders import ScoringLoader
from ctl_lightning.training.tasks import Task


def all_logits(loader: ScoringLoader, predicted: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """The split's logits from every device's rows and logits, and which rows were reached. Each counts once."""
    rows, logits = gather(*(torch.cat(pieces).cpu() for pieces in zip(*predicted, strict=True)))
    # `limit_val_batches` and its like leave rows out, and those stay NaN.
    everything = logits.new_full((len(loader.split), logits.shape[1]), torch.nan).index_copy_(0, rows, logits)
    return everything, torch.zeros(len(everything), dtype=torch.bool).index_fill_(0, rows, True)


def score_parts(
    loader: ScoringLoader, logits: Tensor, reached: Tensor, task: Task
) -> tuple[dict[str, dict[str, Any]], dict[str, Tensor]]:
    """Each part's scores and log-probabilities."""
    everything, scores, log_probabilities = task.log_probabilities(logits), {}, {}
    for name, part in loader.parts.items():
        rows = torch.from_numpy(part)
        log_probabilities[name] = everything[rows]
        if len(rows := rows[reached[rows]]):
            scores[name] = task.score(everything[rows], loader.split, rows)
    return scores, log_probabilities
