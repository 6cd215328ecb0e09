"""Reading a suite file, and checking all of it that needs no torch."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ctl_lightning.core.errors import UserError, did_you_mean, require
from ctl_lightning.core.registry import DATAMODULES, METHODS, Registry
from ctl_lightning.store import migrations
from ctl_lightning.store.configs import LARGEST_SEED, find_suite, read_config

DATA_DIR = "${data_dir}"
_KEYS = ("seeds", "baseline", "trainer", "model", "methods", "data", "grid", "sweeps")

Settings = dict[str, Any]


class Entry(NamedTuple):
    """A method or a data set of the suite.

    Attributes:
        overrides: A method's changes to the data's arguments, or a data set's to the method's.
        only: The names on the other side that it is paired with.
    """

    class_path: str
    init_args: Settings
    trainer: Settings
    overrides: Settings
    only: list[str]


class Suite(NamedTuple):
    """A suite file. `grids` has each method's values to try, and `given` is the file as it was written."""

    name: str
    seeds: list[int]
    baseline: str
    trainer: Settings
    model: Settings
    methods: dict[str, Entry]
    data: dict[str, Entry]
    grids: dict[str, dict[str, list[Any]]]
    sweeps: Settings
    given: Settings

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each data set with each method that runs on it."""
        every = product(self.data, self.methods)
        return [(d, m) for d, m in every if m in self.data[d].only and d in self.methods[m].only]

    def grid_points(self, method: str) -> list[Settings]:
        """Every combination of the method's values to try; one empty one without a grid."""
        grid = self.grids[method]
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def read_suite(name: str, data_dir: str | None = None, precision: str | None = None) -> Suite:
    """The suite in a file, or the shipped one of that name. `precision` counts as written in its `trainer`."""
    path = find_suite(name)
    given = read_config(path, "`seeds:`, `methods:` and `data:`.", migrations.suite)
    with located(path.name):
        _check_no_repeats(yaml.compose(path.read_bytes(), yaml.SafeLoader), set())
        _check_keys(given, _KEYS)
        for key in ("seeds", "methods", "data"):
            require(given.get(key), f"It has no `{key}`. A suite needs `seeds`, `methods` and `data`.")
        if precision:
            given["trainer"] = _mapping(given.get("trainer"), "trainer") | {"precision": precision}
        filled = _filled(given, data_dir)
        method_names, data_names = (list(_by_name(filled[key], key)) for key in ("methods", "data"))
        suite = Suite(
            name=path.stem,
            seeds=_seeds(filled["seeds"]),
            baseline=known_name(filled.get("baseline", method_names[0]), method_names, "baseline"),
            trainer=_mapping(filled.get("trainer"), "trainer"),
            model=_mapping(filled.get("model"), "model"),
            methods=_entries(filled["methods"], "methods", METHODS, "data", data_names),
            data=_entries(filled["data"], "data", DATAMODULES, "model", method_names),
            grids=_grids(_mapping(filled.get("grid"), "grid"), method_names),
            sweeps=_sweeps(filled.get("sweeps"), method_names, data_names),
            given=given,
        )
        for side, names in enumerate((data_names, method_names)):
            idle = ", ".join(sorted(set(names) - {pair[side] for pair in suite.pairs}))
            require(not idle, f"The `only` lists leave {idle} with nothing to run. Mend them, or remove it.")
    return suite


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put the place in the suite before the message of a mistake."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{place}: {error}") from error


def known_name(name: Any, names: Collection[str], what: str) -> str:
    """The name as a string, if it is one of the suite's."""
    require(
        str(name) in names,
        f"The {what} {name!r} is not in the suite.{did_you_mean(str(name), names)} Choose from {', '.join(names)}.",
    )
    return str(name)


def _check_no_repeats(node: yaml.Node | None, visited: set[int]) -> None:
    """YAML would let the second of two equal keys replace the first, and so drop a method unseen."""
    if not isinstance(node, yaml.MappingNode) or id(node) in visited:
        return
    visited.add(id(node))
    seen = set()
    for key, value in node.value:
        require(
            key.value not in seen,
            f"Line {key.start_mark.line + 1} repeats the key {key.value!r}. Rename or remove one of the two.",
        )
        seen.add(key.value)
        _check_no_repeats(value, visited)


