"""Scoring a stored run: its model and data, under the command line's changes."""

from pathlib import Path
from typing import Any

from lightning.pytorch.utilities.seed import isolate_rng

from ctl_lightning.core import registry
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.model.record import Record
from ctl_lightning.runs.arguments import Arguments
from ctl_lightning.runs.evaluate import evaluate
from ctl_lightning.runs.held_out import has_only_cross_validation, keep_unseen
from ctl_lightning.runs.lightning_cli import Command
from ctl_lightning.runs.load import open_checkpoint
from ctl_lightning.store.checkpoints import plain
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule
from ctl_lightning.training.method import Method


def score_run(verb: str, arguments: Arguments) -> dict[str, Any] | None:
    if ckpt_path := arguments.value("ckpt_path"):
        checkpoint = open_checkpoint(ckpt_path)
        model = Method.from_checkpoint(checkpoint)
        arguments.put_first(
            _settings_of(model.record, list(arguments.values_given("data"))) | _method_of(model)
        )
        arguments.check_names("data")
    command = Command(verb, arguments)  # with no checkpoint this prints the help, and exits
    require(
        type(command.model) is type(model),
        f"The checkpoint holds {type(model).__name__}, not {type(command.model).__name__}. Leave --model out.",
    )
    trained, asked = plain(dict(model.hparams)), plain(dict(command.model.hparams))
    if changed := {name: value for name, value in asked.items() if trained.get(name) != value}:
        model = Method.from_checkpoint(checkpoint, **changed)
    data = command.datamodule
    data.load(command.seed)
    return evaluate(model, data, command.trainer_options, command.stored, verb == "validate")


def stored_data(record: Record, test: str | None = None, without_tests: bool = False) -> DataModule:
    """A loaded model's data, loaded. `test` is a file in place of its test splits."""
    settings = _settings_of(record, ["test"] if test else [])
    stored = settings.get("data", {}).get("init_args", {})
    if without_tests and stored.get("test"):
        settings["data"] = settings["data"] | {"init_args": stored | {"test": None}}
    if test and "train" not in stored:
        settings["data"] = {"class_path": "TextTable"}
    require("data" in settings, "A run that was saved from Python names no data. Give --data.test a file.")
    arguments = Arguments(["--data.test", test] if test else [])
    arguments.put_first(settings)
    with isolate_rng():
        command = Command("splits", arguments)
        command.datamodule.load(command.seed)
    return command.datamodule


def held_out_splits(record: Record, test: str | None) -> dict[str, list[Example]]:
    """The splits that `test` scores, less the training split."""
    data = stored_data(record, test)
    names = [name for name in data.scored_splits() if name != "train"]
    if names == ["val"]:
        is_held_out = data.split("val") and not has_only_cross_validation(record, data)
        require(
            is_held_out,
            "The run held no texts out, so there is nothing to compare on. Give --data.test a file.",
        )
        log.warning(
            "The run has no test data, so it is scored on the validation split, which chose its checkpoint."
        )
    keep_unseen(record, data, names)
    return {name: data.split(name) for name in names}


def _settings_of(record: Record, data_options: list[str]) -> dict[str, Any]:
    """The run's seed and data. Its trainer options stay behind: scoring may be on other hardware."""
    settings: dict[str, Any] = {
        key: record.config[key] for key in ("seed_everything", "data") if key in record.config
    }
    if "test" in data_options and "data" in settings:
        arguments = _for_other_test_files(settings["data"].get("init_args", {}), data_options)
        settings["data"] = settings["data"] | {"init_args": arguments}
    return settings


def _method_of(model: Method) -> dict[str, Any]:
    accepted = registry.defaults_of(type(model))
    init_args = {name: value for name, value in plain(dict(model.hparams)).items() if name in accepted}
    return {"model": {"class_path": registry.class_path(type(model)), "init_args": init_args}}


def _for_other_test_files(stored: dict[str, Any], data_options: list[str]) -> dict[str, Any]:
    """New test files replace the run's. They are read like its training file, if that is there to go by."""
    paths = [Path(stored[name]) for name in FIT_SPLITS if isinstance(stored.get(name), str)]
    is_gone = any(path.is_absolute() and not path.exists() for path in paths)
    has_own_columns = any(option.endswith("_column") for option in data_options)
    dropped = {"test", "test_fraction", *(FIT_SPLITS if is_gone or has_own_columns else ())}
    kept = {name: value for name, value in stored.items() if name not in dropped}
    for option in ("encoding", "separator", "sheet"):  # they describe the run's files, and not the new ones
        if (value := kept.get(option)) is not None:
            kept[option] = {
                split: own
                for split in FIT_SPLITS
                if (own := value.get(split) if isinstance(value, dict) else value) is not None
            }
    return kept
