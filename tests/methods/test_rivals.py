"""GroupDRO, DFR, MMD and PoE against their papers, and where all five rivals get their groups."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import torch
from method_samples import TIED, Given, Planted, assert_equal, examples, fit, own_losses, prepared
from pytest import approx
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import SMALL_ARGUMENTS

from ctl_lightning import Example, UserError
from ctl_lightning.core.console import notes
from ctl_lightning.methods import DFR, JTT, MMD, SFT, GroupDRO, Method, PoE
from ctl_lightning.methods.mmd import squared_mmd


def test_group_dro_follows_algorithm_1(backbone):
    model = prepared(GroupDRO(backbone=backbone, step_size=2.0), Given(examples(TIED)))
    q = dict.fromkeys([(label, cue) for label in "01" for cue in ("sushi", "pizza")], 0.25)
    for rows in ([0, 1, 2, 24, 32, 33, 63], [3, 4, 25, 40]):  # the second step lacks a cell
        batch = model.train_set.batch(rows)
        losses = own_losses(model(batch.inputs), batch.label).tolist()
        cells = [(model.train_set.examples[row].label, model.train_set.examples[row].group) for row in rows]
        means = {c: np.mean([x for x, own in zip(losses, cells, strict=True) if own == c]) for c in cells}
        q = {cell: weight * math.exp(2 * means.get(cell, 0)) for cell, weight in q.items()}
        q = {cell: weight / sum(q.values()) for cell, weight in q.items()}
        assert model.loss(batch).item() == approx(sum(q[cell] * means[cell] for cell in means), rel=1e-5)


def test_group_dro_trains_on_each_cell_equally_often(backbone):
    train = examples({(0, 0): 900, (0, 1): 30, (1, 0): 70, (1, 1): 200})
    model = prepared(GroupDRO(backbone=backbone), Given(train))
    rows = [row for batch in model.trainer.train_dataloader for row in batch.index.tolist()]
    drawn = Counter((train[row].label, train[row].group) for row in rows)
    assert len(rows) == 1200
    assert list(drawn.values()) == approx([300] * 4, abs=50)


def naive_mmd(outputs, groups, strata, bandwidth):
    def mean_kernel(first, second):
        distances = [((outputs[i] - outputs[j]) ** 2).sum() for i in first for j in second if i != j]
        return sum((-distance / (2 * bandwidth**2)).exp() for distance in distances) / len(distances)

    total = 0.0
    for stratum in set(strata):
        cells = [
            [row for row, own in enumerate(zip(groups, strata, strict=True)) if own == (group, stratum)]
            for group in set(groups) - {-1}
        ]
        pairs = list(combinations([cell for cell in cells if len(cell) > 1], 2))
        for a, b in pairs:
            total += (mean_kernel(a, a) + mean_kernel(b, b) - 2 * mean_kernel(a, b)) / len(pairs)
    return total


@pytest.mark.parametrize(
    ("groups", "strata"),
    [
        ("000111111", "000000000"),
        ("001112222001111", "000000000111111"),
        ("0011???2000", "00000000111"),  # unknown groups, a group of one, and a stratum of one group
        ("??????", "000111"),
    ],
)
def test_squared_mmd_equals_a_double_loop(groups, strata):
    groups, strata = ([-1 if char == "?" else int(char) for char in each] for each in (groups, strata))
    outputs = torch.randn(len(groups), 3, generator=torch.Generator().manual_seed(0))
    actual = squared_mmd(outputs, torch.tensor(groups), torch.tensor(strata), 1.5)
    assert float(actual) == approx(float(naive_mmd(outputs, groups, strata, 1.5)), abs=1e-6)


@pytest.mark.parametrize("conditional", [True, False])
def test_mmds_penalty_and_its_gradient(backbone, conditional):
    model = MMD(backbone=backbone, strength=3.0, bandwidth=0.2, conditional=conditional)
    batch = prepared(model, Given(examples(TIED))).train_set.batch([0, 1, 2, 24, 25, 32, 33, 60, 61, 62])
    strata = [0] * 5 + [int(conditional)] * 5
    expected = 3 * naive_mmd(model(batch.inputs).log_softmax(1), [0, 0, 0, 1, 1, 0, 0, 1, 1, 1], strata, 0.2)
    actual = model.loss(batch)["mmd"]
    assert actual.item() == approx(expected.item(), abs=1e-5)
    torch.testing.assert_close(*(torch.autograd.grad(x, model.head.weight) for x in (actual, expected)))


def test_poe_multiplies_by_a_weak_learner_and_predicts_without_it(backbone):
    train = examples(TIED, grouped=False)
    model = prepared(PoE(backbone=backbone, weak_c=0.5, plain_weight=0.3), Given(train))
    texts, labels = [e.text for e in train], [int(e.label) for e in train]
    weak = make_pipeline(CountVectorizer(binary=True), LogisticRegression(C=0.5)).fit(texts, labels)
    main = model.predict_proba(texts)
    product = main * weak.predict_proba(texts)
    product /= product.sum(1, keepdims=True)
    terms = {name: term.item() for name, term in model.loss(model.train_set.batch(range(64))).items()}
    expected = {
        "product": -np.log(product[range(64), labels]),
        "plain": -0.3 * np.log(main[range(64), labels]),
    }
    assert terms == approx({name: values.mean() for name, values in expected.items()}, abs=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.slow
def test_dfr_is_sfts_encoder_under_an_l1_regression_on_the_validation_split(backbone, classes):
    counts = {(label, cue): 12 for label in range(classes) for cue in range(2)}
    train, val = examples(counts), examples(counts, seed=1)
    sft = fit(SFT(backbone=backbone, lr=1e-2, selection="last"), Given(train, val), max_epochs=2)
    dfr = fit(DFR(backbone=backbone, lr=1e-2, c=0.3, refits=2), Given(train, val), max_epochs=2)
    assert_equal(*({k: v for k, v in each["state_dict"].items() if "encoder" in k} for each in (sft, dfr)))

    model = Method.from_checkpoint(dfr)
    inputs = model.tokenize(val).batch(range(len(val))).inputs
    with torch.no_grad():
        logits, vectors = model(inputs).numpy(), model.encoder(inputs).pooled.double().numpy()
    regression = OneVsRestClassifier(LogisticRegression(C=0.3, l1_ratio=1, solver="liblinear", tol=1e-6))
    reference = make_pipeline(StandardScaler(), regression).fit(vectors, [e.label for e in val])
    expected = reference.decision_function(vectors)
    assert expected.std() > 0.3
    np.testing.assert_allclose(logits if classes > 2 else logits[:, 1] - logits[:, 0], expected, atol=0.05)


def refitted(backbone, cells, **arguments):
    """DFR's answers for "pizza" and "sushi", when those are all that it sees, in so many texts of each label."""
    texts = [
        Example(word, str(label), group=word) for (word, label), size in cells.items() for _ in range(size)
    ]
    model = fit(
        DFR(backbone=backbone, lr=1e-9, class_weight=None, **arguments), Given(texts, texts), max_epochs=1
    )
    return Method.from_checkpoint(model).predict_proba(["pizza", "sushi"])[:, 1]


