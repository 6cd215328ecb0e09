"""What a fit on a user's file does unasked: the probe, calibration, and little data."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from lightning import Callback
from pytest import approx
from sklearn.metrics import log_loss
from support import (
    BUILT_IN,
    assert_same_weights,
    opinions,
    read_json,
    read_jsonl,
    table_fit,
    weights_in,
    write_jsonl,
)
from transformers import AutoModel

from ctl_lightning import Classifier, UserError
from ctl_lightning.methods import SFT
from ctl_lightning.runs.load import load_model

pytestmark = pytest.mark.slow


@pytest.fixture
def few(tmp_path):
    return write_jsonl(tmp_path / "few.jsonl", *opinions(24))


@pytest.fixture
def many(tmp_path):
    return write_jsonl(tmp_path / "many.jsonl", *opinions(400, noise=0.15))


def has_pretrained_encoder(run, backbone):
    pretrained = AutoModel.from_pretrained(backbone).embeddings.LayerNorm.weight
    return torch.equal(weights_in(run / "best.ckpt")["encoder.model.embeddings.LayerNorm.weight"], pretrained)


@pytest.mark.parametrize("method", ["SFT", "SWA", "WISE", "Deconfound"])
def test_the_probe_is_kept_when_fine_tuning_does_harm(command, sentence_encoder, many, method, tmp_path):
    run = tmp_path / "run"
    assert (
        "Selected the probe"
        in command(*table_fit(method, sentence_encoder, many), "--model.lr", 3, "--output", run).err
    )
    assert has_pretrained_encoder(run, sentence_encoder)
    command("test", "--ckpt_path", run)
    results = read_json(run / "results.json")
    assert (results["selection"]["epoch"], results["selection"]["step"]) == (0, 0)
    assert results["splits"]["val"]["loss"] == approx(results["selection"]["value"], abs=1e-3)


def test_the_stored_calibration_is_the_best_on_validation_and_changes_no_label(
    command, backbone, many, tmp_path
):
    fit = [*table_fit("SFT", backbone, many, 3), "--model.selection", "last", "--data.val_fraction", 0.4]
    command(*fit, "--output", tmp_path / "run")
    command(*fit, "--model.calibrate", "false", "--model.head_start", "random", "--output", tmp_path / "raw")
    command("splits", "--config", tmp_path / "run" / "config.yaml", "--output", tmp_path / "splits")
    texts, labels = zip(*(row.values() for row in read_jsonl(tmp_path / "splits" / "val.jsonl")), strict=True)
    model = load_model(tmp_path / "run")
    ours = model.predict_proba(texts)
    for power in (0.8, 1.25):
        assert log_loss(labels, ours) < log_loss(labels, ours**power / (ours**power).sum(1, keepdims=True))
    assert model.task.scale != 1 == load_model(tmp_path / "raw").task.scale
    plain = replace(model, task=type(model.task)(model.labels))
    assert model.task.answers(ours) == plain.task.answers(plain.predict_proba(texts))
    assert "calibration error" in command("test", "--ckpt_path", tmp_path / "run").out


def test_a_fit_says_whether_it_was_still_improving(command, backbone, many, tmp_path):
    def notes(epochs):
        fit = [*table_fit("SFT", backbone, many, epochs), "--model.head_start", "random", "--model.lr", 0.01]
        return command(*fit, "--output", tmp_path / str(epochs)).err

    assert "still improving" in notes(1)
    assert "still improving" not in notes(30)


@pytest.mark.parametrize("method", ["SFT0", "SFT", "Deconfound"])
def test_few_texts_are_all_trained_on_and_none_is_scored_as_held_out(
    command, sentence_encoder, few, method, tmp_path
):
    run = tmp_path / "run"
    err = command(*table_fit(method, sentence_encoder, few), "--output", run).err
    assert "24 examples in 2 classes, and 0 to validate" in err
    assert "cross-validation stands in" in err
    assert has_pretrained_encoder(run, sentence_encoder) == (method == "SFT0")
    for verb in ("validate", "test"):
        assert "cross-validated" in command(verb, "--ckpt_path", run).err
    assert read_json(run / "results.json")["splits"]["val"]["n"] == 24
    new = write_jsonl(tmp_path / "new.jsonl", *opinions(100, seed=1))
    command("test", "--ckpt_path", run, "--data.test", new)
    assert read_json(run / "results.json")["splits"]["test"]["f1"] > 0.9


@pytest.mark.parametrize(
    "options", [["--model.few_shot", "false"], ["--data.max_rows", "{train: 22}"], ["--model.pooling", "cls"]]
)
def test_few_texts_keep_their_validation_split_when_asked(command, sentence_encoder, few, options, tmp_path):
    assert (
        "and 2 to validate"
        in command(*table_fit("SFT", sentence_encoder, few), *options, "--output", tmp_path / "run").err
    )


class Cut(Callback):
    is_armed = False

    def on_train_batch_end(self, trainer, *_):
        if Cut.is_armed and trainer.current_epoch == 2:
            raise InterruptedError


@pytest.mark.parametrize("data", ["few", "many"])
def test_a_resumed_run_ends_as_an_unbroken_one(
    command, sentence_encoder, data, request, tmp_path, monkeypatch
):
    fit = [*table_fit("SFT", sentence_encoder, request.getfixturevalue(data), 4), "--resume"]
    fit += ["--trainer.callbacks", f"{__name__}.Cut", "--model.patience", "null", "--output"]
    command(*fit, tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(Cut, "is_armed", True)
        command(*fit, tmp_path / "cut")
    command(*fit, tmp_path / "cut")
    assert_same_weights(tmp_path / "whole" / "best.ckpt", tmp_path / "cut" / "best.ckpt")
    assert load_model(tmp_path / "whole").task == load_model(tmp_path / "cut").task


@pytest.mark.parametrize("method", [name for name in BUILT_IN if name != "DFR"])
def test_no_validation_split_trains_with_a_warning(command, refusal, backbone, few, method, tmp_path):
    err = command(
        *table_fit(method, backbone, few), "--data.val_fraction", 0, "--output", tmp_path / "run"
    ).err
    assert "warning: There is no validation split" in err
    assert "train_loss" in (tmp_path / "run" / "metrics.csv").read_text()
    assert np.isfinite(load_model(tmp_path / "run").predict_proba(["great"])).all()
    assert "--data.test" in refusal("test", "--ckpt_path", tmp_path / "run")


def test_what_cannot_do_without_validation_says_so(refusal, sentence_encoder, few, tmp_path):
    def message(method, *options):
        return refusal(*table_fit(method, sentence_encoder, few), *options, "--output", tmp_path / "run")

    assert "there is none" in message("DFR", "--data.val_fraction", 0)
    assert "few_shot is for" in message("SWA", "--model.few_shot", "true")
    assert "no linear head" in message("CTL", "--model.head_start", "probe")
    assert "diverged" in message("SFT", "--model.lr", 1e30)


@pytest.mark.parametrize("size", [0, 20])
@pytest.mark.parametrize("few_shot", [True, False])
def test_a_class_of_one_text_trains_with_a_warning(sentence_encoder, few_shot, size, caplog):
    texts, labels = opinions(size)
    model = Classifier("SFT", backbone=sentence_encoder, max_epochs=2, method_args={"few_shot": few_shot})
    model.fit([*texts, "stale stale", "our tasty"], [*labels, 7, 8])
    assert "Only one text has the label '7', '8'" in caplog.text
    assert model.predict(["stale stale"]).tolist() == [7]


def test_a_plug_in_starts_as_it_always_did_unless_asked(sentence_encoder):
    class Mine(SFT):
        pass

    def is_from_probe(**arguments):
        model = Classifier(Mine, sentence_encoder, max_epochs=1, lr=1e-9, method_args=arguments)
        return model.fit(*opinions(60)).score(*opinions(100, seed=1)) > 0.9

    assert not is_from_probe()
    assert is_from_probe(head_start="probe")
    with pytest.raises(UserError, match="head_start must be one of"):
        is_from_probe(head_start="porbe")
