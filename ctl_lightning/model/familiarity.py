"""How like the training texts a text is, by the model's own vectors. Only means over several texts are kept."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# A centre of fewer texts would be nearly one of them.
_TEXTS_A_CENTRE = 5
_MOST_CENTRES, _MOST_TEXTS, _KNOTS = 400, 5000, 200
# How far a rank is smoothed, in spreads of the log distances. It keeps the order among the strangest texts.
_SMOOTHING = 0.1
# The most that a direction which tells the classes apart is stretched. Its spread among the training texts does not
# set that, since it is fitted to them and so too small.
_STRETCH = 3.0


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The distance to the nearest centre of some like training texts, as a rank among held-out texts' distances.

    Attributes:
        contrasts: The directions that tell the classes apart. A step along them counts again, since a text on a
            near subject strays there and hardly elsewhere.
        knots: Quantiles of the held-out texts' log distances.
    """

    centres: np.ndarray
    contrasts: np.ndarray
    knots: np.ndarray

    def __call__(self, vectors: Tensor) -> Tensor:
        """From 0 to 1: about the share of held-out texts that lay further out."""
        knots, width = vectors.new_tensor(self.knots), _SMOOTHING * max(float(self.knots.std()), 1e-3)
        centres, contrasts = (torch.as_tensor(own).to(vectors) for own in (self.centres, self.contrasts))
        distances = _log_distances(vectors, centres, contrasts)
        return ((knots - distances[:, None]) / width).sigmoid().mean(1)


def familiarity_of(vectors: Tensor, has_label: Tensor, folds: Tensor) -> Familiarity | None:
    """Each fold is measured from the others. None if there are too few texts."""
    rows = torch.from_numpy(np.random.default_rng(0).permutation(len(vectors))[:_MOST_TEXTS])
    vectors, has_label, folds = vectors[rows].float(), has_label[rows], folds[rows]
    if len(vectors) < 2 * _TEXTS_A_CENTRE or len(folds.unique()) < 2 or not vectors.isfinite().all():
        return None
    least = max(_TEXTS_A_CENTRE, len(vectors) / _MOST_CENTRES)
    _, kinds, sizes = has_label.unique(dim=0, return_inverse=True, return_counts=True)
    kinds[sizes[kinds] < least] = -1
    if (kinds < 0).sum() < least:  # too few even for a centre together
        kinds[kinds < 0] = sizes.argmax()

    def centres_of(kept: Tensor) -> Tensor:
        parts = (vectors[kept & (kinds == kind)] for kind in kinds[kept].unique())
        return torch.stack(
            [own for part in parts for own in _centres(part, least * int(kept.sum()) / len(kept))]
        )

    def noise(texts: int, centres: Tensor) -> float:
        """A centre of n texts lies further from a new one than their true mean does, by 1 / n."""
        return float(np.log1p(len(centres) / texts))

    centres, distances = centres_of(folds >= 0), []
    for fold in folds.unique():
        others = centres_of(folds != fold)
        excess = noise(int((folds != fold).sum()), others) - noise(len(folds), centres)
        contrasts = _contrasts(vectors[folds != fold], kinds[folds != fold])
        distances.append(_log_distances(vectors[folds == fold], others, contrasts) - excess)
    knots = np.quantile(torch.cat(distances).numpy(), (np.arange(_KNOTS) + 0.5) / _KNOTS)
    return Familiarity(centres.numpy(), _contrasts(vectors, kinds).numpy(), knots.astype(np.float32))


def _centres(vectors: Tensor, least: float) -> Iterator[Tensor]:
    """Halves the texts across their widest spread, for as long as each half keeps so many."""
    if len(vectors) // 2 < least - 1e-6:
        yield vectors.mean(0)
        return
    centred = vectors - vectors.mean(0)
    scores = centred.square().sum(1)
    for _ in range(8):  # power iteration
        scores = torch.nn.functional.normalize(centred @ (scores @ centred), dim=0)
    for half in vectors[scores.argsort(stable=True)].chunk(2):
        yield from _centres(half, least)


def _contrasts(vectors: Tensor, kinds: Tensor) -> Tensor:
    """Fisher's discriminants, as columns, with the covariance shrunk most of the way to a sphere."""
    names, kinds = kinds.unique(return_inverse=True)
    means = torch.stack([vectors[kinds == kind].mean(0) for kind in range(len(names))])
    residuals, size = vectors - means[kinds], vectors.shape[1]
    scatter = residuals.T @ residuals
    if len(names) < 2 or not scatter.trace() > 0:
        return torch.zeros(size, 1)
    whitening = torch.linalg.cholesky(scatter / scatter.diag().mean() / 3 + torch.eye(size)).inverse()
    return _STRETCH * whitening.T @ torch.linalg.qr(whitening @ (means[1:] - means[0]).T).Q


def _log_distances(vectors: Tensor, centres: Tensor, contrasts: Tensor) -> Tensor:
    middle = centres.mean(0)  # for precision
    vectors, centres = (
        torch.cat([own, own @ contrasts], dim=1) for own in (vectors - middle, centres - middle)
    )
    squares = vectors.square().sum(1)[:, None] - 2 * vectors @ centres.T + centres.square().sum(1)
    return squares.amin(1).clamp(min=1e-6).log()
