"""Spelling a suite out as cells, each with a complete and checked config."""

from typing import Any, NamedTuple

from lightning import Trainer

from ctl_lightning.core import registry
from ctl_lightning.core.errors import require
from ctl_lightning.runs.arguments import REGISTRIES
from ctl_lightning.runs.sections import complete_class, complete_trainer, make_class
from ctl_lightning.runs.selection import patience_of
from ctl_lightning.runs.trainer import check_limits, make_trainer, running
from ctl_lightning.study.benchmark.contents import Contents
from ctl_lightning.study.benchmark.identity import id_of, trainer_settings
from ctl_lightning.study.benchmark.plan import Cell
from ctl_lightning.study.benchmark.suite import Settings, Suite, as_json, located

# Making these would write files, or change the whole process.
_UNTRIED = ("callbacks", "logger", "plugins", "profiler", "deterministic", "benchmark")
_HARDWARE = ("accelerator", "devices", "strategy", "precision")


class _Section(NamedTuple):
    """A part of a config, its share of a cell's identity, and the keys of that which hold a default."""

    config: Settings
    settings: Settings
    defaulted: frozenset[str] = frozenset()
    paths: tuple[str, ...] = ()
    preparation: object = None


def cells_of(suite: Suite, contents: Contents, runs_here: bool) -> list[Cell]:
    """Every cell, by data, method, grid point and seed. `runs_here` also checks that the hardware is there."""
    sections = _Sections(contents, runs_here)
    cells = []
    for data_name, data_entry in suite.data.items():
        for name, entry in suite.methods.items():
            if not suite.is_paired(data_name, name):
                continue
            with located(f"{name} on {data_name}"):
                data = sections.of("data", data_entry.class_path, data_entry.init_args | entry.overrides)
                trainer = sections.trainer(
                    {"devices": 1} | suite.trainer | entry.trainer | data_entry.trainer
                )
                for point in suite.grid_points(name):
                    arguments = suite.model | entry.init_args | data_entry.overrides | point
                    model = sections.of("model", entry.class_path, arguments)
                    grid = {key: model.config["init_args"][key] for key in point}
                    cells += [
                        _cell(data_name, name, seed, grid, model, data, trainer) for seed in suite.seeds
                    ]
    return cells


def _cell(
    data_name: str, method: str, seed: int, grid: Settings, model: _Section, data: _Section, trainer: _Section
) -> Cell:
    settings = {"seed": seed} | model.settings | data.settings | trainer.settings
    config = {"seed_everything": seed, "trainer": trainer.config, "model": model.config, "data": data.config}
    options, arguments = trainer.config, model.config["init_args"]
    needs_own_process = options["devices"] != 1 or options["strategy"] != "auto"
    default_patience = REGISTRIES["data"].find(data.config["class_path"]).default_patience
    may_share_fit = (
        patience_of(arguments.get("patience", "fixed by its class"), default_patience) is None
        and not needs_own_process
        # In mid-epoch, a rule's own validation score could draw on the random numbers of training.
        and options["val_check_interval"] is None
    )
    shared = {key: value for key, value in settings.items() if key != "model.selection" or not may_share_fit}
    return Cell(
        id=id_of(settings),
        data=data_name,
        method=method,
        seed=seed,
        grid=as_json(grid),
        config=config,
        settings=as_json(settings),
        defaulted=model.defaulted | data.defaulted,
        paths=model.paths + data.paths,
        fit_key=id_of(shared | {"preparation": model.preparation}),
        splits_key=id_of({"seed": seed} | data.settings),
        needs_own_process=needs_own_process,
    )


class _Sections:
    """Completes and tries each distinct section once."""

    def __init__(self, contents: Contents, runs_here: bool) -> None:
        self.contents, self.runs_here = contents, runs_here
        self._known: dict[str, _Section] = {}

    def of(self, role: str, name: str, arguments: Settings) -> _Section:
        key = repr((role, name, arguments))
        if key not in self._known:
            self._known[key] = self._class(role, name, arguments)
        return self._known[key]

    def trainer(self, options: Settings) -> _Section:
        key = repr(options)
        if key not in self._known:
            config = complete_trainer(options)
            if str(config["devices"]).isdecimal():
                config["devices"] = int(config["devices"])
            self._try_trainer(config)
            self._known[key] = _Section(config, trainer_settings(config, registry.defaults_of(Trainer)))
        return self._known[key]

    def _class(self, role: str, name: str, arguments: Settings) -> _Section:
        config = complete_class(role, name, arguments)
        made = make_class(role, config)  # a constructor checks its arguments, and reads no file
        found = type(made)
        defaults = registry.defaults_of(found)
        settings: dict[str, Any] = {role: config["class_path"]}
        paths: list[str] = []
        defaulted = set()
        for key, value in config["init_args"].items():
            settings[f"{role}.{key}"] = self.contents.replaced(value, key in found.path_arguments, paths)
            if as_json(value) == as_json(defaults.get(key)):
                defaulted.add(f"{role}.{key}")
        return _Section(config, settings, frozenset(defaulted), tuple(paths), _preparation(made))

    def _try_trainer(self, config: Settings) -> None:
        require(config["num_nodes"] == 1, "A cell runs on one machine. Leave num_nodes out, and use --shard.")
        untried = _UNTRIED if self.runs_here else _UNTRIED + _HARDWARE
        options = {k: v for k, v in config.items() if k not in untried and not _is_object(v)}
        with running():
            check_limits(make_trainer(options))


def _preparation(made: object) -> object:
    """PoE looks for confounders only if its rule needs them, so its validation scores depend on the rule."""
    return getattr(made, "needs_confounders", None)


def _is_object(value: Any) -> bool:
    return isinstance(value, dict) and "class_path" in value
