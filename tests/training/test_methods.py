import numpy as np
import pytest
import torch
from lightning import Callback, Trainer
from support import BUILT_IN, SMALL_ARGUMENTS, TEXTS, fit_up_to_first_step, weights_in
from transformers import AutoModel

from ctl_lightning import UserError
from ctl_lightning.core.registry import METHODS
from ctl_lightning.datamodules import GrammarShift
from ctl_lightning.methods import CTL, SFT, SFT0, SWA, WISE, Method
from ctl_lightning.runs.fit import fit_in_memory, fit_run
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.testing import check_method
from ctl_lightning.training import losses


def small_data():
    data = GrammarShift(train_per_class=40, test_per_class=10, batch_size=16)
    data.load(1)
    return data


def at_first_step(model):
    """The model as training finds it, with a batch."""
    return fit_up_to_first_step(model, small_data()).train_set.batch(range(16))


def train(model, folder, *callbacks, **options):
    fit_run(
        model,
        small_data(),
        1,
        {"max_epochs": 2, "callbacks": list(callbacks), **options},
        RunFolder(folder),
        {},
    )
    return RunFolder(folder)


@pytest.mark.parametrize("name", METHODS.entries)
@pytest.mark.slow
def test_contract(name, tmp_path):
    check_method(name, tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [{"as_written": True}, {"phi_source": "batch", "entropy": "batch", "reduction": "sum", "pooling": "cls"}],
)
@pytest.mark.slow
def test_contract_of_ctl_as_the_paper_states_it(arguments, tmp_path):
    check_method(CTL, tmp_path, **arguments)


@pytest.mark.parametrize("family", ["distilbert", "roberta", "albert"])
@pytest.mark.slow
def test_contract_on_other_encoders(backbones, family, tmp_path):
    check_method(CTL, tmp_path, backbone=backbones(family))


class LooksAtItsBatch(SFT):
    def forward(self, inputs):
        logits = super().forward(inputs)
        return logits - logits.mean(0) / 2


class ForgetsItsState(SFT):
    steps = 0

    def loss(self, batch):
        self.steps += 1
        return super().loss(batch) * self.steps


class SizesABufferLate(SFT):
    def prepare(self, train, val):
        self.register_buffer("visits", torch.zeros(len(train)))

    def loss(self, batch):
        self.visits[batch.index] += 1
        return super().loss(batch) / self.visits[batch.index].mean()


@pytest.mark.parametrize(
    ("method", "fault"), [(LooksAtItsBatch, "depends on its batch"), (ForgetsItsState, "resume")]
)
@pytest.mark.slow
def test_the_contract_catches_a_breach(method, fault, tmp_path):
    with pytest.raises(AssertionError, match=fault):
        check_method(method, tmp_path)


class FixesAnArgument(CTL):
    def __init__(self, note=None, **kwargs):
        super().__init__(num_patches=3, **kwargs)


@pytest.mark.slow
def test_a_subclass_may_fix_an_argument_of_its_base(tmp_path):
    check_method(FixesAnArgument, tmp_path, note=tmp_path)
    assert Method.load_from_checkpoint(tmp_path / "whole" / "best.ckpt").hparams.num_patches == 3


def test_an_argument_that_no_checkpoint_can_hold_is_refused_before_training(tmp_path):
    with pytest.raises(UserError, match="cannot hold the argument note"):
        check_method(FixesAnArgument, tmp_path, note=print)


@pytest.mark.slow
def test_a_buffer_made_in_prepare_is_saved_and_resumed(tmp_path):
    check_method(SizesABufferLate, tmp_path)
    assert weights_in(tmp_path / "cut" / "last.ckpt")["visits"].unique().tolist() == [3]


@pytest.mark.parametrize("name", BUILT_IN)
def test_defaults_are_the_papers(name):
    method, data = METHODS.find(name)(), GrammarShift(train_per_class=20, test_per_class=10)
    data.load(1)
    assert (method.default_backbone(data), method.hparams.lr) == (
        "google-bert/bert-base-uncased",
        5e-4 if name == "SFT0" else 5e-5,
    )


