"""The choices of the authors' notebooks, as options of the CTL family."""

from math import log

import pytest
import torch
from lightning import Callback
from pytest import approx
from support import fit_up_to_first_step

from ctl_lightning import UserError
from ctl_lightning.datamodules import GrammarShift
from ctl_lightning.methods import CTL, CTLC
from ctl_lightning.runs.fit import fit_run
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.testing import check_method
from ctl_lightning.training import losses

NOTEBOOKS = {
    "as_written": True,
    "selection": "val_total_loss",
    "train_shuffles": 1,
    "patch_pooling": "sum",
    "frozen_dropout": True,
    "phi_source": "batch",
}


def small_data():
    # 20 validation texts, so the last batch is short.
    data = GrammarShift(train_per_class=50, test_per_class=10, batch_size=16)
    data.load(1)
    return data


def prepared(model):
    return fit_up_to_first_step(model, small_data())


def test_patches_can_be_summed(backbone):
    states, mask = torch.tensor([[1.0, 2, 3, 5, 1e6]])[..., None], torch.tensor([[1, 1, 1, 1, 0]])
    assert losses.patch_means(states, mask, 3, summed=True)[0].tolist() == [1, 2, 8]
    model = prepared(CTL(backbone=backbone, num_patches=1, patch_pooling="sum"))
    model.f_phi = torch.nn.Identity()
    inputs = model.train_set.batch([0]).inputs
    torch.testing.assert_close(model.phi(inputs), model.encoder.embed(inputs).sum(1))


def test_one_shuffle_gives_the_loss_of_step_7_whatever_k(backbone):
    model = prepared(CTL(backbone=backbone, train_shuffles=1, num_samples=9)).eval()
    batch = model.train_set.batch(range(16))
    encoded = model.encoder(batch.inputs)
    order = torch.rand(16, generator=torch.Generator().manual_seed(3)).argsort()
    logits = model.head(torch.cat([model.phi(batch.inputs)[order], model.c(encoded)], dim=1))
    expected = -logits.log_softmax(1)[range(16), batch.label].mean()
    assert model.head_loss(batch, encoded, torch.Generator().manual_seed(3)).item() == approx(expected.item())


@pytest.mark.parametrize("dropout", [False, True])
def test_the_frozen_pass_varies_only_with_its_dropout(backbone, dropout):
    model = prepared(CTL(backbone=backbone, as_written=True, frozen_dropout=dropout))
    inputs = model.train_set.batch(range(16)).inputs
    assert torch.equal(model._frozen_pass(inputs), model._frozen_pass(inputs)) != dropout


def test_options_that_cannot_work_are_refused():
    with pytest.raises(UserError, match="as_written"):
        CTL(frozen_dropout=True)
    with pytest.raises(UserError, match="train_shuffles must be 1 or more"):
        CTL(train_shuffles=0)


def test_the_total_loss_by_hand(backbone):
    model = prepared(CTL(backbone=backbone, selection="val_total_loss")).requires_grad_(False)
    for layer in (model.sft_head, model.f_c[-1], model.head):
        layer.weight.zero_()
        layer.bias.zero_()
    model.head.bias[1] = log(3)
    # Eq. 2 is a coin; C is flat over its 4 coordinates; the head says 1:3 to balanced classes.
    expected = log(2) - 2 * log(4) / 4 - (log(0.25) + log(0.75)) / 2
    assert model.validation_scores() == {"total_loss": approx(expected)}


def test_the_total_loss_compares_the_tuned_encoder_with_the_pretrained_one(backbone):
    model = prepared(CTLC(backbone=backbone, selection="val_total_loss", reduction="sum")).eval()
    batch = model.val_set.batch(range(20))
    with torch.no_grad():
        c0 = model.f_c(model.encoder(batch.inputs).pooled)
        model.encoder.model.pooler.dense.bias += 1
        r1 = model.encoder(batch.inputs).pooled
        c1 = model.f_c(r1)
        entropies = [torch.distributions.Categorical(logits=c).entropy() for c in (c0, c1)]
        heads = [model.sft_head(r1), model(batch.inputs)]
        wrong = [-logits.log_softmax(1)[range(20), batch.label] for logits in heads]
    expected = (((c0 - c1) ** 2).sum(1) - sum(entropies) + sum(wrong)).mean().item()
    assert model.validation_scores()["total_loss"] == approx(expected, abs=1e-5)


@pytest.mark.slow
def test_the_rule_picks_the_lowest_total_and_leaves_training_alone(backbone, tmp_path):
    seen = {}

    class Watch(Callback):
        def on_validation_end(self, trainer, model):
            seen.setdefault(model.hparams["selection"], []).append(dict(model.scores["val"]))

    for rule in ("val_loss", "val_total_loss"):
        model = CTL(backbone=backbone, lr=1e-2, as_written=True, selection=rule)
        # Each epoch is reseeded, so only a validation inside one could disturb its draws.
        options = {"max_epochs": 1, "val_check_interval": 2, "callbacks": [Watch()]}
        fit_run(model, small_data(), 1, options, RunFolder(tmp_path / rule), {})
    totals = [scores.pop("total_loss") for scores in seen["val_total_loss"]]
    assert seen["val_total_loss"] == seen["val_loss"]
    assert model.record.selection["value"] == min(totals) < max(totals)


@pytest.mark.slow
def test_contract_with_every_choice_of_the_notebooks(tmp_path):
    check_method(CTL, tmp_path, **NOTEBOOKS)
