"""Losses, calibration and scores of both kinds of task, against scikit-learn and formulas by hand."""

import numpy as np
import pytest
import torch
from pytest import approx
from scipy.special import expit, softmax
from sklearn import metrics as theirs
from sklearn.linear_model import LogisticRegression

from ctl_lightning.model import metrics
from ctl_lightning.model.calibration import calibrated, with_thresholds
from ctl_lightning.model.tasks import OneLabel, SeveralLabels
from ctl_lightning.training.probe import Probe

LABELS = list("abc")


def drawn(size, several):
    """Logits, and labels that are drawn from their own probabilities."""
    rng = np.random.default_rng(0)
    logits = rng.normal(scale=1.5, size=(size, 3))
    if several:
        return torch.tensor(logits), torch.tensor(rng.random(logits.shape) < expit(logits)).float()
    return torch.tensor(logits), torch.tensor((logits + rng.gumbel(size=logits.shape)).argmax(1))


def test_calibration_finds_the_scale_that_was_taken_away():
    logits, targets = drawn(6000, several=False)
    task = calibrated(OneLabel(LABELS), 4 * logits, targets)
    assert task.scale == approx(0.25, rel=0.05)
    assert task.log_probabilities(4 * logits).exp().numpy() == approx(softmax(logits.numpy(), 1), abs=0.03)


def test_calibration_of_several_labels_finds_their_shifts_too():
    logits, targets = drawn(6000, several=True)
    task = calibrated(SeveralLabels(LABELS), logits / 2 + torch.tensor([1.0, 0, -1]), targets)
    assert (task.scale, *task.shifts) == approx((2, -2, 0, 2), abs=0.15)


def test_a_few_right_answers_do_not_make_a_model_certain():
    task, logits = OneLabel(LABELS), torch.eye(3)
    task = calibrated(task, logits, torch.arange(3))
    assert 0.6 < task.log_probabilities(logits).exp().max() < 0.9


def test_the_calibration_error_by_hand():
    confidence, is_right = np.array([0.9, 0.9, 0.55, 0.55, 1.0]), np.array([1, 0, 1, 1, 1])
    assert metrics.calibration_error(confidence, is_right) == approx((2 * 0.4 + 2 * 0.45) / 5)


def test_auc_equals_scikit_learns_and_leaves_out_an_absent_class():
    logits, targets = drawn(200, several=False)
    answers, groups = logits.round().log_softmax(1), torch.full_like(targets, -1)
    expected = np.mean([theirs.roc_auc_score(targets == i, answers[:, i]) for i in range(3)])
    assert metrics.score(OneLabel(LABELS), answers, targets, groups, [])["auc"] == approx(expected)
    assert metrics.score(OneLabel(LABELS), answers, targets * 0, groups, [])["auc"] is None


def test_scores_of_several_labels_equal_scikit_learns():
    logits, targets = drawn(300, several=True)
    task = SeveralLabels(LABELS, thresholds=[0.3, 0.5, 0.8])
    scores = metrics.score(task, logits.sigmoid().log(), targets, torch.full((300,), -1), [])
    truth, chances = targets.numpy().astype(int), expit(logits.numpy())
    predicted = chances >= [0.3, 0.5, 0.8]
    assert scores["f1"] == approx(theirs.f1_score(truth, predicted, average="macro"))
    assert scores["micro_f1"] == approx(theirs.f1_score(truth, predicted, average="micro"))
    assert scores["accuracy"] == approx(theirs.accuracy_score(truth, predicted))
    assert scores["auc"] == approx(theirs.roc_auc_score(truth, chances))
    assert scores["loss"] == approx(theirs.log_loss(truth.ravel(), chances.ravel()))
    for key, score in (("precision", theirs.precision_score), ("recall", theirs.recall_score)):
        assert [own[key] for own in scores["classes"].values()] == approx(
            score(truth, predicted, average=None)
        )


def test_thresholds_come_close_to_the_best_f1_of_a_rare_label():
    rng = np.random.default_rng(0)
    chances = expit(rng.normal(-3, 1.5, size=(5000, 1)))
    truth, task = rng.random(chances.shape) < chances, SeveralLabels(["rare"])
    task = with_thresholds(task, torch.tensor(chances).logit(), torch.tensor(truth).float())
    best = max(theirs.f1_score(truth, chances >= cut) for cut in np.linspace(0.05, 0.6, 12))
    assert theirs.f1_score(truth, task.decide(chances)) > max(
        best - 0.02, theirs.f1_score(truth, chances >= 0.5) + 0.1
    )


def test_a_label_of_one_text_is_not_predicted_everywhere():
    task = SeveralLabels(["lone"])
    task = with_thresholds(task, torch.linspace(0.02, 0.01, 60).logit()[:, None], torch.eye(60)[:, -1:])
    assert task.thresholds == [0.5]


@pytest.mark.parametrize("several", [False, True])
def test_the_probe_is_a_logistic_regression(several):
    logits, targets = drawn(90, several)
    vectors = (
        torch.cat([logits.float(), torch.randn(90, 4, generator=torch.Generator().manual_seed(0))], 1) + 3
    )
    task = (SeveralLabels if several else OneLabel)(LABELS)
    weight, bias = Probe(task, vectors, targets, torch.zeros(90, 3), None).head()
    ours = task.log_probabilities(vectors @ weight.T + bias).exp().numpy()
    features = ((vectors - vectors.mean(0)) / vectors.var(0, correction=0).sum().sqrt()).numpy()
    model = LogisticRegression(C=2 if several else 1.2).fit(features, targets[:, 1] if several else targets)
    assert ours[:, 1] == approx(model.predict_proba(features)[:, 1], abs=5e-3)


def test_a_probes_held_out_logits_know_nothing_of_random_labels():
    vectors, targets = torch.randn(60, 200, generator=torch.Generator().manual_seed(0)), torch.arange(60) % 3
    probe = Probe(OneLabel(LABELS), vectors, targets, torch.zeros(60, 3), None)
    weight, bias = probe.head()
    assert ((vectors @ weight.T + bias).argmax(1) == targets).all()
    assert (probe.held_out_logits(torch.arange(60) % 5).argmax(1) == targets).float().mean() < 0.5
