"""`ctl-lightning fit`."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from ctl_lightning.core.console import is_first_process, log
from ctl_lightning.core.errors import require
from ctl_lightning.runs import first_checks
from ctl_lightning.runs.arguments import Arguments
from ctl_lightning.runs.stored_config import check_same_run
from ctl_lightning.store.configs import read_config
from ctl_lightning.store.locks import claimed
from ctl_lightning.store.run_folder import RunFolder


def run(words: Sequence[str]) -> None:
    arguments = Arguments(words)
    folder, resume = _choose_folder(arguments)
    if folder is None or arguments.asks_for_help:
        _fit(arguments, folder, resume)
        return
    with claimed(folder.path) if is_first_process() else nullcontext():
        folder.check_free(arguments.has_flag("overwrite"), resume)
        _fit(arguments, folder, resume)


def _fit(arguments: Arguments, folder: RunFolder | None, resume: bool) -> None:
    stored = read_config(folder.config) if folder and resume and folder.config.is_file() else None
    if stored and (arguments.value("ckpt_path") or not arguments.class_name("model")):
        arguments.put_first(stored)
    elif stored:
        # What the command leaves unsaid stays as it was, whatever the defaults are now.
        arguments.put_first({role: stored[role] for role in ("model", "data")})
    arguments.check_names("model", "data")
    require(
        folder or arguments.asks_for_help,
        "No run folder was chosen. Add --output, such as --output runs/first.",
    )
    if not arguments.asks_for_help:
        first_checks.check_options(arguments)
        if not stored:  # a finished run needs none of its files
            first_checks.check_files(arguments)

    from ctl_lightning.runs.fit import fit_run
    from ctl_lightning.runs.lightning_cli import Command

    command = Command("fit", arguments)
    assert folder is not None
    if stored:
        is_finished = folder.is_finished(command.stored)
        check_same_run(stored, command.stored, folder.path, data_may_move=not is_finished)
        if is_finished:
            log.info(f"{folder.path} is finished: there is nothing to do.")
            return
    fit_run(
        command.model,
        command.datamodule,
        command.seed,
        command.trainer_options,
        folder,
        command.stored,
        resume,
    )


def _choose_folder(arguments: Arguments) -> tuple[RunFolder | None, bool]:
    """The run folder, and whether to continue what it holds."""
    output, ckpt_path = arguments.value("output"), arguments.value("ckpt_path")
    resume, overwrite = arguments.has_flag("resume") or bool(ckpt_path), arguments.has_flag("overwrite")
    require(
        not (resume and overwrite), "A run cannot be both resumed and overwritten. Leave one of the two out."
    )
    if ckpt_path:
        path = Path(ckpt_path).expanduser()
        folder = RunFolder(path.parent if path.is_file() else path)
        require(folder.is_started, f"{path} is not a run to continue. Give the --output folder of a `fit`.")
        require(
            path.is_dir() or path == folder.last,
            f"Training continues only from last.ckpt, not from {path.name}. Give --ckpt_path {folder.path}.",
        )
        require(
            not output or Path(output).expanduser().resolve() == folder.path.resolve(),
            "--ckpt_path continues a run in place, so leave --output out. To start a new run from its weights, "
            f"give --model.backbone {folder.path} in place of --ckpt_path.",
        )
    elif output:
        folder = RunFolder(str(output))
    else:
        return None, resume
    return folder, resume
