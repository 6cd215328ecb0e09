"""One answer from the windows of a long text.

Each label's logit is a weighted mean over the windows. With a `focus` of 0 the weights are the windows'
lengths, as suits a review's tone; with a high one the strongest window decides, as suits abuse.
"""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ctl_lightning.core.examples import Example
from ctl_lightning.training.batch import Inputs, Split
from ctl_lightning.training.tasks import Task

PIECES = 4
_MOST_TEXTS, _MOST_TOKENS = 600, 30_000
# A window whose logit is one standard deviation higher weighs e to this power as much.
_SHARP = 4.0
# The share by which another way must beat the mean's loss.
_WORTH_IT = 0.05
_MOST_LACKS = 20
_SCALES = np.geomspace(0.1, 30, 20).tolist()
_LARGEST_EXPONENT = 30.0
# Beyond so many batches of windows, training computes each again in the backward pass, to keep memory flat.
_BATCHES_HELD = 2


def over_windows(function: Callable[[Inputs], Tensor], inputs: Inputs) -> tuple[Tensor, Tensor, Tensor]:
    """`function`'s value for each window, the row of the window's text, and the window's tokens."""
    assert inputs.later is not None
    parts = [inputs.first_windows(), *inputs.later.batches]
    is_too_much = torch.is_grad_enabled() and len(inputs.later.batches) > _BATCHES_HELD
    values = [checkpoint(function, p, use_reentrant=False) if is_too_much else function(p) for p in parts]
    firsts = torch.arange(len(values[0]), device=values[0].device)
    sizes = [part["attention_mask"].sum(1) for part in parts]
    return torch.cat(values).float(), torch.cat([firsts, inputs.later.owners]), torch.cat(sizes)


def combined(values: Tensor, owners: Tensor, sizes: Tensor, focus: Tensor | float, texts: int) -> Tensor:
    """`[windows, labels]` to `[texts, labels]`."""
    weights = sizes[:, None] * (focus * values.detach()).clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp()
    places, zeros = owners[:, None].expand_as(values), values.new_zeros(texts, values.shape[1])
    totals = zeros.scatter_add(0, places, weights)
    return zeros.scatter_add(0, places, weights * values) / totals.clamp(min=1e-20)


def sample_in_pieces(split: Split, seed: int) -> list[Example]:
    """Some of the examples, each as `PIECES` in a row. The rarer a label, the likelier its texts are drawn."""
    sizes, rng = Counter(example.label for example in split.examples), np.random.default_rng(seed)
    order = np.argsort(rng.exponential([sizes[example.label] for example in split.examples]))[:_MOST_TEXTS]
    order = order[np.cumsum(split.tokens.lengths[order]) - split.tokens.lengths[order] < _MOST_TOKENS]
    drawn = (split.examples[row] for row in order)
    return [example._replace(text=piece) for example in drawn for piece in _pieces_of(example.text)]


def fitted_focus(logits: Tensor, targets: Tensor, task: Task) -> Tensor:
    """The way of joining under which the logits of texts' pieces best give the texts' labels.

    Cutting texts shows where a label's evidence lies, even if no training text is long. The choice is between
    extremes, since a compromise that suits four pieces would drown one window among forty.
    """
    evidence, targets, texts = task.evidence(logits), targets[::PIECES], len(logits) // PIECES
    owners, spread = torch.arange(texts).repeat_interleave(PIECES), evidence.std(0).clamp(min=1e-3)
    # The mean; the strongest window for all; and the same but for one label, which is the lack of the others.
    lacks = 1 - 2 * torch.eye(len(spread))[evidence.mean(0).argsort(descending=True)[:_MOST_LACKS]]
    ways = torch.cat([torch.zeros_like(lacks[:1]), torch.ones_like(lacks[:1]), lacks]) * _SHARP / spread

    def loss(focus: Tensor) -> Tensor:
        joined = combined(evidence, owners, torch.ones_like(owners), focus, texts)
        # The strongest of several pieces leans one way by chance alone, which is not held against it.
        tried = [scale * own for own in (joined, joined - joined.mean(0) * focus.any()) for scale in _SCALES]
        return torch.stack([task.surprises(task.link(own), targets).mean(0) for own in tried]).amin(0)

    losses = torch.stack([loss(way) for way in ways])
    losses[0] *= 1 - _WORTH_IT
    return ways.gather(0, losses.argmin(0).expand(1, len(spread)))[0]


def _pieces_of(text: str) -> list[str]:
    """Runs of words, or of characters in a script that has no spaces. A text too short to cut gives none."""
    words = text.split()
    units, space = (words, " ") if len(words) >= PIECES or text.isascii() else (list(text), "")
    cuts = [len(units) * piece // PIECES for piece in range(PIECES + 1)]
    return [space.join(units[start:end]) for start, end in pairwise(cuts)] if len(units) >= PIECES else []
