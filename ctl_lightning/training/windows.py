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
_MOST_TEXTS, _MOST_TOKENS = 600, 40_000
# A window whose logit is one standard deviation higher weighs e to this power as much.
_SHARP = 4.0
# On abuse we saw 3.8 to 15 times the unevenness of harmless texts; among topics and tones, at most 2.1.
_FAR_MORE_UNEVEN = 2.7
_USUAL_TEXTS = 3
_CHANCE = 0.25
_SHARE_AMONG_FILLER = 0.5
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


def joined(evidence: Tensor, owners: Tensor, sizes: Tensor, focus: Tensor, texts: int) -> Tensor:
    """The strongest of many windows is high by chance alone, so their number counts against it."""
    counts = evidence.new_zeros(texts).scatter_add(0, owners, torch.ones_like(evidence[:, 0])).clamp(min=1)
    return combined(evidence, owners, sizes, focus, texts) - _CHANCE * focus.sign() * counts.log()[:, None]


def sample_in_pieces(split: Split, seed: int) -> list[Example]:
    """Some of the examples, each as `PIECES` in a row. The rarer a label, the likelier its texts are drawn."""
    sizes, rng = Counter(example.label for example in split.examples), np.random.default_rng(seed)
    order = np.argsort(rng.exponential([sizes[example.label] for example in split.examples]))[:_MOST_TEXTS]
    order = order[np.cumsum(split.tokens.lengths[order]) - split.tokens.lengths[order] < _MOST_TOKENS]
    drawn = (split.examples[row] for row in order)
    return [example._replace(text=piece) for example in drawn for piece in _pieces_of(example.text)]


def fitted_focus(logits: Tensor, targets: Tensor, task: Task, is_asked_for: bool = False) -> Tensor:
    """From the logits of texts' pieces, which show where a label's evidence lies even if no text is long.

    It is 0 or sharp, since a compromise that suits four pieces would drown one window among forty.
    """
    evidence, targets = task.evidence(logits), targets[::PIECES].long()
    if task.has_several:
        columns = zip(evidence.T, targets.T, strict=True)
        signs = torch.stack(
            [_signs(torch.stack([-own, own], 1), has, is_asked_for)[1] for own, has in columns]
        )
    else:
        signs = _signs(evidence, targets, is_asked_for)
    return signs * _SHARP / evidence.std(0).clamp(min=1e-3)


def _signs(evidence: Tensor, classes: Tensor, is_asked_for: bool) -> Tensor:
    """-1 for a class that is the lack of the others, and 1 for those; or all 0.

    The pieces of such a class are all alike and all right, while those of the others are uneven and often wrong.
    """
    by_text, present = evidence.unflatten(0, (-1, PIECES)), classes.unique()
    wrong, spreads = (by_text.argmax(2) != classes[:, None]).float().mean(1), by_text.var(1).sum(1)
    # Each class is given a few usual texts, so that chance does not set a small one apart.
    unevenness = torch.stack(
        [
            (wrong[classes == own].sum() + _USUAL_TEXTS * (wrong.mean() + 0.01))
            * (spreads[classes == own].sum() + _USUAL_TEXTS * spreads.mean())
            / ((classes == own).sum() + _USUAL_TEXTS) ** 2
            for own in present
        ]
    )
    ordered, signs = unevenness.sort(), torch.zeros(evidence.shape[1])
    has_learnt = len(by_text.argmax(2).unique()) > 1
    if len(present) > 1 and (
        is_asked_for or (has_learnt and ordered.values[1] > _FAR_MORE_UNEVEN * ordered.values[0])
    ):
        signs += 1
        signs[present[ordered.indices[0]]] = -1
    return signs


def among_filler(
    split: Split, task: Task, focus: Tensor, window: int, rng: np.random.Generator
) -> list[Example]:
    """The examples, some of them set among texts that lack every label which one passage settles.

    That changes no label, and teaches the encoder to notice a sentence in a full window.
    """
    examples, lengths = list(split.examples), split.tokens.lengths
    fillers = np.flatnonzero(
        ~task.indicators(split.labels)[:, focus > 0].any(1) & torch.from_numpy(lengths < window)
    )
    if not (focus.all() and len(fillers)) or examples[0].pair is not None:
        return examples
    for row in np.flatnonzero((lengths < window) & (rng.random(len(examples)) < _SHARE_AMONG_FILLER)):
        drawn = rng.choice(fillers, window)
        drawn = drawn[
            : np.searchsorted(np.cumsum(lengths[drawn]), rng.uniform(0.5, 1.5) * window - lengths[row]) + 1
        ]
        parts = [split.examples[own].text for own in rng.permutation([row, *drawn])]
        examples[row] = examples[row]._replace(text=" ".join(parts))
    return examples


def _pieces_of(text: str) -> list[str]:
    """Runs of words, or of characters in a script that has no spaces. A text too short to cut gives none."""
    words = text.split()
    units, space = (words, " ") if len(words) >= PIECES or text.isascii() else (list(text), "")
    cuts = [len(units) * piece // PIECES for piece in range(PIECES + 1)]
    return [space.join(units[start:end]) for start, end in pairwise(cuts)] if len(units) >= PIECES else []
