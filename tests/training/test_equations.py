from math import e, log

import pytest
import torch
from pytest import approx
from torch import tensor

from ctl_lightning.model.heads import front_door
from ctl_lightning.model.tasks import OneLabel
from ctl_lightning.training import losses
from ctl_lightning.training.sampling import same_label_partners, shuffles, stratified_order

H_QUARTER = -(0.25 * log(0.25) + 0.75 * log(0.75))


def test_eq_1_averages_probabilities_not_logits():
    per_draw = tensor([[[0.9, 0.1], [0.5, 0.5]], [[0.2, 0.8], [0.4, 0.6]]])
    assert front_door(per_draw.log() + 3).exp().flatten().tolist() == approx([0.7, 0.3, 0.3, 0.7])


def test_eq_2():
    logits, labels = tensor([[0.0, log(3)], [log(4), 0.0]]), tensor([1, 1])
    assert OneLabel(["a", "b"]).loss(logits, labels).item() == approx(-(log(0.75) + log(0.2)) / 2)
    assert OneLabel(["a", "b"]).loss(logits, labels, tensor([1.0, 3.0])).item() == approx(
        -3 * (log(0.75) + log(0.2)) / 2
    )


def test_eq_3():
    c0, c1 = tensor([[0.0, 0.0], [1.0, 1.0]]), tensor([[0.0, log(3)], [3.0, 3.0]])
    as_printed = (log(3) ** 2 + 8) / 2 - log(2) - (H_QUARTER + log(2)) / 2
    assert losses.causal_loss(c0, c1, reduction="sum").item() == approx(as_printed)
    assert losses.causal_loss(c0, c1).item() == approx(as_printed / 2)


def test_eq_3_with_the_entropy_of_the_batch():
    collapsed, one_apart = torch.zeros(2, 2), tensor([[0.0, 0.0], [1.0, 0.0]])
    assert losses.batch_entropy(collapsed).item() == approx(0, abs=1e-7)
    assert losses.batch_entropy(100 * torch.eye(3)).item() == approx(log(3))
    assert losses.causal_loss(collapsed, one_apart, "batch", "sum").item() == approx(
        0.5 + log((1 + 1 / e) / 2)
    )


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [([1, 2, 3, 4, 5, 6], [1.5, 3.5, 5.5]), ([1, 2, 3, 5], [1, 2, 4]), ([1, 2], [1, 1, 2]), ([7], [7, 7, 7])],
)
def test_patches_never_hold_padding(tokens, expected):
    padding = 8 - len(tokens)
    states, mask = (
        tensor([[*tokens, *[1e6] * padding]])[..., None],
        tensor([[1] * len(tokens) + [0] * padding]),
    )
    assert losses.patch_means(states, mask, 3)[0].tolist() == approx(expected)


def test_partners_are_uniform_within_the_label():
    torch.manual_seed(0)
    pool = tensor([2, 0, 2, 1, 2, 0])
    labels = tensor([0, 1, 2]).repeat(3000)
    partners = same_label_partners(labels, pool)
    assert torch.equal(pool[partners], labels)
    assert (partners.bincount() / 3000).tolist() == approx([1 / 3, 1 / 2, 1 / 3, 1, 1 / 3, 1 / 2], abs=0.04)


def test_each_shuffle_is_a_permutation():
    drawn = shuffles(7, 5, torch.device("cpu"), torch.Generator().manual_seed(0))
    assert drawn.sort(0).values.T.tolist() == [list(range(7))] * 5
    assert len(drawn.unique(dim=1).T) > 1


def test_any_prefix_of_the_bank_has_the_classes_in_proportion():
    labels = tensor([0] * 75 + [1] * 25)
    order = stratified_order(labels, torch.Generator().manual_seed(0))
    assert sorted(order.tolist()) == list(range(100))
    assert all(abs(labels[order[:size]].sum() - size / 4) <= 1 for size in range(1, 100))
