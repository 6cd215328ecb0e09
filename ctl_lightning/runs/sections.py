"""The `model`, `data` and `trainer` sections of a config, one at a time.

They are read as `fit` reads them, but with parsers that are built once, so that hundreds take a moment.
"""

from copy import deepcopy
from functools import cache
from typing import Any

import yaml
from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser

from ctl_lightning.runs.arguments import REGISTRIES, check_options
from ctl_lightning.runs.lightning_cli import instantiate
from ctl_lightning.runs.parse_errors import parsing
from ctl_lightning.runs.stored_config import portable
from ctl_lightning.runs.trainer import DEFAULTS, running


def complete_class(role: str, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """`model` or `data` as a run stores it: checked, with every default, and with absolute paths."""
    found = REGISTRIES[role].find(name)
    check_options(found, arguments)
    section = {"class_path": name, "init_args": _completed(role, found, arguments)}
    return dict(portable({role: section})[role])


def complete_trainer(options: dict[str, Any]) -> dict[str, Any]:
    return _completed("trainer", Trainer, DEFAULTS | options)


def make_class(role: str, section: dict[str, Any]) -> Any:
    """The method or the datamodule."""
    return _made(role, REGISTRIES[role].find(section["class_path"]), section["init_args"])


def make_trainer_options(section: dict[str, Any]) -> dict[str, Any]:
    """The Trainer's arguments, with loggers and callbacks as objects."""
    return dict(vars(_made("trainer", Trainer, section)))


def _completed(role: str, found: type, arguments: dict[str, Any]) -> dict[str, Any]:
    with running():
        dumped = _parser(role, found).dump(_parsed(role, found, arguments), skip_unset=False)
    return dict(yaml.safe_load(dumped).get(role) or {})


def _made(role: str, found: type, arguments: dict[str, Any]) -> Any:
    with running():
        return instantiate(_parser(role, found), _parsed(role, found, arguments))[role]


def _parsed(role: str, found: type, arguments: dict[str, Any]) -> Any:
    parser = _parser(role, found)
    with parsing(parser, [], "fit"):
        return parser.parse_object({role: deepcopy(arguments)})


@cache
def _parser(role: str, found: type) -> LightningArgumentParser:
    parser = LightningArgumentParser(exit_on_error=False)
    parser.add_class_arguments(found, role, fail_untyped=False, instantiate=found is not Trainer)
    return parser
