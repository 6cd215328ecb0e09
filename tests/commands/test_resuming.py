import shutil

import pytest
from lightning import Callback
from support import assert_same_weights, small_fit

from ctl_lightning.runs.load import load_model

pytestmark = pytest.mark.slow


class Interrupt(Callback):
    """Ctrl-C, once, after the given step."""

    after_step = None

    def on_train_batch_end(self, trainer, *args):
        if trainer.global_step == Interrupt.after_step:
            Interrupt.after_step = None
            raise KeyboardInterrupt


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def interrupted(command, words, step):
    Interrupt.after_step = step
    command(*words, "--trainer.callbacks", f"{__name__}.Interrupt", code=130)


@pytest.mark.parametrize("step", [2, 7])
@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--trainer.max_steps", 13],
        ["--trainer.accumulate_grad_batches", 2],
        ["--trainer.val_check_interval", 2],
    ],
    ids=str,
)
def test_a_resumed_run_equals_an_unbroken_one(command, backbone, options, step, tmp_path):
    fit = [*small_fit("SWA", backbone, epochs=3), *options, "--output"]
    command(*fit, tmp_path / "whole")
    interrupted(command, [*fit, tmp_path / "cut"], step)
    command("fit", "--ckpt_path", tmp_path / "cut")
    for name in ("best.ckpt", "last.ckpt"):
        assert_same_weights(tmp_path / "whole" / name, tmp_path / "cut" / name)
    assert (tmp_path / "whole" / "metrics.csv").read_text() == (tmp_path / "cut" / "metrics.csv").read_text()


@pytest.mark.parametrize(
    "options",
    [[], ["--model.selection", "last"], ["--model.selection", "val_f1", "--model.patience", 1]],
    ids=str,
)
def test_a_kill_just_before_the_finish_trains_no_further(command, backbone, options, tmp_path):
    fit = [*small_fit("CTL", backbone, epochs=5), *options, "--resume", "--output"]
    command(*fit, tmp_path / "whole")
    cut = shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    (cut / "status.json").write_text('{"format": 1, "finished_at": null}')
    if "last" in options:
        (cut / "best.ckpt").unlink()
    assert "Epoch" not in command(*fit, cut).err
    assert_same_weights(tmp_path / "whole" / "best.ckpt", cut / "best.ckpt")
    assert "nothing to do" in command(*fit, cut).err


def test_a_finished_run_is_left_alone(command, refusal, backbone, trained, tmp_path):
    run = shutil.copytree(trained("SFT"), tmp_path / "run")
    before, fit = contents(run), [*small_fit("SFT", backbone), "--output", run]
    assert "nothing to do" in command(*fit, "--resume").err
    assert "nothing to do" in command("fit", "--ckpt_path", run).err
    assert "--overwrite" in refusal(*fit)
    assert "model.lr=0.005" in refusal(*fit, "--resume", "--model.lr", 0.1)
    assert "seed_everything=1" in refusal(*fit, "--resume", "--seed_everything", 2)
    assert "last.ckpt" in refusal("fit", "--ckpt_path", run / "best.ckpt")
    assert "not a folder" in refusal(*fit, "--overwrite", "--model.backbone", "./nowhere")
    assert contents(run) == before


def test_a_higher_limit_continues_a_finished_run(command, trained, tmp_path):
    run = shutil.copytree(trained("SFT"), tmp_path / "run")
    log = command("fit", "--ckpt_path", run, "--trainer.max_epochs", 3).err
    assert "Epoch 3" in log
    assert "Epoch 2" not in log


def test_overwrite_replaces_the_run_and_nothing_else(command, backbone, trained, tmp_path):
    run = shutil.copytree(trained("SFT"), tmp_path / "run")
    command("test", "--ckpt_path", run)
    (run / "notes.txt").write_text("mine")
    command(*small_fit("WISE", backbone), "--output", run, "--overwrite")
    assert load_model(run).record.method == "WISE"
    assert (run / "notes.txt").read_text() == "mine"
    assert not (run / "results.json").exists()


def test_resume_does_not_adopt_a_strangers_folder(refusal, backbone, tmp_path):
    (tmp_path / "config.yaml").write_text("mine: 1")
    assert "no run to resume" in refusal(*small_fit("SFT", backbone), "--output", tmp_path, "--resume")
    assert contents(tmp_path) == {"config.yaml": b"mine: 1"}


def test_changed_data_cannot_be_resumed(command, refusal, backbone, reviews, tmp_path):
    file, run = shutil.copy(reviews["yelp"], tmp_path / "reviews.jsonl"), tmp_path / "run"
    data = ["--data", "TextTable", "--data.train", file, "--data.batch_size", 300]
    interrupted(command, ["fit", "--model", "SFT", "--model.backbone", backbone, *data, "--output", run], 3)
    assert "has not finished" in command("validate", "--ckpt_path", run).err
    shutil.copy(reviews["amazon"], file)
    assert "data has changed" in refusal("fit", "--ckpt_path", run)
