"""The random draws of Algorithms 1 and 2."""

import torch
from torch import Tensor


def same_label_partners(labels: Tensor, pool_labels: Tensor) -> Tensor:
    """For each of `labels`, a uniformly drawn position in `pool_labels` that holds the same label."""
    ordered, positions = pool_labels.sort(stable=True)
    first = torch.searchsorted(ordered, labels)
    count = torch.searchsorted(ordered, labels, right=True) - first
    return positions[first + torch.randint(2**62, labels.shape, device=labels.device) % count]


def shuffles(size: int, count: int, device: torch.device, generator: torch.Generator | None = None) -> Tensor:
    """`count` permutations of a batch, one in each column of `[size, count]`."""
    if generator is None:
        return torch.rand(size, count, device=device).argsort(0)
    return torch.rand(size, count, generator=generator).argsort(0).to(device)


def stratified_order(labels: Tensor, generator: torch.Generator) -> Tensor:
    """A random order of the examples in which every prefix has the classes in about their true shares."""
    progress = torch.empty(len(labels))
    for label in labels.unique():
        rows = (labels == label).nonzero()[:, 0]
        ranks = torch.randperm(len(rows), generator=generator)
        progress[rows] = (ranks + torch.rand((), generator=generator)) / len(rows)
    return progress.argsort(stable=True)
