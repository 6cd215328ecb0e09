"""Under the defaults, no result is wrong in silence, and nothing of the user's is lost."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from lightning.pytorch.loggers import CSVLogger
from pytest import approx
from sklearn.metrics import brier_score_loss, recall_score
from support import as_sentence_encoder, opinions, python, read_json, small_fit, table_fit, write_jsonl

from ctl_lightning import Classifier, UserError
from ctl_lightning.core.files import atomic_file
from ctl_lightning.estimates.abstaining import threshold_for
from ctl_lightning.runs.trainer import make_trainer
from ctl_lightning.store.locks import claimed

pytestmark = pytest.mark.slow
FILLER = ["pizza", "was", "the", "very", "sushi", "our"]


def fitted(backbone, texts, labels, **parameters):
    return Classifier("SFT", backbone, **{"max_epochs": 2, "lr": 3e-3, "verbose": False} | parameters).fit(
        texts, labels
    )


@pytest.fixture(scope="module")
def model(sentence_encoder):
    return fitted(sentence_encoder, *opinions(300), max_epochs=4)


def filler(words, rng):
    return " ".join(rng.choices(FILLER, k=words))


def test_a_text_far_longer_than_any_in_training_is_read_to_its_end(model):
    opening = filler(200, random.Random(0))
    good, bad = model.predict_proba([f"{opening} great great", f"{opening} awful awful"])[:, 1]
    assert good > bad


def test_long_harmless_texts_are_flagged_no_more_than_short_ones(sentence_encoder):
    rng = random.Random(0)
    texts = [filler(6, rng) + " awful" * (row % 4 == 0) for row in range(600)]
    model = fitted(sentence_encoder, texts, [int("awful" in text) for text in texts], max_epochs=4)
    short, long = (model.predict([filler(words, rng) for _ in range(60)]).mean() for words in (6, 400))
    assert long <= short + 0.05


@pytest.mark.parametrize("parameters", [{}, {"val_fraction": 0, "method_args": {"few_shot": False}}])
def test_probabilities_are_real_chances_and_the_rare_class_is_still_found(sentence_encoder, parameters):
    rng = random.Random(0)
    labels = np.array([rng.random() < 0.1 for _ in range(3000)])
    texts = [filler(9, rng) + " awful" * int(rng.random() < 0.2 + 0.5 * label) for label in labels]
    model = fitted(sentence_encoder, texts[:1500], labels[:1500], **parameters)
    chances, truth = model.predict_proba(texts[1500:])[:, 1], labels[1500:]
    assert chances.mean() == approx(truth.mean(), abs=0.03)
    assert brier_score_loss(truth, chances) < truth.var()
    assert recall_score(truth, model.predict(texts[1500:])) > 0.5


def test_copies_share_a_fold_and_the_loggers_get_the_scores(sentence_encoder, tmp_path):
    rng, logger = random.Random(0), CSVLogger(tmp_path)
    texts, labels = [filler(4, rng) + f" {'and ' * row}" for row in range(12)], [0, 1] * 6
    model = fitted(sentence_encoder, texts * 5, labels * 5, trainer_args={"logger": logger})
    scores = model.trained_.record.cross_validation
    assert scores["accuracy"] < 0.7
    assert f"{scores['f1']}" in (tmp_path / "lightning_logs" / "version_0" / "metrics.csv").read_text()


def test_training_rows_in_a_test_or_validation_file_are_left_out(command, backbone, tmp_path):
    texts, labels = opinions(130)
    train = write_jsonl(tmp_path / "train.jsonl", texts[:100], labels[:100])
    mixed = write_jsonl(tmp_path / "mixed.jsonl", [text.upper() for text in texts[80:]], labels[80:])
    fit = [*table_fit("SFT", backbone, train, 1), "--data.val", mixed, "--output", tmp_path / "run"]
    assert "and 30 to validate" in command(*fit).err
    assert (
        "Left out 20 of the 50" in command("test", "--ckpt_path", tmp_path / "run", "--data.test", mixed).err
    )
    assert read_json(tmp_path / "run" / "results.json")["splits"]["test"]["n"] == 30


def test_an_encoder_is_read_as_it_was_trained_or_refused(backbone, tmp_path):
    with_max = as_sentence_encoder(backbone, tmp_path / "max", "max_tokens")
    modules = [{"path": "1_Pooling", "type": "models.Pooling"}, {"path": "2_Dense", "type": "models.Dense"}]
    with_dense = as_sentence_encoder(backbone, tmp_path / "dense", **{"modules.json": json.dumps(modules)})
    for folder, named in ((with_max, "max_tokens pooling"), (with_dense, "a Dense layer")):
        with pytest.raises(UserError, match=named):
            fitted(folder, *opinions(20))
        assert fitted(folder, *opinions(20), method_args={"pooling": "mean"}).classes_.tolist() == [0, 1]


def test_offline_a_half_cached_encoder_is_refused_and_a_whole_one_has_its_revision(
    sentence_encoder, tmp_path
):
    commit, cached = "7" * 40, tmp_path / "models--some--encoder"
    snapshot = shutil.copytree(sentence_encoder, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(commit)
    for name in ("README.md", "config_sentence_transformers.json"):
        (snapshot / name).write_text("{}")
    code = f"""
