"""Reading YAML configs, the shipped ones included."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require
from ctl_lightning.core.versions import check_format
from ctl_lightning.store import migrations

FORMAT = 4
LARGEST_SEED = 2**32 - 1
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


def read_config(
    path: Path,
    keys: str = _FIT_KEYS,
    upgrade: Callable[[dict[str, Any], int], dict[str, Any]] = migrations.config,
) -> dict[str, Any]:
    """The file's settings, less its format version, which a hand-written config may leave out."""
    try:
        config = parse_config(path.read_bytes(), str(path), keys)
    except OSError as error:
        raise UserError(f"Cannot read the config {path}: {error.strerror}. Check the path.") from error
    version = config.pop("format", FORMAT)
    check_format(version, FORMAT, path)
    return upgrade(config, version)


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
