"""A first pass over a command line, before LightningCLI parses it.

It opens configs by name, turns registered names into class paths, and settles the method and the datamodule
first. So options may come in any order, and a class that was switched away from leaves no defaults behind.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctl_lightning.core import registry
from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.store.configs import (
    dump_config,
    find_config,
    parse_config,
    read_config,
)

REGISTRIES = {"model": registry.METHODS, "data": registry.DATAMODULES}
_HELP = ("-h", "--help", "--print_config", "--model.help", "--data.help")
_SPEC_KEYS = ("class_path", "init_args", "dict_kwargs")
#: The options of a command itself that take a value. They are read before the rest.
VALUED = ("ckpt_path", "output")

Layer = dict[str, Any]


class Arguments:
    """A command line as a sequence of config layers and of words that pass through untouched."""

    def __init__(self, words: Sequence[str]) -> None:
        self._items: list[Layer | str] = list(_items(words))

    def put_first(self, config: Layer) -> None:
        """Add a layer that everything else overrides."""
        self._items.insert(0, _normalised(config, Path()))

    def drop_from_configs(self, *keys: str) -> None:
        for layer in self._layers:
            for key in keys:
                layer.pop(key, None)

    def value(self, key: str) -> Any:
        """The last value given for `ckpt_path` or `output`, or in a config for any top-level key."""
        return next((layer[key] for layer in reversed(self._layers) if layer.get(key) is not None), None)

    def has_flag(self, name: str) -> bool:
        return f"--{name}" in self._items or bool(self.value(name))

    @property
    def asks_for_help(self) -> bool:
        return any(isinstance(item, str) and item.partition("=")[0] in _HELP for item in self._items)

    def class_name(self, role: str) -> str | None:
        names = [section["class_path"] for section in self._sections(role) if "class_path" in section]
        return str(names[-1]) if names else None

    def values_given(self, role: str) -> dict[str, Any]:
        """What configs and options set under `model`, `data` or `trainer`. The values of options are still words."""
        values: dict[str, Any] = {}
        for item, following in pairwise([*self._items, ""]):
            if isinstance(item, dict):
                section = item.get(role) or {}
                values |= section.get("init_args", {}) if role in REGISTRIES else section
            elif item.startswith(f"--{role}."):
                option, has_value, value = item.partition("=")
                path = option.removeprefix(f"--{role}.").removeprefix("init_args.")
                key, has_parts, _ = path.rstrip("+").partition(".")
                values[key] = {} if has_parts else value if has_value else following
        return {key: value for key, value in values.items() if key not in ("help", *_SPEC_KEYS)}

    def is_switched(self, role: str) -> bool:
        """Whether more than one class is named for `model` or `data`."""
        return len({str(own["class_path"]) for own in self._sections(role) if "class_path" in own}) > 1

    def check_names(self, *required: str) -> None:
        """Catch a missing or mistyped class before torch is imported."""
        for role, known in REGISTRIES.items():
            name = self.class_name(role)
            require(
                name or role not in required or self.asks_for_help,
                f"No {known.kind} was chosen. Add --{role} with one of {', '.join(known.entries)}, or a --config.",
            )
            if name:
                known.check_name(name)

    def resolved(self) -> list[str]:
        """The words for LightningCLI."""
        words = []
        readers: dict[str, Callable[[str], Any]] = {}
        for role in REGISTRIES:
            if found := self._settle(role):
                check_options(found, self.values_given(role))
                words.append(f"--{role}={registry.class_path(found)}")
                for name, read in getattr(found, "list_readers", {}).items():
                    readers |= dict.fromkeys((f"--{role}.{name}", f"--{role}.init_args.{name}"), read)
        for item in _with_lists_read(self._items, readers):
            if isinstance(item, str):
                words.append(item)
            elif layer := {key: value for key, value in item.items() if value != {}}:
                words.append(f"--config={dump_config(layer)}")
        return words

    @property
    def _layers(self) -> list[Layer]:
        return [item for item in self._items if isinstance(item, dict)]

    def _sections(self, role: str) -> list[Layer]:
        return [layer[role] for layer in self._layers if role in layer]

    def _settle(self, role: str) -> type | None:
        """The last class named. Earlier classes hand on what it takes too, except their own defaults."""
        name = self.class_name(role)
        if name is None:
            return None
        final = current = REGISTRIES[role].find(name)
        accepted = registry.defaults_of(final)
        for section in self._sections(role):
            named = section.pop("class_path", None)
            current = REGISTRIES[role].find(str(named)) if named else current
            if current is not final:
                former = registry.defaults_of(current) if named else {}
                section["init_args"] = {
                    key: value
                    for key, value in section.get("init_args", {}).items()
                    if key in accepted and (key not in former or value != former[key])
                }
            if not section.get("init_args"):
                section.pop("init_args", None)
        return final


def check_options(found: type, names: Iterable[str]) -> None:
    check_among(found.__name__, [*registry.defaults_of(found)], names)


def check_among(owner: str, accepted: Sequence[str], names: Iterable[str]) -> None:
    for key in names:
        require(
            key in accepted,
            f"{owner} has no option {key!r}.{did_you_mean(str(key), accepted)} It takes {', '.join(accepted)}.",
        )


def _items(words: Sequence[str]) -> Iterator[Layer | str]:
    remaining = iter(words)
    for word in remaining:
        option, has_value, value = word.partition("=")
        key = option.removeprefix("--").removesuffix(".class_path") if option.startswith("--") else None
        if option != "-c" and key not in ("config", *REGISTRIES, *VALUED):
            yield word
            continue
        value = value if has_value else next(remaining, "")
        require(value and not value.startswith("--"), f"{option} needs a value. Give one after it.")
        if key in VALUED:
            yield {key: value}
        elif key in REGISTRIES:
            yield {key: _section(key, value, Path())}
        elif _is_inline(value):
            yield _normalised(parse_config(value, "--config"), Path())
        else:
            path = find_config(value)
            yield _normalised(read_config(path), path.parent)


def _with_lists_read(
    items: Sequence[Layer | str], readers: Mapping[str, Callable[[str], Any]]
) -> Iterator[Layer | str]:
    """A class may read an option's list itself, where YAML would take [no, 2020] for false and a number."""
    remaining = iter(items)
    for item in remaining:
        option, has_value, value = item.partition("=") if isinstance(item, str) else ("", "", "")
        if option in readers:
            value = value if has_value else str(next(remaining, ""))
            item = f"{option}={json.dumps(readers[option](value)) if value.startswith('[') else value}"
        yield item


