"""Cells, their ids, and which of them a command is to run."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import require
from ctl_lightning.store import migrations
from ctl_lightning.study.benchmark.contents import Stamp
from ctl_lightning.study.benchmark.suite import Settings, Suite, as_json, known_name
from ctl_lightning.study.folder import BenchmarkFolder, DamagedFile, setting_name


class Cell(NamedTuple):
    """One method on one data set, with one seed and one point of the grid.

    Attributes:
        config: As `fit` would store it.
        settings: All that decides the result, flat, with hashes for files. The id is its hash.
        defaulted: The keys of `settings` that hold their class's default.
        paths: The local files and folders that it reads.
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

    @property
    def variant(self) -> str:
        return f"{self.method} {setting_name(self.grid)}".rstrip()

    @property
    def title(self) -> str:
        return printable(f"{self.variant} on {self.data}, seed {self.seed}")


class Setup(NamedTuple):
    """What all cells of a command have in common.

    Attributes:
        stamps: The suite's files, as they were when the cells got their ids.
        environment: The command's own, for a fit on several devices.
    """

    folder: BenchmarkFolder
    keep_weights: bool
    stamps: dict[str, Stamp]
    environment: dict[str, str]


class Choice:
    """The part of a suite that a command asks for. An empty list stands for all."""

    def __init__(
        self, suite: Suite, methods: Sequence[str], data: Sequence[str], seeds: Sequence[str], shard: str
    ) -> None:
        numbers = re.fullmatch(r"(\d+)/(\d+)", shard)
        index, count = map(int, numbers.groups()) if numbers else (0, 0)
        require(1 <= index <= count, f"--shard takes I/N with I from 1 to N, such as 1/4; not {shard!r}.")
        self.shard = slice(index - 1, None, count)
        self.methods = _named(methods, list(suite.methods), "method")
        self.data = _named(data, list(suite.data), "data")
        self.seeds = _named(seeds, [str(seed) for seed in suite.seeds], "seed")
        require(
            any(data in self.data and method in self.methods for data, method in suite.pairs),
            "The suite runs none of these --methods on these --data. See its `only` lists.",
        )

    def among(self, cells: Iterable[Cell]) -> list[Cell]:
        """Ids are dealt to the shards in turn, so that the seeds of a slow method land in different ones."""
        chosen = [cell for cell in cells if cell.method in self.methods and cell.data in self.data]
        chosen = [cell for cell in chosen if str(cell.seed) in self.seeds]
        mine = list(dict.fromkeys(cell.id for cell in chosen))[self.shard]
        return [cell for cell in chosen if cell.id in mine]


def id_of(settings: Settings) -> str:
    """What makes two cells the same."""
    return hashlib.sha256(json.dumps(as_json(settings), sort_keys=True).encode()).hexdigest()[:16]


def with_earlier_ids(cells: list[Cell], folder: BenchmarkFolder) -> list[Cell]:
    """A cell that finished before its class gained an argument stands for the cell with that one's default."""
    others = {}
    for other in sorted({path.name for path in folder.cell("").glob("*")} - {cell.id for cell in cells}):
        with suppress(DamagedFile):
            others[other] = (folder.results(other) or {}).get("settings", {})
    added: set[str] = set()

    def earlier(cell: Cell) -> Cell:
        for other, stored in sorted(others.items(), key=lambda item: -len(item[1])):
            newer = migrations.newer_settings(stored, as_json(cell.settings))
            if stored and newer is not None and newer <= cell.defaulted and id_of(stored) == other:
                added.update(newer)
                return cell._replace(id=other)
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