@pytest.mark.parametrize("as_written", [False, True])
@pytest.mark.parametrize(
    ("name", "head_reaches"),
    [
        ("CTL", {"encoder", "f_c", "c_reader", "f_phi", "head"}),
        ("CTLN", {"encoder", "f_c", "c_reader", "f_phi", "head"}),
        ("CTLC", {"encoder", "f_c", "c_reader", "head"}),
        ("CTLPhi", {"f_phi", "head"}),
    ],
)
def test_each_term_reaches_exactly_its_parts(backbone, name, head_reaches, as_written):
    model = METHODS.find(name)(backbone=backbone, as_written=as_written)
    reached = {}
    for term, value in model.loss(at_first_step(model)).items():
        model.zero_grad()
        value.backward(retain_graph=True)
        reached[term] = {
            n.split(".")[0] for n, w in model.named_parameters() if w.grad is not None and w.grad.any()
        }
    assert reached == {"sft": {"encoder", "sft_head"}, "causal": {"encoder", "f_c"}, "head": head_reaches}
    assert not any(state.requires_grad for state in model.training_state.values())


@pytest.mark.parametrize(("as_written", "modes"), [(False, [True]), (True, [True, True, True, False])])
def test_passes_in_a_step_and_their_dropout(backbone, as_written, modes):
    model = CTL(backbone=backbone, as_written=as_written)
    batch, seen = at_first_step(model), []
    model.encoder.register_forward_pre_hook(
        lambda encoder, _: seen.append(encoder.model.embeddings.dropout.training)
    )
    model.loss(batch)
    assert seen == modes


@pytest.mark.parametrize("as_written", [False, True])
def test_r0_stays_the_pretrained_models_answer(backbone, as_written, tmp_path):
    model = CTL(backbone=backbone, as_written=as_written, lr=1e-2)
    train(model, tmp_path)
    batch = model.train_set.batch([5, 0, 33])
    r0 = model._frozen_pass(batch.inputs) if as_written else model.training_state["r0"][batch.index]
    expected = AutoModel.from_pretrained(backbone)(**batch.inputs).pooler_output
    torch.testing.assert_close(r0, expected)
    assert not torch.allclose(model.eval().encoder(batch.inputs).pooled, expected, atol=1e-2)


def test_ctl_predicts_by_eq_1_over_phi_of_training_texts(backbone, tmp_path):
    trained = CTL(backbone=backbone, lr=1e-2, num_samples=7)
    model = Method.load_from_checkpoint(train(trained, tmp_path).best)
    with torch.no_grad():
        inputs = trained.train_set.batch(range(64)).inputs
        phis = model.f_phi(
            losses.patch_means(
                model.encoder.model.embeddings(inputs["input_ids"]), inputs["attention_mask"], 10
            )
        )
        assert (model.phi_bank[:, None] - phis).abs().amax(2).amin(1).max() < 1e-5
        c = model.c_reader(model.f_c(model.encoder.model(**inputs).pooler_output))
        draws = [model.head(torch.cat([phi.expand(64, -1), c], 1)).softmax(1) for phi in model.phi_bank[:7]]
    texts = [example.text for example in trained.train_set.examples]
    np.testing.assert_allclose(model.predict_proba(texts), torch.stack(draws).mean(0), atol=1e-6)


def test_algorithm_2_takes_phi_from_the_batch(trained):
    model = Method.load_from_checkpoint(trained("CTL") / "best.ckpt", phi_source="batch")
    with torch.no_grad():
        model.head.weight[:, : model.hidden_size].normal_(std=5)
        inputs = model.tokenizer(TEXTS[1:2], None, 50).inputs(np.arange(1))
        own_phi = model.head(torch.cat([model.phi(inputs), model.c(model.encoder(inputs))], 1)).softmax(1)
    np.testing.assert_allclose(model.predict_proba(TEXTS[1:2]), own_phi, atol=1e-6)
    assert abs(model.predict_proba(TEXTS)[1, 0] - own_phi[0, 0]) > 1e-4


def test_sft0_leaves_the_encoder_alone_and_without_dropout(backbone, tmp_path):
    model = SFT0(backbone=backbone, lr=1e-2)
    saved = weights_in(train(model, tmp_path).best)
    for name, weight in AutoModel.from_pretrained(backbone).state_dict().items():
        assert torch.equal(saved[f"encoder.model.{name}"], weight)
    assert not any(module.training for module in model.encoder.modules())


class Trajectory(Callback):
    def __init__(self):
        self.steps = []

    def on_train_batch_end(self, trainer, pl_module, *args):
        self.steps.append({name: weight.detach().clone() for name, weight in pl_module.named_parameters()})


