import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from method_samples import TIED, Cut, Given, assert_equal, examples, fit, own_losses
from pytest import approx
from support import assert_same_weights

from ctl_lightning.methods import JTT, Method
from ctl_lightning.runs.fit import fit_run
from ctl_lightning.store.run_folder import RunFolder

TRAIN = examples(TIED, honest=0.8)


def data():
    return Given(TRAIN, batch_size=32)  # two steps an epoch


class Watch(Callback):
    """What each step starts from, and each epoch's mistakes on the training texts."""

    def __init__(self):
        self.weights, self.rates, self.moments, self.mistakes = [], [], [], []

    def on_train_batch_start(self, trainer, model, *args):
        self.weights.append({name: weight.detach().clone() for name, weight in model.named_parameters()})
        self.rates.append(trainer.optimizers[0].param_groups[0]["lr"])
        self.moments.append(len(trainer.optimizers[0].state))

    def on_validation_end(self, trainer, model):
        predicted = model.predict_proba([e.text for e in TRAIN]).argmax(1)
        self.mistakes.append(predicted != [int(e.label) for e in TRAIN])


def test_the_second_stage_starts_afresh_and_upweights_the_first_stages_mistakes(backbone):
    model, watch = JTT(backbone=backbone, lr=0.012, first_epochs=2, upweight=5.0), Watch()
    fit(model, data(), watch, max_epochs=3)
    assert np.array(watch.rates) * 500 == approx([6, 5, 4, 3, 6, 5, 4, 3, 2, 1])
    assert_equal(watch.weights[4], watch.weights[0])
    assert not torch.equal(watch.weights[3]["head.weight"], watch.weights[0]["head.weight"])
    assert [step for step, size in enumerate(watch.moments) if not size] == [0, 4]

    assert 0 < watch.mistakes[1].sum() < 64
    batch = model.eval().train_set.batch(range(64))
    losses = own_losses(model(batch.inputs), batch.label).detach().numpy()
    repeated = np.repeat(losses, np.where(watch.mistakes[1], 5, 1))  # the paper's upsampled set
    assert model.loss(batch).item() == approx(repeated.mean(), rel=1e-5)


def test_the_first_stage_is_never_selected_and_spends_no_patience(backbone):
    class Worsens(JTT):
        def validation_scores(self):
            return {"reweighted_loss": float(self.current_epoch)}

    model = Worsens(backbone=backbone, first_epochs=3, selection="val_reweighted_loss", patience=1)
    fit(model, data(), max_epochs=5)
    assert (model.record.selection["epoch"], model.current_epoch) == (4, 5)


@pytest.mark.parametrize(
    ("limits", "rates"),
    [
        ({"max_epochs": 1}, [12, 9, 6, 3, 12, 6]),
        ({"max_epochs": 10, "max_steps": 3}, [12, 9, 6, 3, 12, 8, 4]),
        ({"max_epochs": -1, "max_steps": 6}, [12, 10, 8, 6, 12, 10, 8, 6, 4, 2]),
        ({"max_epochs": 10, "max_steps": 1, "accumulate_grad_batches": 2}, [12, 12, 6, 6, 12, 12]),
    ],
    ids=str,
)
def test_the_trainers_limits_are_the_second_stages(backbone, limits, rates):
    model, watch = JTT(backbone=backbone, lr=0.012, first_epochs=2), Watch()
    fit(model, data(), watch, **limits)
    assert np.array(watch.rates) * 1000 == approx(rates)
    assert model.record.selection["rule"] == "val_worst_group_accuracy"


def run(backbone, folder, *callbacks, **limits):
    options = {"max_epochs": 2, "callbacks": list(callbacks), **limits}
    return fit_run(JTT(backbone=backbone, lr=1e-2), data(), 1, options, RunFolder(folder), {}, resume=True)


@pytest.mark.parametrize("limits", [{}, {"max_steps": 3}], ids=str)
@pytest.mark.slow
def test_a_resume_is_exact_in_each_stage_and_between_them(backbone, limits, tmp_path):
    run(backbone, tmp_path / "whole", **limits)
    for step in (3, 4, 6):
        with pytest.raises(InterruptedError):
            run(backbone, tmp_path / "cut", Cut(step), **limits)
    run(backbone, tmp_path / "cut", **limits)
    for name in ("best.ckpt", "last.ckpt"):
        assert_same_weights(tmp_path / "whole" / name, tmp_path / "cut" / name)


@pytest.mark.slow
def test_a_finished_or_lengthened_run_adds_the_first_stage_once(backbone, tmp_path):
    assert [run(backbone, tmp_path, max_epochs=epochs).current_epoch for epochs in (1, 1, 2)] == [3, 3, 4]
    assert Method.load_from_checkpoint(tmp_path / "best.ckpt").record.selection["epoch"] > 2


def test_a_trainer_gets_its_limits_back_also_after_an_error(backbone):
    cut = Cut(0)
    trainer = Trainer(
        max_epochs=1, callbacks=cut, logger=False, enable_checkpointing=False, enable_progress_bar=False
    )
    with pytest.raises(InterruptedError):
        trainer.fit(JTT(backbone=backbone), data())
    cut.step = None
    trainer.fit(JTT(backbone=backbone), data())
    assert (trainer.current_epoch, trainer.max_epochs) == (3, 1)


@pytest.mark.parametrize("upweight", [0.5, 1000.0])
def test_it_warns_when_the_mistakes_carry_most_of_the_weight(backbone, upweight, caplog):
    watch = Watch()
    fit(JTT(backbone=backbone, lr=0.012, upweight=upweight), data(), watch, max_epochs=1)
    heavy = upweight * watch.mistakes[1].sum()
    share = heavy / (heavy + (~watch.mistakes[1]).sum())
    assert (f"carry {share:.0%} of the weight" in caplog.text) == (share > 0.5) == (upweight > 2)
