"""The folder that `benchmark` writes and `report` reads."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ctl_lightning.core import results
from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.core.files import write_json
from ctl_lightning.core.versions import check_format
from ctl_lightning.store.locks import LOCK

FORMAT = 1


class DamagedFile(UserError):
    """A file that cannot be parsed, unlike one from a newer release."""


class BenchmarkFolder:
    """suite.json, which lists the cells of the latest suite, and a folder for each cell."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.manifest = self.path / "suite.json"

    def cell(self, id: str) -> Path:
        return self.path / "cells" / id

    def read_manifest(self) -> dict[str, Any]:
        cure = "Give the --output folder of a `benchmark`."
        require(self.path.exists(), f"{self.path} does not exist. {cure}")
        require(
            self.manifest.is_file(), f"{self.path} is not a benchmark folder: it has no suite.json. {cure}"
        )
        return _read(self.manifest, FORMAT, "Remove it, and run `benchmark` again: finished cells are kept.")

    def write_manifest(self, manifest: Mapping[str, Any]) -> None:
        write_json(self.manifest, {"format": FORMAT, **manifest})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Shards take turns, so that the last report has all their cells. Without locks, files are still whole."""
        with ExitStack() as stack:
            with suppress(NotImplementedError, OSError):
                stack.enter_context(FileLock(self.path / LOCK))
            yield

    def is_finished(self, id: str) -> bool:
        return (self.cell(id) / "results.json").is_file()

    def has_failed(self, id: str) -> bool:
        return (self.cell(id) / "error.txt").is_file() and not self.is_finished(id)

    def results(self, id: str) -> dict[str, Any] | None:
        if not self.is_finished(id):
            return None
        return _read(self.cell(id) / "results.json", results.FORMAT, "Remove it, and run `benchmark` again.")


def setting_name(grid: Mapping[str, Any]) -> str:
    """A cell's point of the grid, such as `alpha=0.5, lr=0.001`."""
    return ", ".join(
        f"{argument}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for argument, value in sorted(grid.items())
    )


def _read(path: Path, supported: int, cure: str) -> dict[str, Any]:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise DamagedFile(f"Cannot read {path}: {first_line(error)}. {cure}") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise DamagedFile(f"Cannot read {path}: it has no format version. {cure}")
    check_format(content["format"], supported, path)
    return content
