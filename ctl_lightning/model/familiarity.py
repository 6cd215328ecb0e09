"""How like the training texts a text is, by the model's own vectors. Only sums over several texts are kept."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

# A centre of fewer texts would be nearly one of them, and directions nearly their differences.
_TEXTS_A_CENTRE, _TEXTS_A_DIRECTION = 5, 10
_MOST_DIRECTIONS, _MOST_TEXTS = 128, 5000
_KNOTS = 200
# How far a rank is smoothed, in spreads of the log distances. It keeps the order among the strangest texts.
_SMOOTHING = 0.1


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The Mahalanobis distance to the nearest label's centre, as a rank among held-out texts' distances.

    Attributes:
        directions: Those in which a label's texts vary most, each scaled by the part of it that is forgiven.
        knots: Quantiles of the held-out texts' log distances.
    """

    centres: np.ndarray
    directions: np.ndarray
    knots: np.ndarray

    def __call__(self, vectors: Tensor) -> Tensor:
        """From 0 to 1: about the share of held-out texts that lay further out."""
        knots, width = vectors.new_tensor(self.knots), _SMOOTHING * max(float(self.knots.std()), 1e-3)
        return ((knots - self.log_distances(vectors)[:, None]) / width).sigmoid().mean(1)

    def log_distances(self, vectors: Tensor) -> Tensor:
        centres, directions = vectors.new_tensor(self.centres), vectors.new_tensor(self.directions)
        middle = centres.mean(0)  # for precision
        vectors, centres = vectors - middle, centres - middle
        squares = _squares(vectors, centres) - _squares(vectors @ directions, centres @ directions)
        return squares.amin(1).clamp(min=1e-6).log()


def familiarity_of(vectors: Tensor, has_label: Tensor, folds: Tensor) -> Familiarity | None:
    """Each fold is measured from the others. None if there are too few texts."""
    rows = torch.from_numpy(np.random.default_rng(0).permutation(len(vectors))[:_MOST_TEXTS])
    vectors, has_label, folds = vectors[rows].float(), has_label[rows], folds[rows]
    if len(vectors) < 2 * _TEXTS_A_CENTRE or len(folds.unique()) < 2 or not vectors.isfinite().all():
        return None
    groups = has_label[:, has_label.sum(0) >= _TEXTS_A_CENTRE]
    rest = ~groups.any(1)
    if rest.sum() >= _TEXTS_A_CENTRE:
        groups = torch.cat([groups, rest[:, None]], dim=1)
    distances = [
        _fitted(vectors[folds != fold], groups[folds != fold]).log_distances(vectors[folds == fold])
        for fold in folds.unique()
    ]
    knots = np.quantile(torch.cat(distances).numpy(), (np.arange(_KNOTS) + 0.5) / _KNOTS, method="weibull")
    return replace(_fitted(vectors, groups), knots=knots.astype(np.float32))


def _fitted(vectors: Tensor, groups: Tensor) -> Familiarity:
    groups = groups[:, groups.any(0)].float()
    centres = groups.T @ vectors / groups.sum(0)[:, None]
    residuals = vectors - centres[_squares(vectors, centres).argmin(1)]
    count = min(len(vectors) // _TEXTS_A_DIRECTION, _MOST_DIRECTIONS, vectors.shape[1] // 2)
    variances, axes = torch.linalg.eigh(residuals.T @ residuals / len(vectors))
    variances, axes = variances.flip(0).clamp(min=1e-9), axes.flip(1)
    forgiven = (1 - variances[count] / variances[:count]).sqrt()
    return Familiarity(centres.numpy(), (axes[:, :count] * forgiven).numpy(), np.zeros(0))


def _squares(points: Tensor, others: Tensor) -> Tensor:
    return points.square().sum(1)[:, None] - 2 * points @ others.T + others.square().sum(1)
