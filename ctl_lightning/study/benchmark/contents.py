"""The local files that a config names, known by their content rather than by their place."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.study.benchmark.suite import DATA_DIR

Stamp = list[tuple[str, int, int]]


class Contents:
    """Hashes each file or folder once.

    Attributes:
        missing: The paths that were named and are not there.
        stamps: What each path looked like when it was hashed.
    """

    def __init__(self) -> None:
        self.missing: list[str] = []
        self.stamps: dict[str, Stamp] = {}
        self._hashes: dict[str, str] = {}

    def replaced(self, value: Any, is_declared: bool, paths: list[str]) -> Any:
        """A stored argument with a hash for each of its paths, which are added to `paths`."""
        if isinstance(value, dict):
            return {key: self.replaced(item, is_declared, paths) for key, item in value.items()}
        if isinstance(value, list):
            # A list may hold words that only look like files, such as the shortcut amazon.xxx.
            return [self.replaced(item, is_declared and os.path.isabs(str(item)), paths) for item in value]  # noqa: PTH117
        if not isinstance(value, str):
            return value
        if _exists(value, is_declared):
            paths.append(value)
            if value not in self._hashes:
                self.stamps[value], self._hashes[value] = stamp(value), _hash(Path(value))
            return {"sha256": self._hashes[value]}
        if DATA_DIR in value or (is_declared and _looks_local(value)):
            paths.append(value)
            if value not in self.missing:
                self.missing.append(value)
        return value


def stamp(name: str) -> Stamp:
    """Cheap to take, and different once the content is."""
    stats = ((str(file), file.stat()) for file in _files(Path(name)))
    return [(file, stat.st_size, stat.st_mtime_ns) for file, stat in stats]


def check_unchanged(stamps: dict[str, Stamp]) -> None:
    """Scores on new content must not be stored under the id of the old."""
    for name, before in stamps.items():
        require(stamp(name) == before, f"{name} changed while the benchmark ran. Run the command again.")


def _exists(value: str, is_declared: bool) -> bool:
    """A stored config has made absolute exactly the paths that exist."""
    path = Path(value)
    try:
        if is_declared:
            return path.is_absolute() and path.exists()
        return path.is_absolute() and bool(path.suffix) and path.is_file()
    except (OSError, ValueError):
        return False


def _looks_local(value: str) -> bool:
    """As opposed to a Hub id, or a word such as `auto`."""
    return bool(
        value.startswith((".", "/", "~"))
        or value.count("/") > 1
        or re.search(r"\.[A-Za-z]{1,7}$", value)
        or "\\" in value
    )


def _files(path: Path) -> list[Path]:
    """Hidden files, and the caches that `datasets` leaves, are no part of a folder's content."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        return []
    entries = sorted(path.iterdir(), key=lambda entry: entry.name)
    kept = (entry for entry in entries if not (entry.name.startswith(".") or entry.match("cache-*.arrow")))
    return [file for entry in kept for file in _files(entry)]


def _hash(path: Path) -> str:
    digest = hashlib.sha256()
    for file in _files(path):
        digest.update(f"{file.relative_to(path).as_posix()}\0".encode())
        try:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        except OSError as error:
            raise UserError(f"Cannot read {file}: {error.strerror}. Check its permissions.") from error
    return digest.hexdigest()
