"""A quick look at the names and paths in a `fit`, before torch is imported. LightningCLI checks all the rest."""

from pathlib import Path

from ctl_lightning.core import source
from ctl_lightning.runs.arguments import REGISTRIES, Arguments, check_among
from ctl_lightning.tables.read import choose_columns
from ctl_lightning.tables.sources import check_exists

_SOURCES = ("train", "val", "test", "source", "amazon", "yelp")
_READING = ("text_column", "label_column", "pair_column", "group_column", "encoding", "separator", "sheet")


def check_options(arguments: Arguments) -> None:
    trainers = source.arguments("lightning.pytorch.trainer.trainer", "Trainer")
    check_among("The trainer", trainers, arguments.values_given("trainer"))
    for role, registry in REGISTRIES.items():
        entry = registry.ours_named(arguments.class_name(role) or "")
        if entry and not arguments.is_switched(role):
            check_among(entry.attr, source.arguments(entry.module, entry.attr), arguments.values_given(role))


def check_files(arguments: Arguments) -> None:
    if arguments.is_switched("data") or not REGISTRIES["data"].ours_named(arguments.class_name("data") or ""):
        return
    given = {key: value for key, value in arguments.values_given("data").items() if value is not None}
    words = {key: value for key, value in given.items() if _is_a_word(value)}
    for key in words.keys() & _SOURCES:
        check_exists(words[key])
    is_in_doubt = (given.keys() - words.keys()) & {*_READING, "where"}
    if Path(words.get("train", "")).expanduser().is_file() and not is_in_doubt:
        choose_columns(words["train"], **{key: words.get(key) for key in _READING})


def _is_a_word(value: object) -> bool:
    """As against what YAML may take for nothing, a list or a mapping."""
    return (
        isinstance(value, str)
        and value.lower() not in ("", "null", "~")
        and value[0] not in "{["
        and ": " not in value
    )
