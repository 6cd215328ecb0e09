"""Which cells a command is to run, and which of them share a fit."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import require
from ctl_lightning.store.configs import FORMER_METHOD_DEFAULTS
from ctl_lightning.study.benchmark.identity import id_of
from ctl_lightning.study.benchmark.suite import Settings, Suite, known_name
from ctl_lightning.study.folder import BenchmarkFolder, DamagedFile


class Cell(NamedTuple):
    """One method on one data set, with one seed and one point of the grid.

    Attributes:
        config: As `fit` would store it.
        settings: All that decides the result, flat, with hashes for files. The id is its hash.
        defaulted: The keys of `settings` that hold their class's default.
        paths: The local files and folders that it reads.
        fit_key: Equal in cells that differ only in how they pick a checkpoint from the same fit.
        splits_key: Equal in cells with the same splits.
        needs_own_process: A process can start DDP only once.
    """

    id: str
    data: str
    method: str
    seed: int
    grid: Settings
    config: Settings
    settings: Settings
    defaulted: frozenset[str]
    paths: tuple[str, ...]
    fit_key: str
    splits_key: str
    needs_own_process: bool

    @property
    def grid_title(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.grid.items())

    @property
    def title(self) -> str:
        grid = f" ({self.grid_title})" if self.grid else ""
        return printable(f"{self.method}{grid} on {self.data}, seed {self.seed}")


#: Cells that share a fit. The first one's config trains.
Fit = list[Cell]


class Choice(NamedTuple):
    """The part of a suite that a command asks for."""

    methods: list[str]
    data: list[str]
    seeds: list[str]
    shard: int
    shards: int

    @classmethod
    def of(
        cls, suite: Suite, methods: Sequence[str], data: Sequence[str], seeds: Sequence[str], shard: str
    ) -> "Choice":
        numbers = re.fullmatch(r"(\d+)/(\d+)", shard)
        index, count = map(int, numbers.groups()) if numbers else (0, 0)
        require(1 <= index <= count, f"--shard takes I/N with I from 1 to N, such as 1/4; not {shard!r}.")
        choice = cls(
            _named(methods, list(suite.methods), "method"),
            _named(data, list(suite.data), "data"),
            _named(seeds, [str(seed) for seed in suite.seeds], "seed"),
            index,
            count,
        )
        require(
            any(suite.is_paired(data, method) for data in choice.data for method in choice.methods),
            "The suite runs none of these --methods on these --data. See its `only` lists.",
        )
        return choice

    def among(self, cells: Iterable[Cell]) -> list[Cell]:
        """Fits are dealt to the shards in turn, so that the seeds of a slow method land in different ones."""
        chosen = [
            c for c in cells if c.method in self.methods and c.data in self.data and str(c.seed) in self.seeds
        ]
        mine = set(list(dict.fromkeys(cell.fit_key for cell in chosen))[self.shard - 1 :: self.shards])
        return [cell for cell in chosen if cell.fit_key in mine]


def distinct(cells: Iterable[Cell]) -> list[Cell]:
    """The first of the cells that share an id."""
    first: dict[str, Cell] = {}
    for cell in cells:
        first.setdefault(cell.id, cell)
    return list(first.values())


def fits_of(cells: Iterable[Cell], seeds: list[int]) -> list[Fit]:
    """Seed by seed, and within a seed in the suite's order."""
    fits: dict[str, Fit] = {}
    for cell in sorted(cells, key=lambda cell: seeds.index(cell.seed)):
        fits.setdefault(cell.fit_key, []).append(cell)
    return list(fits.values())


def with_earlier_ids(cells: list[Cell], folder: BenchmarkFolder) -> list[Cell]:
    """A cell that finished before its class gained an argument stands for the cell with that one's default."""
    others = {path.name for path in folder.cell("").glob("*")} - {cell.id for cell in cells}
    key_sets = set()
    for other in others:
        with suppress(DamagedFile):
            key_sets.add(frozenset((folder.results(other) or {}).get("settings", ())))
    newest_first = sorted(key_sets, key=lambda keys: (-len(keys), sorted(keys)))
    added: set[str] = set()
    before = {f"model.{name}": value for name, value in FORMER_METHOD_DEFAULTS.items()}

    def earlier(cell: Cell) -> Cell:
        as_before = {key for key, value in before.items() if cell.settings.get(key) == value}
        settings = cell.settings | {key: before[key] for key in cell.defaulted & before.keys()}
        for keys in newest_first:
            newer = cell.settings.keys() - keys
            if newer and newer <= cell.defaulted | as_before:
                own = settings if newer & before.keys() else cell.settings
                former = id_of({key: value for key, value in own.items() if key not in newer})
                if folder.is_finished(former):
                    added.update(newer - as_before)
                    return cell._replace(id=former)
        return cell

    cells = [cell if folder.is_finished(cell.id) else earlier(cell) for cell in cells]
    if added:
        log.warning(
            f"Some finished cells are older than {', '.join(sorted(added))}, and keep the defaults of their time."
        )
    return cells


def _named(words: Sequence[str], names: list[str], what: str) -> list[str]:
    """Commas separate names too, unless a name holds them."""
    parts = [part.strip() for word in words for part in ([word] if word in names else word.split(","))]
    return [known_name(part, names, what) for part in parts] or names
