import inspect

import pytest
from lightning import Trainer
from support import python

from ctl_lightning.core import registry, source
from ctl_lightning.runs import first_checks
from ctl_lightning.runs.arguments import Arguments

FIT = ["--model", "Deconfound", "--data", "TextTable", "--data.train", "reviews.csv", "--output", "run"]


@pytest.fixture(autouse=True)
def among_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews.csv").write_text("text,label\n" + "a fine day out,good\na dull day in,bad\n" * 5)
    (tmp_path / "typo.yaml").write_text("trainer: {max_epoch: 3}\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--data.train", "review.csv"], "review.csv does not exist. Did you mean reviews.csv?"),
        (["--data.test", "gone.csv"], "gone.csv does not exist"),
        (["--data.label_column=lable"], "lable"),
        (["--model.learning_rate", "1"], "Deconfound has no option 'learning_rate'"),
        (["--trainer.max_epoch=3"], "Did you mean max_epochs?"),
        (["--config", "typo.yaml"], "no option 'max_epoch'. Did you mean max_epochs?"),
    ],
)
def test_a_mistake_is_told_before_torch_is_imported(words, message, tmp_path):
    err = python("-X", "importtime", "-m", "ctl_lightning", "fit", *FIT, *words, code=2).err
    assert message in err.splitlines()[-1]
    assert "torch" not in err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["--data.val", "null", "--data.text_column", "0", "--data.init_args.label_column=label"],
        ["--data.train", "gone.csv", "--data.train=reviews.csv"],
        ["--data.test", "may: new.csv"],
        ["--data.test", "owner/name", "--model.backbone", "owner/name"],
        ["--data.encoding.train", "cp1252", "--data.sheet", "{train: 0}"],
        ["--trainer.callbacks+=Timer", "--trainer.logger.init_args.name=x", "--seed_everything", "2"],
        ["--config", "{model: {class_path: CTL, init_args: {num_samples: 3}}}", "--model", "SFT"],
    ],
)
def test_other_spellings_pass(words):
    arguments = Arguments([*FIT, *words])
    assert first_checks.check_options(arguments) is first_checks.check_files(arguments) is None


def test_the_source_gives_the_arguments_that_the_classes_take():
    for known in (registry.METHODS, registry.DATAMODULES):
        for entry in filter(None, map(known.ours_named, known.entries)):
            assert source.arguments(entry.module, entry.attr) == [*registry.defaults_of(entry.load())]
    assert source.arguments(Trainer.__module__, "Trainer") == [*inspect.signature(Trainer).parameters]