@pytest.mark.parametrize(("rare", "expected"), [(15, 0.5), (5, 2 / 3)])
def test_dfr_weighs_cells_alike_and_one_of_under_ten_by_its_size(backbone, rare, expected):
    cells = {("pizza", 1): 90, ("pizza", 0): rare, ("sushi", 0): 60, ("sushi", 1): 20}
    assert refitted(backbone, cells, c=1e4, refits=1) == approx([expected, 0.5], abs=0.02)


def test_dfr_does_not_choose_a_constant_head_when_a_tiny_cell_is_always_wrong(backbone):
    pizza, sushi = refitted(backbone, {("pizza", 1): 100, ("sushi", 0): 100, ("pizza", 0): 2}, refits=1)
    assert pizza > 0.6 > 0.4 > sushi


def test_dfr_with_tiny_cells_and_a_class_that_validation_lacks(backbone, capsys):
    data = Given(examples({(0, 0): 10, (1, 1): 10, (2, 0): 10}), examples({(0, 0): 2, (0, 1): 1, (1, 1): 1}))
    with notes(True):
        model = Method.from_checkpoint(fit(DFR(backbone=backbone, refits=2), data))
    assert np.isfinite(model.predict_proba(["great"])).all()
    assert "lacks \u201c2\u201d" in capsys.readouterr().err


@pytest.mark.parametrize("method", [GroupDRO, JTT, DFR, MMD, PoE])
def test_a_rival_that_needs_groups_says_when_there_are_none(backbone, method, capsys):
    with notes(True):
        prepared(method(backbone=backbone, shortcuts=[]), Given(examples(TIED, grouped=False)))
        assert (f"{method.__name__} has no groups" in capsys.readouterr().err) == (method is not PoE)
        prepared(method(backbone=backbone), Planted(examples(TIED)))
        assert "has no groups" not in capsys.readouterr().err


def test_groups_that_are_demanded_must_exist(backbone):
    with pytest.raises(UserError, match="the data has no groups"):
        fit(GroupDRO(backbone=backbone, use_groups=True), Given(examples(TIED, grouped=False)))


def test_a_listed_cue_stands_in_for_groups(backbone):
    train = examples(TIED, grouped=False)
    split = prepared(GroupDRO(backbone=backbone, shortcuts=["pizza"]), Given(train)).train_set
    found = [split.group_names[group] for group in split.groups]
    assert found == [f"cues lean to {int('pizza' in e.text)}" for e in train]


@pytest.mark.parametrize("method", [GroupDRO, JTT, DFR, MMD, PoE])
def test_groups_that_are_turned_off_reach_neither_training_nor_selection(backbone, method):
    def outcome(grouped, use_groups):
        own = SMALL_ARGUMENTS.get(method.__name__, {}) | {"selection": "val_group_balanced_accuracy"}
        model = method(backbone=backbone, lr=1e-2, shortcuts=[], use_groups=use_groups, **own)
        return fit(model, Planted(examples(TIED, grouped=grouped), batch_size=32)), model.scores["val"]

    (hidden, hidden_scores), (absent, absent_scores) = outcome(True, False), outcome(False, False)
    assert_equal(hidden["state_dict"], absent["state_dict"])
    assert hidden_scores == absent_scores
    assert outcome(True, "auto")[1]["groups"].keys() == {"pizza", "sushi"}
