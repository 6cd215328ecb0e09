"""The config that a run keeps: valid from any working directory, and compared on a resume."""

from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.registry import class_path
from ctl_lightning.runs.arguments import REGISTRIES

# They steer one command, and say nothing about the run.
COMMAND_KEYS = ("config", "ckpt_path", "output", "overwrite", "resume")


def portable(config: dict[str, Any]) -> dict[str, Any]:
    """`config` without the command's own keys, and with local paths made absolute."""
    config = {key: value for key, value in config.items() if key not in COMMAND_KEYS}
    for role, known in REGISTRIES.items():
        if role in config:
            found = known.find(config[role]["class_path"])
            arguments = config[role].get("init_args", {}).items()
            absolute = {key: _absolute(value, key in found.path_arguments) for key, value in arguments}
            config[role] = {**config[role], "class_path": class_path(found), "init_args": absolute}
    return config


def check_same_run(stored: dict[str, Any], config: dict[str, Any], folder: Path, data_may_move: bool) -> None:
    """Refuse to continue a run with another method, data or seed. The trainer's options may change."""
    before, now = _identity(stored, data_may_move), _identity(config, data_may_move)
    for key, value in before.items():
        given = now.get(key, value)
        # A file that has gone since is no longer made absolute.
        if given != value and not (isinstance(given, str) and str(Path(given).absolute()) == value):
            raise UserError(
                f"{folder} was started with {key}={value}, and this command has {now[key]}. "
                "Give the same settings to resume it. To start a new run from its weights, give "
                f"--model.backbone {folder} and another --output, without --ckpt_path."
            )


def _identity(config: dict[str, Any], data_may_move: bool) -> dict[str, Any]:
    identity = {"seed_everything": config.get("seed_everything")}
    for role, known in REGISTRIES.items():
        found = known.find(config[role]["class_path"])
        identity[role] = known.name_of(found)
        ignored = found.path_arguments if role == "data" and data_may_move else ()
        identity |= {
            f"{role}.{k}": v for k, v in config[role].get("init_args", {}).items() if k not in ignored
        }
    return identity


def _absolute(value: Any, is_declared: bool) -> Any:
    """An undeclared argument counts as a path only if it names a file with an extension."""
    if isinstance(value, dict):
        return {key: _absolute(item, is_declared) for key, item in value.items()}
    if isinstance(value, list):
        return [_absolute(item, is_declared) for item in value]
    if not isinstance(value, str) or not value:
        return value
    try:
        path = Path(value).expanduser()
        is_path = path.exists() if is_declared else bool(path.suffix) and path.is_file()
    except (OSError, ValueError, RuntimeError):
        return value
    return str(path.absolute()) if is_path else value
