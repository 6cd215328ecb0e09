"""A run never scores what it trained on, never shares its folder, and is not lost to a fit that fails."""

import csv
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from support import assert_same_weights, python, read_json, read_jsonl, small_fit, weights_in

from ctl_lightning import Classifier, UserError
from ctl_lightning.runs.load import load_model
from ctl_lightning.shifts.lexicon import ADJECTIVES
from ctl_lightning.store.locks import claimed

pytestmark = pytest.mark.slow

WORDS = [*ADJECTIVES[0], *ADJECTIVES[1]]


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def random_rows(count, seed=0, labels="ab"):
    rng = random.Random(seed)
    return [(" ".join(rng.choices(WORDS, k=6)), labels[number % 2]) for number in range(count)]


def table_fit(backbone, data, output):
    model = ["--model", "SFT", "--model.backbone", backbone, "--trainer.max_epochs", 1]
    table = ["--data", "TextTable", "--data.train", data, "--data.test_fraction", 0.3]
    return ["fit", *model, *table, "--output", output]


@pytest.fixture
def run(command, backbone, tmp_path):
    command(*table_fit(backbone, write_rows(tmp_path / "data.csv", random_rows(100)), tmp_path / "run"))
    return tmp_path / "run"


def split_texts(command, run, folder):
    command("splits", "--config", run / "config.yaml", "--output", folder)
    return {path.stem: {row["text"] for row in read_jsonl(path)} for path in folder.glob("*.jsonl")}


@pytest.mark.parametrize(
    "edit",
    [lambda rows: random_rows(1, 1) + rows, lambda rows: rows[3:], lambda rows: rows + random_rows(40, 1)],
    ids=["a row added", "rows deleted", "many added"],
)
def test_after_an_edit_only_unseen_texts_are_scored(command, run, edit, tmp_path):
    before = split_texts(command, run, tmp_path / "before")
    write_rows(tmp_path / "data.csv", edit(random_rows(100)))
    after = split_texts(command, run, tmp_path / "after")
    assert after["test"] & before["train"]
    assert "Left out" in command("test", "--ckpt_path", run).err
    unseen = after["test"] - before["train"] - before["val"]
    assert read_json(run / "results.json")["splits"]["test"]["n"] == len(unseen)


def test_unchanged_data_is_scored_whole_and_the_training_file_as_a_test_is_left_out(command, run, tmp_path):
    assert "warning" not in command("test", "--ckpt_path", run).err
    assert read_json(run / "results.json")["splits"]["test"]["n"] == 30
    assert "Left out" in command("test", "--ckpt_path", run, "--data.test", tmp_path / "data.csv").err


def test_a_run_serves_as_a_backbone_and_hands_on_what_it_saw(command, refusal, run, tmp_path):
    new = write_rows(tmp_path / "new.csv", random_rows(60, labels="xy") + random_rows(60, 2, "xy"))
    assert f"--model.backbone {run}" in refusal("fit", "--ckpt_path", run, "--data.train", new)
    command(*table_fit(run, new, tmp_path / "next"), "--model.lr", 1e-12)
    first, second = weights_in(run / "best.ckpt"), weights_in(tmp_path / "next" / "best.ckpt")
    for name in (name for name in first if name.startswith("encoder.")):
        torch.testing.assert_close(first[name], second[name])
    assert load_model(tmp_path / "next").labels == ["x", "y"]
    assert "Left out" in command("test", "--ckpt_path", tmp_path / "next").err


def test_a_folder_in_use_is_refused_until_its_process_dies(command, refusal, backbone, trained, tmp_path):
    hold = (
        "import pathlib, sys; from ctl_lightning.store.locks import claimed\n"
        "with claimed(pathlib.Path(sys.argv[1])): print(flush=True); sys.stdin.read()"
    )
    fit = [*small_fit("SFT", backbone), "--output", tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, tmp_path], **pipes) as other:
        other.stdout.readline()
        for flags in ([], ["--resume"], ["--overwrite"]):
            assert "Another command is writing" in refusal(*fit, *flags)
        with pytest.raises(UserError, match="Another command is writing"):
            Classifier.load(trained("SFT")).save(tmp_path)
        other.kill()
    command(*fit)
    assert_same_weights(tmp_path / "best.ckpt", trained("SFT") / "best.ckpt")