def _normalised(config: Layer, folder: Path) -> Layer:
    require(
        isinstance(config.get("trainer") or {}, dict), "`trainer` must be a mapping, such as {max_epochs: 3}."
    )
    layer = {key: value for key, value in config.items() if key not in REGISTRIES}
    return layer | {role: _section(role, config[role], folder) for role in REGISTRIES if config.get(role)}


def _section(role: str, value: Any, folder: Path) -> Layer:
    """`model` or `data` in any of its spellings, as `class_path` and `init_args`."""
    if isinstance(value, str):
        if _is_inline(value):
            value = parse_config(value, f"--{role}")
        elif value.endswith((".yaml", ".yml")):
            value = read_config(folder / value)
        else:
            return {"class_path": value}
    require(
        isinstance(value, dict) and isinstance(value.get("init_args") or {}, dict),
        f"`{role}` must be a name, or a mapping with `class_path` and `init_args`; not {value!r}.",
    )
    loose = {key: item for key, item in value.items() if key not in _SPEC_KEYS}
    spec = {key: value[key] for key in _SPEC_KEYS if value.get(key)}
    return spec | {"init_args": {**spec.get("init_args", {}), **loose}}


def _is_inline(value: str) -> bool:
    return value.lstrip().startswith("{") or "\n" in value
