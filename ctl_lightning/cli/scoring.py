"""What `test` and `validate` share: a run's model and data, under the command line's changes."""

from pathlib import Path
from typing import Any

from ctl_lightning.core import registry
from ctl_lightning.core.configs import read_config
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.results import detail_tables, summary_table
from ctl_lightning.core.run_folder import RunFolder, find_checkpoint
from ctl_lightning.runs.arguments import Arguments


def chosen_checkpoint(arguments: Arguments) -> Path | None:
    """`None` only if the command just asks for help."""
    ckpt_path = arguments.value("ckpt_path")
    require(
        ckpt_path or arguments.asks_for_help, "There is no model to score. Add --ckpt_path with a run folder."
    )
    return find_checkpoint(ckpt_path) if ckpt_path else None


def score_run(verb: str, arguments: Arguments) -> dict[str, Any] | None:
    """Print the scores, and return the results; under DDP only in the first process."""
    has_checkpoint = chosen_checkpoint(arguments) is not None
    arguments.check_names()

    from ctl_lightning.runs.evaluate import evaluate
    from ctl_lightning.runs.lightning_cli import Command
    from ctl_lightning.runs.load import open_checkpoint
    from ctl_lightning.training.method import Method
    from ctl_lightning.training.simulator import Simulator

    if has_checkpoint:
        checkpoint = open_checkpoint(arguments.value("ckpt_path"))
        trained = Method.from_checkpoint(checkpoint)
        arguments.put_first(_settings_of(trained, Path(arguments.value("ckpt_path"))))
        arguments.check_names("data")
    command = Command(verb, arguments)
    require(
        type(command.model) is type(trained),
        f"The checkpoint holds {type(trained).__name__}, not {type(command.model).__name__}. Leave --model out.",
    )
    if changed := _changed_arguments(trained, command.model):
        trained = Method.from_checkpoint(checkpoint, **changed)
    data = command.datamodule
    data.load(command.seed)
    _warn_if_other_splits(trained, data)
    results = evaluate(
        trained, data, command.seed, command.trainer_options, command.stored, verb == "validate"
    )
    if results:
        print(summary_table(results["splits"]))
        if not isinstance(data, Simulator):
            for name, scores in results["splits"].items():
                print(f"\n{detail_tables(name, scores)}")
    return results


def _settings_of(trained: Any, ckpt_path: Path) -> dict[str, Any]:
    """The run's seed, data and method. Its trainer options stay behind: scoring may be on other hardware."""
    from ctl_lightning.training.checkpoint import plain

    config = trained.provenance.get("config", {})
    if (config_file := RunFolder(ckpt_path).config).is_file():
        config = read_config(config_file)  # the user may have pointed it at data that moved
    accepted = registry.defaults_of(type(trained))
    init_args = {name: value for name, value in plain(dict(trained.hparams)).items() if name in accepted}
    settings = {key: config[key] for key in ("seed_everything", "data") if key in config}
    return settings | {"model": {"class_path": registry.class_path(type(trained)), "init_args": init_args}}


def _changed_arguments(trained: Any, parsed: Any) -> dict[str, Any]:
    from ctl_lightning.training.checkpoint import plain

    before, now = plain(dict(trained.hparams)), plain(dict(parsed.hparams))
    return {name: value for name, value in now.items() if before.get(name) != value}


def _warn_if_other_splits(trained: Any, data: Any) -> None:
    trained_on = trained.provenance.get("train_fingerprint")
    scores_own_splits = {"train", "val"} & set(data.scored_splits()) or data.seed != trained.provenance.get(
        "seed"
    )
    if (
        {"train", "val"} <= set(data.splits)
        and scores_own_splits
        and data.fingerprint("train", "val") != trained_on
    ):
        log.warning("This data's train and val splits are not the ones that the model was trained on.")
