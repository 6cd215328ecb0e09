"""The mistakes in a `fit` that show before torch is imported. Whatever is in doubt is left to the real parser."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from ctl_lightning.core import source
from ctl_lightning.core.configs import without_needless_defaults
from ctl_lightning.core.errors import UserError, did_you_mean
from ctl_lightning.core.run_folder import check_backbone_path
from ctl_lightning.runs.arguments import REGISTRIES, Arguments, check_among
from ctl_lightning.tables.read import choose_columns
from ctl_lightning.tables.sources import check_exists

_OWN = ("config", "print_config", "seed_everything", "output", "overwrite", "resume", "ckpt_path", "trainer")
_NO_ARGUMENTS = ("help", "class_path", "init_args", "dict_kwargs")
_SOURCES = ("train", "val", "test", "source", "amazon", "yelp")
_READING = ("text_column", "label_column", "pair_column", "group_column", "encoding", "separator", "sheet")


def check_options(arguments: Arguments) -> None:
    trainer = source.arguments("lightning.pytorch.trainer.trainer", "Trainer")
    known = [*_OWN, *REGISTRIES, *(f"trainer.{name}" for name in trainer)]
    for kind, prefix, names in (("option", "--", arguments.options()), ("setting", "", arguments.settings())):
        for name in names:
            first, *rest = name.removeprefix(prefix).rstrip("+").split(".")
            if (".".join([first, *rest[:1]]) if first == "trainer" else first) not in known:
                hint = did_you_mean(name, [prefix + own for own in known])
                raise UserError(f"Unknown {kind} {name}.{hint} See `ctl-lightning fit --help`.")
    for role, registry in REGISTRIES.items():
        entry, values = registry.ours_named(arguments.class_name(role) or ""), arguments.values_given(role)
        if entry and values:
            accepted = source.arguments(entry.module, entry.attr)
            keys = (
                str(key).partition(".")[0].rstrip("+") for key in without_needless_defaults(values, accepted)
            )
            check_among(entry.attr, accepted, (key for key in keys if key not in _NO_ARGUMENTS))


def check_files(arguments: Arguments) -> None:
    model, data = (_plain_values(arguments, role) for role in ("model", "data"))
    for path in _strings([data.get(key) for key in _SOURCES]):
        check_exists(path)
    train, reading = data.get("train"), {key: data.get(key) for key in _READING}
    is_plain = all(isinstance(value, str | int | None) for value in reading.values())
    if isinstance(train, str) and Path(train).expanduser().is_file() and is_plain and "where" not in data:
        choose_columns(train, **reading)
    if (
        isinstance(backbone := model.get("backbone"), str)
        and backbone[:1] != "~"
        and not backbone.endswith(".ckpt")
    ):
        check_backbone_path(backbone)


def _plain_values(arguments: Arguments, role: str) -> dict[str, Any]:
    """Those of a class of ours. A value that is set piece by piece is an empty mapping."""
    is_ours = REGISTRIES[role].ours_named(arguments.class_name(role) or "")
    values = (is_ours and arguments.values_given(role)) or {}
    in_pieces: dict[str, Any] = {str(key).partition(".")[0]: {} for key in values if "." in str(key)}
    return {key: _read(value) for key, value in values.items()} | in_pieces


def _read(value: Any) -> Any:
    """A word may spell nothing, or a mapping. One that is in doubt becomes an empty mapping."""
    if not isinstance(value, str):
        return value
    if value.startswith("{"):
        with suppress(yaml.YAMLError):
            return yaml.safe_load(value)
    if value.strip() in ("null", "Null", "NULL", "~"):
        return None
    return {} if value.lstrip().startswith("{") or ": " in value or not value else value


def _strings(values: list[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, dict):
            yield from _strings([*value.values()])
        elif isinstance(value, str):
            yield value