@pytest.mark.slow
def test_swa_saves_the_mean_of_its_snapshots_and_trains_as_sft(backbone, tmp_path):
    path = Trajectory()
    train(SFT(backbone=backbone, lr=1e-2), tmp_path / "sft", path)
    run = train(
        SWA(backbone=backbone, lr=1e-2, start_share=0.25, snapshots_per_epoch=2, selection="last"),
        tmp_path / "swa",
    )
    snapshots = [path.steps[step] for step in (3, 5, 7)]  # four steps an epoch
    expected = {name: torch.stack([each[name] for each in snapshots]).mean(0) for name in snapshots[0]}
    for checkpoint in (run.best, run.last):
        torch.testing.assert_close(dict(weights_in(checkpoint)), expected)


@pytest.mark.parametrize("epochs", [2, 4])
@pytest.mark.slow
def test_swa_averages_the_last_share_of_the_steps(backbone, epochs, tmp_path):
    path = Trajectory()
    train(SFT(backbone=backbone, lr=1e-2), tmp_path / "sft", path, max_epochs=epochs)
    run = train(SWA(backbone=backbone, lr=1e-2, start_share=0.75), tmp_path / "swa", max_epochs=epochs)
    last_quarter = path.steps[3 * epochs :]
    expected = {name: torch.stack([each[name] for each in last_quarter]).mean(0) for name in path.steps[0]}
    torch.testing.assert_close(dict(weights_in(run.best)), expected)


def test_swa_never_selects_weights_from_before_the_averaging(backbone, tmp_path):
    run = train(SWA(backbone=backbone, lr=0.5, start_share=0.7), tmp_path, max_epochs=3)
    assert Method.load_from_checkpoint(run.best).record.selection["epoch"] == 3


@pytest.mark.slow
def test_wise_saves_the_interpolated_encoder_with_the_tuned_head(backbone, tmp_path):
    tuned = weights_in(train(SFT(backbone=backbone, lr=1e-2), tmp_path / "sft").last)
    run = train(WISE(backbone=backbone, lr=1e-2, alpha=0.3, selection="last"), tmp_path / "wise")
    expected = dict(tuned)
    for name, weight in AutoModel.from_pretrained(backbone).state_dict().items():
        expected[f"encoder.model.{name}"] = 0.7 * weight + 0.3 * tuned[f"encoder.model.{name}"]
    for checkpoint in (run.best, run.last):
        torch.testing.assert_close(dict(weights_in(checkpoint)), expected)


def test_the_learning_rate_falls_linearly_to_zero(backbone, tmp_path):
    rates = []

    class Rates(Callback):
        def on_train_batch_start(self, trainer, *args):
            rates.append(trainer.optimizers[0].param_groups[0]["lr"])

    train(SFT(backbone=backbone, lr=0.008), tmp_path, Rates())
    assert rates == pytest.approx([0.008, 0.007, 0.006, 0.005, 0.004, 0.003, 0.002, 0.001])


@pytest.mark.parametrize("name", BUILT_IN)
def test_bf16(backbone, name):
    method = METHODS.find(name)(backbone=backbone, selection="val_loss", **SMALL_ARGUMENTS.get(name, {}))
    model = fit_in_memory(method, small_data(), 1, {"max_epochs": 1, "precision": "bf16-mixed"}).method()
    assert model.predict_proba(TEXTS).sum(1) == pytest.approx(1)
    assert model.record.selection["value"] < 2


def test_a_plain_lightning_trainer_works_too(backbone, tmp_path):
    trainer = Trainer(max_epochs=1, default_root_dir=tmp_path, logger=False, enable_progress_bar=False)
    model, data = (
        WISE(backbone=backbone, lr=1e-2),
        GrammarShift(train_per_class=40, test_per_class=10, batch_size=16),
    )
    trainer.fit(model, data)
    model_val_loss = model.scores["val"]["loss"]
    assert 0 <= trainer.test(model, data, verbose=False)[0]["ood_10_f1"] <= 1
    loaded = SFT.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    assert type(loaded) is WISE
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS), atol=1e-6)
    assert trainer.validate(loaded, data, verbose=False)[0]["val_loss"] == pytest.approx(model_val_loss)
    with pytest.raises(UserError, match="holds WISE, not CTL"):
        CTL.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