def test_a_fit_holds_its_folder_while_it_trains(command, backbone, tmp_path, monkeypatch):
    refusals = []

    def intrude(*_):
        with pytest.raises(UserError) as error, claimed(tmp_path):
            pass
        refusals.append(error)

    monkeypatch.setattr("ctl_lightning.methods.SFT.on_train_end", intrude)
    command(*small_fit("SFT", backbone, epochs=1), "--output", tmp_path)
    assert len(refusals) == 1
    assert not (tmp_path / ".lock").exists()


def test_an_overwrite_that_diverges_leaves_the_old_run(command, refusal, backbone, trained, tmp_path):
    run = shutil.copytree(trained("SFT"), tmp_path / "run")
    command("test", "--ckpt_path", run)
    before = {path.name: path.read_bytes() for path in run.iterdir()}
    fit = [*small_fit("WISE", backbone), "--output", run, "--overwrite"]
    refusal(*fit, "--model.lr", 1e30)
    assert {path.name: path.read_bytes() for path in run.iterdir()} == before
    command(*fit)
    assert_same_weights(run / "best.ckpt", trained("WISE") / "best.ckpt")
    assert {path.name for path in run.iterdir()} == before.keys() - {"results.json"}


def test_test_asks_for_another_name_than_the_users_file(refusal, run, tmp_path):
    (tmp_path / "data.json").write_text('{"format": 1, "text": ["a"]}')
    for name in ("data.csv", "data.json"):
        message = refusal("test", "--ckpt_path", run, "--output", tmp_path / name)
        assert "another name" in message
        assert "remove" not in message.lower()


def test_a_log_that_a_spreadsheet_holds_open_stops_nothing(command, backbone, trained, tmp_path, monkeypatch):
    replace = os.replace

    def as_on_windows(source, target):
        if Path(target).name == "metrics.csv":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    said = command(*small_fit("SFT", backbone), "--output", tmp_path).err
    assert said.count("Cannot update") == 1
    assert_same_weights(tmp_path / "best.ckpt", trained("SFT") / "best.ckpt")


def test_a_terminal_in_cp1252_gets_escapes(command, backbone, tmp_path):
    data = write_rows(tmp_path / "data.csv", random_rows(60, labels=("да", "нет")))
    command(*table_fit(backbone, data, tmp_path / "run"))
    verbs = [["test", "--ckpt_path", "run"], ["inspect", "data.csv"]]
    code = f"from ctl_lightning.cli import main\nfor words in {verbs!r}: main(words)"
    printed = python("-c", code, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).out
    assert printed.count(r"\u0434\u0430") > 2
    assert read_json(tmp_path / "run" / "results.json")["labels"] == ["да", "нет"]


def test_what_the_encoder_cannot_read_is_told_with_its_share(command, backbone, tmp_path):
    data = write_rows(tmp_path / "data.csv", [(f"{text} 🙂 🙃", label) for text, label in random_rows(60)])
    fitted = command(*table_fit(backbone, data, tmp_path / "run")).err
    predicted = command(
        "predict", "--ckpt_path", tmp_path / "run", "--input", data, "--output", tmp_path / "o.csv"
    )
    for said in (fitted, predicted.err):
        assert "cannot read 25.0% of the tokens, in 100% of the texts" in said


def test_predict_counts_the_texts_that_it_cuts(command, trained, tmp_path):
    # The run reads 50 tokens, two of them special.
    data = write_rows(tmp_path / "data.csv", [("great " * words, "a") for words in (1, 48, 49, 60)])
    predict = ["predict", "--ckpt_path", trained("SFT"), "--input", data, "--output", tmp_path / "o.csv"]
    assert "Cut 2 of 4 texts" in command(*predict).err
    assert "warning" not in command(*predict, "--overwrite", "--max_length", 62).err
