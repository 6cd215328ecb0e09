"""The folder that `fit` writes."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.files import (
    PARTIAL_PREFIX,
    check_output_folder,
    missing_parents,
    remove,
    remove_if_empty,
    write_json,
    write_text,
)
from ctl_lightning.core.versions import check_format
from ctl_lightning.store import configs
from ctl_lightning.store.locks import LOCK

_STATUS_FORMAT = 1
#: What a method may write for the user to read and edit. The checkpoint holds the same.
INVARIANCES, OPPOSITES, SHORTCUTS = _METHODS_FILES = (
    "used-invariances.yaml",
    "used-opposites.csv",
    "used-shortcuts.txt",
)
# What each of our files has near its start, and a user's file of the same name has not.
_OPENINGS = {
    ".json": rb'\A\{\s*"format": \d+,\s*"(checkpoint|method|finished_at|adapted)"',
    ".yaml": rb"(?m)^format: \d",
    ".csv": rb"\A\W*(epoch,step|ctl-lightning)",
    ".txt": rb"\A# ctl-lightning",
    ".ckpt": rb"ctl_lightning",
}
_OPENING_BYTES = 1 << 22
# Raising one of these lets a finished run go on.
_LIMITS = ("max_epochs", "max_steps", "max_time", "fast_dev_run")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.yaml"
        self.best = self.path / "best.ckpt"
        self.last = self.path / "last.ckpt"
        self.metrics = self.path / "metrics.csv"
        self.results = self.path / "results.json"
        self.adaptation = self.path / "adaptation.json"
        #: Holds a new run's first checkpoint while the run that it replaces is still whole.
        self.incoming = self.path / ".incoming.ckpt"
        self._status = self.path / "status.json"
        self._folders_made: list[Path] = []

    @property
    def is_started(self) -> bool:
        return _is_ours(self._status) or (_is_ours(self.config) and self.last.is_file())

    def is_finished(self, config: dict[str, Any]) -> bool:
        """Whether training has reached the limits that `config` sets."""
        return bool(self._finished_at() == _limits(config))

    @property
    def is_interrupted(self) -> bool:
        return self._status.is_file() and self._finished_at() is None

    def check_free(self, overwrite: bool, resume: bool) -> None:
        """Refuse a folder that a fit may not write to."""
        check_output_folder(self.path, overwrite=True)
        if overwrite and not self.is_started:
            self.check_ours(self.config, self.best, self.last, self.metrics, self._status)
        if overwrite or (resume and self.is_started) or not self.path.exists():
            return
        if any(not entry.name.startswith((PARTIAL_PREFIX, LOCK)) for entry in self.path.iterdir()):
            cure = (
                "--resume to continue its run, or --overwrite to replace it"
                if self.is_started
                else "--overwrite"
            )
            what = "is not empty" if self.is_started else "is not empty, and holds no run to resume"
            raise UserError(f"{self.path} {what}. Choose another --output, or add {cure}.")

    def check_ours(self, *paths: Path) -> None:
        """Refuse to replace a user's file that only has the name of one of ours."""
        for path in paths:
            require(
                not path.exists() or _is_ours(path),
                f"{path} was not written by ctl-lightning, and would be lost. Move it, or choose another --output.",
            )

    def begin(self, config: dict[str, Any], fresh: bool) -> None:
        """Mark the run as under way. Scores of earlier weights go, and in a fresh run so do the weights."""
        self._folders_made = missing_parents(self._status)
        write_json(self._status, {"format": _STATUS_FORMAT, "finished_at": None})
        stale = [*self._findings(), *self.path.glob(f"{PARTIAL_PREFIX}*")]
        for path in [self.last, self.best, *stale] if fresh else stale:
            remove(path)
        if fresh:
            with suppress(PermissionError):  # a spreadsheet has it open
                remove(self.metrics)
        write_text(self.config, configs.dump_config({"format": configs.FORMAT, **config}))

    def write_methods_files(self, texts: dict[str, str]) -> None:
        """In place of those of an earlier model."""
        for name in _METHODS_FILES:
            if name not in texts and _is_ours(self.path / name):
                remove(self.path / name)
        for name, text in texts.items():
            self.check_ours(self.path / name)
            write_text(self.path / name, text)
            log.info(f"Wrote {self.path / name}.")

    def finish(self, config: dict[str, Any]) -> None:
        write_json(self._status, {"format": _STATUS_FORMAT, "finished_at": _limits(config)})

    def abandon(self) -> None:
        """Remove a run that failed before it had any weights."""
        if self._status.exists() and not (self.best.exists() or self.last.exists()):
            for path in (self.config, self.metrics, self._status):
                remove(path)
            self.write_methods_files({})
            remove_if_empty(self._folders_made)

    def keep_only_best(self) -> None:
        """After `best.ckpt` was replaced from outside a fit, the rest would describe another model."""
        for path in filter(_is_ours, (self.config, self.last, self.metrics, self._status, *self._findings())):
            remove(path)

    def all_results(self) -> list[Path]:
        """The latest results, and those on other data that they displaced."""
        earlier = sorted(self.path.glob(f"results-{'[0-9a-f]' * 16}.json"))
        return [path for path in (self.results, *earlier) if _is_ours(path)]

    def _findings(self) -> list[Path]:
        return self.all_results() + [self.adaptation] * _is_ours(self.adaptation)

    def _finished_at(self) -> Any:
        try:
            status = dict(json.loads(self._status.read_text(encoding="utf-8")))
        except (OSError, ValueError, TypeError):
            return None  # resuming a finished run trains no further, so this is the safe answer
        check_format(status.get("format"), _STATUS_FORMAT, self._status)
        return status.get("finished_at")


def find_checkpoint(ckpt_path: str | Path) -> Path:
    """What `--ckpt_path` stands for: the file itself, or a run folder's selected checkpoint."""
    run = RunFolder(ckpt_path)
    require(run.path.exists(), f"{run.path} does not exist. Give --ckpt_path a run folder or a .ckpt file.")
    if not run.path.is_dir():
        return run.path
    require(
        run.best.is_file(),
        f"The run {run.path} has no best.ckpt yet. Continue it with `ctl-lightning fit --ckpt_path {run.path}`."
        if run.is_started
        else f"{run.path} is not a run folder: it has no best.ckpt. Give the --output folder of a `fit`.",
    )
    return run.best


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(_OPENINGS[path.suffix], file.read(_OPENING_BYTES)))


def _limits(config: dict[str, Any]) -> dict[str, Any]:
    return {name: config.get("trainer", {}).get(name) for name in _LIMITS}
