from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pytest import approx
from sklearn import metrics
from sklearn.utils.class_weight import compute_class_weight

from ctl_lightning import Example
from ctl_lightning.core.results import detail_tables
from ctl_lightning.datamodules import DataModule
from ctl_lightning.methods import SFT
from ctl_lightning.model.metrics import score
from ctl_lightning.model.tasks import OneLabel
from ctl_lightning.training.loaders import ScoringLoader, TrainLoader


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    classes, size = int(rng.integers(2, 9)), int(rng.choice([3, 20, 300]))  # the small ones lack some classes
    labels, groups = rng.integers(classes, size=size), rng.integers(3, size=size)
    probabilities = rng.dirichlet(np.ones(classes), size)
    predicted, names = probabilities.argmax(1), [f"c{i}" for i in range(classes)]
    scores = score(OneLabel(names), *map(torch.tensor, (np.log(probabilities), labels, groups)), "xyz")

    assert scores["n"] == size
    assert scores["f1"] == approx(metrics.f1_score(labels, predicted, average="macro"), abs=1e-6)
    assert scores["accuracy"] == approx(metrics.accuracy_score(labels, predicted), abs=1e-6)
    assert scores["loss"] == approx(metrics.log_loss(labels, probabilities, labels=range(classes)))
    assert scores["confusion"] == metrics.confusion_matrix(labels, predicted, labels=range(classes)).tolist()
    by_class = metrics.precision_recall_fscore_support(
        labels, predicted, labels=range(classes), zero_division=0
    )
    for key, expected in zip(("precision", "recall", "f1", "n"), by_class, strict=True):
        assert [scores["classes"][name][key] for name in names] == approx(expected, abs=1e-6)
    cells = [
        (predicted == labels)[(labels == c) & (groups == g)].mean()
        for c, g in set(zip(labels, groups, strict=True))
    ]
    assert scores["worst_group_accuracy"] == approx(min(cells))
    assert scores["group_balanced_accuracy"] == approx(np.mean(cells))
    for name, group in scores["groups"].items():
        members = groups == "xyz".index(name)
        assert (group["n"], group["small"]) == (members.sum(), members.sum() < 30)
        assert group["accuracy"] == approx((predicted == labels)[members].mean(), abs=1e-6)
        others = {c: predicted[members & (labels != c)] for c in range(classes)}
        alarms = {names[c]: (own == c).mean() for c, own in others.items() if len(own)}
        assert group["false_alarms"] == approx(alarms)


def test_the_table_of_groups_has_the_worst_first_with_its_false_alarms():
    labels, predicted = torch.tensor([0, 1, 0, 0, 0, 0, 1, 0]), torch.tensor([0, 1, 1, 1, 1, 0, 1, 1])
    groups = torch.tensor([0, 0, 1, 1, 1, 1, 1, 2])
    scores = score(OneLabel(["ok", "toxic"]), torch.eye(2)[predicted].log_softmax(1), labels, groups, "abc")
    rows = [line.split()[:5] for line in detail_tables("test", scores).splitlines() if " toxic " in line]
    assert [row for row in rows if row[0] in "abc"] == [
        ["c", "toxic", "0", "-", "100.0"],
        ["b", "toxic", "1", "100.0", "75.0"],
        ["a", "toxic", "1", "100.0", "0.0"],
    ]


class Ladder(DataModule):
    """Texts of 1 to 41 words, a quarter of them labelled b."""

    def build_splits(self, seed):
        examples = [Example("great " * (n + 1), "ab"[n % 4 == 1]) for n in range(41)]
        return {"train": examples, "val": examples[:2]}


def attached(backbone, **arguments):
    data, model = Ladder(), SFT(backbone=backbone, **arguments)
    data.load(0)
    model.attach(data)
    return model


def devices(count, epoch=0):
    return [SimpleNamespace(world_size=count, global_rank=rank, current_epoch=epoch) for rank in range(count)]


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_devices_share_each_training_batch(backbone, count):
    split = attached(backbone).train_set
    steps = list(
        zip(
            *(
                TrainLoader(split, lambda rng: rng.permutation(len(split)), 8, 1, device)
                for device in devices(count)
            ),
            strict=True,
        )
    )
    rows = [sorted(row for part in step for row in part.index.tolist()) for step in steps]
    assert sorted(row for step in rows for row in step) == list(range(41))
    assert all(
        len(part.index) and part.total == len(step)
        for parts, step in zip(steps, rows, strict=True)
        for part in parts
    )
    alone = [
        sorted(batch.index.tolist())
        for batch in TrainLoader(split, lambda rng: rng.permutation(len(split)), 8, 1, devices(1)[0])
    ]
    assert rows[:4] == alone[:4]
    assert alone != [
        sorted(batch.index.tolist())
        for batch in TrainLoader(split, lambda rng: rng.permutation(len(split)), 8, 1, devices(1, epoch=1)[0])
    ]


@pytest.mark.parametrize("count", [1, 2, 3, 8])
def test_devices_score_every_row_in_equally_many_steps(backbone, count):
    split = attached(backbone).train_set
    parts = {"first": np.arange(30), "overlapping": np.arange(20, 41)}
    loaders = [ScoringLoader(split, parts, 8, device) for device in devices(count)]
    assert len({len(list(loader)) for loader in loaders}) == 1
    assert {row for loader in loaders for batch in loader for row in batch.index.tolist()} == set(range(41))


def test_max_length_is_all_that_the_encoder_takes(backbone):
    assert attached(backbone).members[0].max_length == 66
    assert attached(backbone, max_length=9999).members[0].max_length == 66


def test_class_weights(backbone):
    labels = [example.label for example in Ladder().build_splits(0)["train"]]
    expected = compute_class_weight("balanced", classes=np.array(["a", "b"]), y=labels)
    assert attached(backbone).class_weights.tolist() == approx(expected)
    assert attached(backbone, class_weight={"b": 3}).class_weights.tolist() == approx([41 / 61, 123 / 61])
    assert attached(backbone, class_weight=None).class_weights is None