def _check_keys(settings: Settings, known: Collection[str]) -> None:
    for key in settings:
        require(
            key in known,
            f"Unknown key {key!r}.{did_you_mean(str(key), known)} The keys here are {', '.join(known)}.",
        )


def _filled(value: Any, data_dir: str | None) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, data_dir) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, data_dir) for item in value]
    if not isinstance(value, str):
        return value
    require(
        "${" not in value.replace(DATA_DIR, ""),
        f"Cannot fill in {value!r}. The only placeholder is {DATA_DIR}.",
    )
    if data_dir is None:
        return value
    return value.replace(DATA_DIR, str(Path(data_dir).expanduser().absolute()))


def _mapping(value: Any, key: str) -> Settings:
    require(
        value is None or isinstance(value, dict), f"`{key}` must hold `name: value` pairs, not {value!r}."
    )
    return dict(value or {})


def _by_name(value: Any, key: str) -> Settings:
    named = _mapping(value, key)
    for name in named:
        require(
            type(name) in (str, int, float) and str(name).strip(),
            f"YAML reads a name under `{key}` as {name!r}. Put it in quotes, or choose another.",
        )
    return {str(name): item for name, item in named.items()}


def _seeds(seeds: Any) -> list[int]:
    require(
        isinstance(seeds, list) and all(type(seed) is int and 0 <= seed <= LARGEST_SEED for seed in seeds),
        f"`seeds` must be a list of whole numbers from 0 to {LARGEST_SEED}, such as [1, 2, 3]; not {seeds!r}.",
    )
    require(len(set(seeds)) == len(seeds), f"`seeds` holds a seed twice: {seeds}. Give each once.")
    return list(seeds)


def _entries(section: Any, key: str, known: Registry, other: str, partners: list[str]) -> dict[str, Entry]:
    entries = {}
    for name, value in _by_name(section, key).items():
        with located(f"{key}: {name}"):
            spec = {"class_path": value} if isinstance(value, str) else _mapping(value, name)
            _check_keys(spec, ("class_path", "init_args", "trainer", other, "only"))
            require(
                isinstance(spec.get("class_path"), str),
                f"It names no class. Give `class_path` one of {', '.join(known.entries)}, or a path to import.",
            )
            known.check_name(spec["class_path"])
            only = spec.get("only")
            if only is None:
                only = partners
            elif not isinstance(only, list):
                only = [only]
            only = [known_name(item, partners, "`only` name") for item in only]
            init_args, trainer, overrides = (
                _mapping(spec.get(k), k) for k in ("init_args", "trainer", other)
            )
            entries[name] = Entry(spec["class_path"], init_args, trainer, overrides, only)
    return entries


def _grids(grid: Settings, methods: list[str]) -> dict[str, dict[str, list[Any]]]:
    with located("grid"):
        shared = {key: values for key, values in grid.items() if not isinstance(values, dict)}
        own = {known_name(key, methods, "method"): grid[key] for key in grid if key not in shared}
        grids = {method: shared | own.get(method, {}) for method in methods}
        for argument, values in (item for each in grids.values() for item in each.items()):
            require(
                isinstance(values, list) and values,
                f"{argument} must have a list of the values to try, such as [1, 2]; not {values!r}.",
            )
    return grids


def _sweeps(section: Any, methods: list[str], data: list[str]) -> Settings:
    sweeps = {}
    for name, value in _by_name(section, "sweeps").items():
        with located(f"sweeps: {name}"):
            sweep = _mapping(value, name)
            require(True not in list(sweep), "YAML reads the key `on` as true. Write `data: NAME`.")
            _check_keys(sweep, ("split", "data", "methods"))
            require(isinstance(sweep.get("split"), str), "It needs the name of a `split`, such as ood_10.")
            varied, names = ("methods", methods) if "methods" in sweep else ("data", data)
            require(
                isinstance(sweep.get(varied), dict) and sweep[varied] and "data" in sweep,
                "Give `data: {x value: data name, ...}`, or `data: NAME` with `methods: {x value: method, ...}`.",
            )
            if varied == "methods":
                sweep["data"] = known_name(sweep["data"], data, "data")
            sweep[varied] = {str(x): known_name(item, names, "name") for x, item in sweep[varied].items()}
            sweeps[name] = sweep
    return sweeps


def as_json(value: Any) -> Any:
    """YAML's values as JSON has them: keys and dates become strings."""
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return json.loads(json.dumps(value, default=str))