import os
from ctl_lightning import Classifier, UserError
def fit():
    return Classifier("SFT0", "some/encoder", max_epochs=1).fit(["great", "awful"] * 2, [1, 0] * 2)
print(fit().trained_.description()["revisions"])
os.remove({str(snapshot / "modules.json")!r})
try:
    fit()
except UserError as error:
    print(error)
"""
    out = python("-c", code, env=os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}).out
    assert f"'some/encoder': '{commit}'" in out
    assert "modules.json is not in the cache" in out


def test_few_texts_get_a_sentence_encoder_unasked():
    trained = Classifier("SFT0", max_epochs=1).fit(*opinions(20)).trained_
    assert trained.record.arguments["backbone"] == "sentence-transformers/all-MiniLM-L6-v2"
    assert trained.record.cross_validation


def test_a_target_accuracy_answers_most_texts_of_a_good_model_and_is_met():
    rng, shares, accuracies = np.random.default_rng(0), [], []
    for _ in range(40):
        confidences = 1 / (1 + np.exp(-np.abs(rng.normal(5, 2.2, 5070))))
        is_right = rng.random(5070) < confidences
        is_answered = confidences[70:] >= threshold_for(0.95, confidences[:70], is_right[:70], np.ones(70))
        shares.append(is_answered.mean())
        accuracies.append(is_right[70:][is_answered].mean())
    assert np.mean(shares) > 0.85
    assert min(accuracies) > 0.95
    assert threshold_for(0.95, np.full(70, 0.99), np.arange(70) % 5 > 0, np.ones(70)) == np.inf


def test_explaining_keeps_marks_with_their_letters_and_bounds_its_work(model, monkeypatch):
    assert [word.word for word in model.explain(["น้ำดื่ม"])[0].words] == ["น้", "ำ", "ดื่", "ม"]
    read, sizes = type(model.trained_).read, []

    def measured(self, texts, *others):
        sizes.append(sum(map(len, texts.texts)))
        return read(self, texts, *others)

    monkeypatch.setattr(type(model.trained_), "read", measured)
    monkeypatch.setattr("ctl_lightning.deploy.explain._MOST_CHARACTERS", 20_000)
    model.explain([" ".join(f"w{number}" for number in range(500))])
    assert sum(sizes) < 25_000


def test_overwriting_replaces_only_our_own_files(command, refusal, model, backbone, tmp_path):
    mine = dict.fromkeys(
        ("results.json", "adaptation.json", "used-opposites.csv"), '{"format": 1, "mine": true}'
    )
    for name, text in mine.items():
        (tmp_path / name).write_text(text)
    model.save(tmp_path)
    model.save(tmp_path, overwrite=True)
    command(*small_fit("SFT", backbone, 1), "--output", tmp_path, "--overwrite")
    with pytest.raises(UserError, match="would be lost"):
        model.adapt(opinions(50, seed=3)[0]).save(tmp_path, overwrite=True)
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    for name, words in {
        "config.yaml": small_fit("SFT", backbone),
        "README.md": ["export", "--ckpt_path", tmp_path],
    }.items():
        (tmp_path / "other").mkdir(exist_ok=True)
        (tmp_path / "other" / name).write_text("mine")
        assert "would be lost" in refusal(*words, "--output", tmp_path / "other", "--overwrite")


def test_what_appears_meanwhile_stays(refusal, model, tmp_path):
    with (
        pytest.raises(UserError, match="meanwhile"),
        atomic_file(tmp_path / "out.csv", overwrite=False) as scratch,
    ):
        scratch.write_text("late")
        (tmp_path / "out.csv").write_text("first")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]
    model.save(tmp_path / "run")
    words = [
        "adapt",
        "--ckpt_path",
        tmp_path / "run",
        "--input",
        write_jsonl(tmp_path / "new.jsonl", *opinions(9)),
    ]
    with claimed(tmp_path / "busy"):
        assert "is writing to" in refusal(*words, "--output", tmp_path / "busy", "--overwrite")


def test_a_run_is_not_adapted_onto_itself_through_a_link(refusal, model, tmp_path):
    model.save(tmp_path / "a")
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "best.ckpt").symlink_to(tmp_path / "a" / "best.ckpt")
    words = [
        "--input",
        write_jsonl(tmp_path / "new.jsonl", *opinions(9)),
        "--output",
        tmp_path / "a",
        "--overwrite",
    ]
    assert "stays as it is" in refusal("adapt", "--ckpt_path", tmp_path / "b", *words)


def test_sigterm_leaves_no_partial_file(tmp_path):
    code = "import sys, pathlib\nfrom ctl_lightning.core.files import atomic_file\n"
    code += "with atomic_file(pathlib.Path('out.csv')) as f: f.write_text('half'); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_telemetry_is_off_before_any_library_loads():
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    code = "import os, ctl_lightning; print(*(os.environ[f'{own}_DISABLE_TELEMETRY'] for own in ('ORT', 'HF_HUB')))"
    assert python("-c", code, env=clean).out.split() == ["1", "1"]


def test_a_second_task_with_one_device_is_refused(refusal, backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert "not the first task" in refusal(*small_fit("SFT", backbone), "--output", tmp_path / "run")


def test_without_nccl_devices_talk_through_gloo(monkeypatch):
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: False)
    trainer = make_trainer({"accelerator": "cpu", "devices": 2, "strategy": "ddp"})
    assert trainer.strategy.process_group_backend == "gloo"
