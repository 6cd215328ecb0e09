import os
import shutil

import pytest
import torch
from support import python, small_fit

from ctl_lightning import UserError
from ctl_lightning.store.checkpoints import write_checkpoint


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model", "CLT"], "Did you mean CTL?"),
        (["--model", "ctlphi"], "Did you mean CTLPhi?"),
        (["--model", "nowhere.Mine"], "Cannot load the method"),
        (["--model", "pathlib.Path"], "not a subclass"),
        (["--data", "GramarShift"], "Did you mean GrammarShift?"),
        (["--config", "amazn"], "Did you mean amazon?"),
        (["--config", "{model: [}"], "not valid YAML"),
        (["--config", "{format: 99}"], "format"),
        (["--config", "{trainr: {max_epochs: 1}}"], "trainr"),
        (["--model.bakbone", "x"], "Did you mean backbone?"),
        (["--trainer.max_epoch", "1"], "max_epochs"),
        (["--trainer.max_epochs", "many"], "trainer.max_epochs cannot be many. Give a whole number."),
        (["--model.lr", "fast"], "model.lr cannot be fast. Give a number."),
        (["--trainer.callbacks", "EarlyStopping"], "needs monitor"),
        (["--config", "{trainer: {max_epoch: 1}}"], "Did you mean max_epochs?"),
        (["--trainer.strategy", "ddp_spawn"], "--trainer.strategy ddp"),
        (["--trainer.max_epochs", "0"], "no step"),
        (["--trainer.accelerator", "gpu"], "--trainer"),
        (["--trainer.precision", "7"], "precision"),
        (["--trainer.val_check_interval", "999"], "val_check_interval"),
        (["--trainer.logger", "NoSuchLogger"], "logger"),
        (["--model.lr", "-1"], "lr must be above 0"),
        (["--model.lr", "1e20"], "diverged"),
        (["--model.selection", "ood_10_f1"], "val_loss"),
        (["--model.max_length", "2"], "no room"),
        (["--model.class_weight", "{good: 2}"], "not a label"),
        (["--model.backbone", "./nowhere"], "not a folder"),
        (["--model.backbone", "nobody/no-such-model"], "Check the Hub id"),
        (["--data.batch_size", "0"], "batch_size"),
        (["--data.train_correlation", "90"], "0 to 1"),
        (["--data.train_per_class", "9000000"], "needed"),
        (["--seed_everything", "-1"], "seed"),
        (["--resume", "--overwrite"], "both"),
        (["--output"], "needs a value"),
    ],
    ids=str,
)
def test_a_mistake_gets_one_message_and_leaves_no_files(
    refusal, backbone, words, message, tmp_path, monkeypatch
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*small_fit("SFT", backbone), "--output", "runs/first", *words)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fti"], "Did you mean fit?"),
        (["fit", "--data", "GrammarShift", "--output", "x"], "Add --model"),
        (["fit", "--model", "SFT", "--data", "GrammarShift"], "Add --output"),
        (["fit", "--ckpt_path", "nowhere"], "not a run"),
        (["test"], "Add --ckpt_path"),
        (["validate", "--ckpt_path", "."], "not a run folder"),
        (["splits", "--data", "SuffixShift", "--data.source", "missing.csv", "--output", "x"], "missing.csv"),
        (["export", "--ckpt_path", "nowhere", "--output", "x"], "does not exist"),
    ],
    ids=str,
)
def test_incomplete_commands(refusal, words, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(*words)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("verb", ["fit", "test", "validate", "splits", "export", "demo", "list"])
def test_help(command, verb):
    assert f"ctl-lightning {verb}" in command(verb, "--help").out.replace("[options] ", "")


def test_an_output_under_a_file_is_refused(refusal, backbone, tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write" in refusal(*small_fit("SFT", backbone), "--output", tmp_path / "file" / "run")


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_checkpoints(refusal, trained, tmp_path):
    good, bad = trained("SFT") / "best.ckpt", tmp_path / "bad.ckpt"
    for size in (0, 100, good.stat().st_size - 50):
        bad.write_bytes(good.read_bytes()[:size])
        assert "cut short" in refusal("test", "--ckpt_path", bad)
    bad.write_text("text,label\n")
    assert "not a ctl-lightning checkpoint" in refusal("test", "--ckpt_path", bad)
    for foreign in ({"state_dict": {}}, torch.ones(2), {"ctl_lightning": RunsCode(tmp_path / "ran")}):
        torch.save(foreign, bad)
        assert "not a ctl-lightning checkpoint" in refusal("test", "--ckpt_path", bad)
    assert not (tmp_path / "ran").exists()

    checkpoint = torch.load(good, weights_only=True)
    for change, message in (
        ({"format": 99}, "Upgrade"),
        ({"record": checkpoint["ctl_lightning"]["record"] | {"class_path": "gone.Gone"}}, "Install"),
    ):
        torch.save(checkpoint | {"ctl_lightning": checkpoint["ctl_lightning"] | change}, bad)
        assert message in refusal("test", "--ckpt_path", bad)


def test_a_failed_save_keeps_the_old_checkpoint(trained, tmp_path, monkeypatch):
    def fill_the_disk(checkpoint, file):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "best.ckpt"
    shutil.copy(trained("SFT") / "best.ckpt", path)
    before = path.read_bytes()
    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(UserError, match="No space left"):
        write_checkpoint({}, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "words", [["--help"], ["list"], ["fti"], ["fit", "--model", "CLT"], ["export", "--help"]], ids=str
)
def test_quick_commands_never_import_torch(words):
    code = 0 if {"--help", "list"} & set(words) else 2
    imports = python("-X", "importtime", "-m", "ctl_lightning", *words, code=code).err
    assert "ctl_lightning.cli" in imports
    assert "torch" not in imports
