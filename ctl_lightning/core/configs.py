"""Reading YAML configs, the shipped ones included."""

import re
from collections.abc import Callable, Container
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require
from ctl_lightning.core.versions import check_format

FORMAT = 3
LARGEST_SEED = 2**32 - 1
#: What every method did up to format 2.
FORMER_METHOD_DEFAULTS: dict[str, Any] = {"pooling": "pooler", "head_start": "random", "calibrate": False}
_FORMAT_1_DEFAULTS: dict[str, dict[str, Any]] = {
    "TextTable": {"sample_pool": None},
    "SWA": {"start_epoch": 0.5},
    "JTT": {"first_epochs": 2, "upweight": 20.0},
}
_FIT_KEYS = "`model:`, `data:` and `trainer:`. `fit --print_config` shows them."


def shipped_configs() -> dict[str, Path]:
    return _shipped("ctl_lightning.configs")


def shipped_suites() -> dict[str, Path]:
    return _shipped("ctl_lightning.configs.suites")


def _shipped(package: str) -> dict[str, Path]:
    paths = Path(str(files(package))).glob("*.yaml")
    return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}


def summary_of(config: Path) -> str:
    """The comment on a config's first line."""
    return config.read_text(encoding="utf-8").partition("\n")[0].removeprefix("#").strip()


def find_config(name: str) -> Path:
    """A file, or else the shipped config of that name."""
    return _find(name, "config", shipped_configs())


def find_suite(name: str) -> Path:
    return _find(name, "suite", shipped_suites())


def _find(name: str, kind: str, shipped: dict[str, Path]) -> Path:
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    stem = name.removesuffix(".yaml").lower()
    require(
        stem in shipped,
        f"The {kind} {name!r} is neither a file nor a shipped {kind}.{did_you_mean(stem, shipped)} "
        "`ctl-lightning list` shows the shipped ones.",
    )
    return shipped[stem]


def upgraded(config: dict[str, Any], version: int = 1) -> dict[str, Any]:
    """A config of an earlier format, with the defaults of that time where it names no value."""
    former = {"model": FORMER_METHOD_DEFAULTS, "data": {}}
    return config | {
        role: _with_former_defaults(config[role], version, common)
        for role, common in former.items()
        if role in config
    }


def upgraded_suite(suite: dict[str, Any], version: int) -> dict[str, Any]:
    """Likewise for a suite's methods."""
    methods, shared = suite.get("methods"), suite.get("model") or {}
    if not (isinstance(methods, dict) and isinstance(shared, dict)):
        return suite
    return suite | {
        "methods": {
            name: _with_former_defaults(each, version, FORMER_METHOD_DEFAULTS, shared)
            for name, each in methods.items()
        }
    }


def former_defaults_in(config: dict[str, Any]) -> dict[str, Any]:
    """The part of a run's config that was once the default, and that the command which began it need not name."""
    layer = {}
    for role in ("model", "data"):
        name, arguments = config[role]["class_path"], config[role].get("init_args", {})
        former = _FORMAT_1_DEFAULTS.get(name.rpartition(".")[2], {}) | FORMER_METHOD_DEFAULTS
        layer[role] = {
            "class_path": name,
            "init_args": dict(pair for pair in arguments.items() if pair in former.items()),
        }
    return layer


def without_needless_defaults(arguments: dict[str, Any], accepted: Container[str]) -> dict[str, Any]:
    """A plug-in need not take the arguments that an upgrade adds."""
    return {
        key: value
        for key, value in arguments.items()
        if key in accepted or (key, value) not in FORMER_METHOD_DEFAULTS.items()
    }


def _with_former_defaults(
    section: Any, version: int, common: dict[str, Any], given_elsewhere: Container[str] = ()
) -> Any:
    is_name = isinstance(section, str) and re.fullmatch(r"[\w.]+(?<!\.yaml)(?<!\.yml)", section)
    spec = {"class_path": section} if is_name else section
    if not (isinstance(spec, dict) and isinstance(given := spec.get("init_args") or {}, dict)):
        return section
    own = _FORMAT_1_DEFAULTS.get(str(spec.get("class_path")).rpartition(".")[2], {}) if version == 1 else {}
    former = {key: value for key, value in (common | own).items() if key not in given_elsewhere}
    return spec | {"init_args": former | given} if former else section


def read_config(
    path: Path, keys: str = _FIT_KEYS, upgrade: Callable[[dict[str, Any], int], dict[str, Any]] = upgraded
) -> dict[str, Any]:
    """The file's settings, less its format version, which a hand-written config may leave out."""
    try:
        config = parse_config(path.read_bytes(), str(path), keys)
    except OSError as error:
        raise UserError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from error
    check_format(version := config.pop("format", FORMAT), FORMAT, path)
    return upgrade(config, version) if version < FORMAT else config


def parse_config(text: str | bytes, origin: str, keys: str = _FIT_KEYS) -> dict[str, Any]:
    try:
        config = yaml.safe_load(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f" in line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or first_line(error)
        raise UserError(
            f"{origin} is not valid YAML{place}: {problem}. Mend it, indenting with spaces."
        ) from error
    require(
        config is None or isinstance(config, dict),
        f"{origin} must hold YAML keys, such as {keys}",
    )
    return dict(config or {})


def dump_config(config: dict[str, Any]) -> str:
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
