"""Spelling a suite out as cells, each with a complete and checked config."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lightning import Trainer

from ctl_lightning.core.errors import require
from ctl_lightning.core.registry import defaults_of
from ctl_lightning.runs.sections import complete_class, complete_trainer, make_class
from ctl_lightning.runs.trainer import check_limits, make_trainer, running
from ctl_lightning.study.benchmark.contents import Contents
from ctl_lightning.study.benchmark.plan import Cell, id_of
from ctl_lightning.study.benchmark.suite import Settings, Suite, as_json, located

# Making these would write files, or change the whole process.
_UNTRIED = ("callbacks", "logger", "plugins", "profiler", "deterministic", "benchmark")
_HARDWARE = ("accelerator", "devices", "strategy", "precision")
# They say where a fit runs or what it shows, and nothing about its result.
_INCIDENTAL = (
    *("accelerator", "default_root_dir", "log_every_n_steps", "logger", "profiler"),
    *("enable_autolog_hparams", "enable_checkpointing", "enable_model_summary", "enable_progress_bar"),
)


class _Section(NamedTuple):
    """A part of a config, its share of a cell's identity, and the keys of that which hold a default."""

    config: Settings
    settings: Settings
    defaulted: frozenset[str] = frozenset()
    paths: tuple[str, ...] = ()


def cells_of(suite: Suite, contents: Contents, runs_here: bool) -> list[Cell]:
    """Every cell, by data, method, grid point and seed. `runs_here` also checks that the hardware is there."""
    known: dict[str, _Section] = {}

    def once(complete: Callable[..., _Section], *arguments: Any) -> _Section:
        key = repr(arguments)
        if key not in known:
            known[key] = complete(*arguments)
        return known[key]

    cells = []
    for data_name, name in suite.pairs:
        source, method = suite.data[data_name], suite.methods[name]
        with located(f"{name} on {data_name}"):
            data = once(_class, "data", source.class_path, source.init_args | method.overrides, contents)
            trainer = once(_trainer, suite.trainer | method.trainer | source.trainer, runs_here)
            for point in suite.grid_points(name):
                arguments = suite.model | method.init_args | source.overrides | point
                model = once(_class, "model", method.class_path, arguments, contents)
                grid = as_json({key: model.config["init_args"][key] for key in point})
                cells += [_cell(data_name, name, seed, grid, model, data, trainer) for seed in suite.seeds]
    return cells


def _cell(
    data_name: str, method: str, seed: int, grid: Settings, model: _Section, data: _Section, trainer: _Section
) -> Cell:
    settings = as_json({"seed": seed} | model.settings | data.settings | trainer.settings)
    config = {"seed_everything": seed, "trainer": trainer.config, "model": model.config, "data": data.config}
    defaulted, paths = model.defaulted | data.defaulted, model.paths + data.paths
    return Cell(id_of(settings), data_name, method, seed, grid, config, settings, defaulted, paths)


def _class(role: str, name: str, arguments: Settings, contents: Contents) -> _Section:
    config = complete_class(role, name, arguments)
    found = type(make_class(role, config))  # a constructor checks its arguments, and reads no file
    defaults = defaults_of(found)
    settings: Settings = {role: config["class_path"]}
    paths: list[str] = []
    defaulted = set()
    for key, value in config["init_args"].items():
        settings[f"{role}.{key}"] = contents.replaced(value, key in found.path_arguments, paths)
        if as_json(value) == as_json(defaults.get(key)):
            defaulted.add(f"{role}.{key}")
    return _Section(config, settings, frozenset(defaulted), tuple(paths))


def _trainer(options: Settings, runs_here: bool) -> _Section:
    config = complete_trainer({"devices": 1} | options)
    require(config["num_nodes"] == 1, "A cell runs on one machine. Leave num_nodes out, and use --shard.")
    if str(config["devices"]).isdecimal():
        config["devices"] = int(config["devices"])
    untried = _UNTRIED if runs_here else _UNTRIED + _HARDWARE
    objects = [key for key, value in config.items() if isinstance(value, dict) and "class_path" in value]
    with running():
        check_limits(make_trainer({key: config[key] for key in config.keys() - {*untried, *objects}}))
    counted = {key: value for key, value in config.items() if key not in _INCIDENTAL}
    if isinstance(counted["devices"], list):
        counted["devices"] = len(counted["devices"])
    # Only what differs from Lightning's defaults, since its list of arguments grows with each release.
    defaults = defaults_of(Trainer)
    return _Section(
        config, {f"trainer.{k}": value for k, value in counted.items() if value != defaults.get(k)}
    )
