"""Writing files and folders so that they appear whole or not at all."""

import json
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import current_thread, main_thread
from typing import Any

from ctl_lightning.core.errors import UserError, require

PARTIAL_PREFIX = ".partial-"


def check_writable(path: Path) -> None:
    """Refuse an output that cannot be made, before any work is spent on it. Leaves nothing behind."""
    try:
        folder = next(parent for parent in (path, *path.absolute().parents) if parent.exists())
        if folder == path and not path.is_dir():
            folder = path.absolute().parent
        if not folder.is_dir():
            raise UserError(
                f"Cannot write {path}: {folder} is a file, not a folder. Choose another --output."
            )
        probe = folder / f"{PARTIAL_PREFIX}{os.getpid()}"
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise cannot_write(path, error) from error


def check_output_file(path: Path, overwrite: bool) -> None:
    """Refuse a file that cannot be written, or that exists and may not be overwritten."""
    check_writable(path)
    require(not path.is_dir(), f"{path} is a folder. Give --output the name of a file.")
    require(
        overwrite or not path.exists(), f"{path} exists already. Choose another --output, or add --overwrite."
    )


def check_output_folder(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that holds files and may not be overwritten."""
    check_writable(folder)
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, and --output must be a folder. Choose another --output.")
    if not overwrite and folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose another --output, or add --overwrite.")


def check_backbone_path(backbone: str) -> None:
    looks_like_path = backbone.startswith((".", "/", "~")) or backbone.count("/") > 1
    require(
        backbone and (Path(backbone).is_dir() or not (looks_like_path or Path(backbone).exists())),
        f"The backbone {backbone!r} is not a folder. Give a model's folder, or its Hub id.",
    )


@contextmanager
def atomic_file(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same extension; it replaces `path` if the block succeeds.

    Without `overwrite`, a file that has appeared there meanwhile stays.
    """
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder. Give --output the name of a file.")
    scratch = path.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
    with _cleaned_up(path, scratch):
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        require(
            overwrite or not path.exists(),
            f"{path} has been written meanwhile, and stays. Choose another --output.",
        )
        scratch.replace(path)


@contextmanager
def atomic_folder(folder: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` if the block succeeds.

    Entries of the same name are replaced. Whatever else `folder` holds is the user's, and stays.
    """
    folder = folder.resolve()
    existed = folder.is_dir()
    scratch = (folder if existed else folder.parent) / f"{PARTIAL_PREFIX}{os.getpid()}-{folder.name}"
    with _cleaned_up(folder, scratch):
        scratch.mkdir()
        yield scratch
        if not folder.exists():
            scratch.replace(folder)
            return
        require(
            overwrite or not any((folder / entry.name).exists() for entry in scratch.iterdir()),
            f"{folder} has been written meanwhile, and stays. Choose another --output.",
        )
        for entry in scratch.iterdir():
            if entry.is_dir():
                remove(folder / entry.name)
            entry.replace(folder / entry.name)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def missing_parents(path: Path) -> list[Path]:
    """The folders that writing `path` would make, innermost first."""
    return [parent for parent in path.absolute().parents if not parent.exists()]


def remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


@contextmanager
def _cleaned_up(target: Path, scratch: Path) -> Iterator[None]:
    """Make the parents of `target`; afterwards remove `scratch`, and any parent made for nothing."""
    made = missing_parents(target)
    # Left to itself, SIGTERM would end the process without any cleaning up.
    is_unhandled = current_thread() is main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if is_unhandled:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise cannot_write(target, error) from error
    finally:
        remove(scratch)
        remove_if_empty(made)
        if is_unhandled:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def cannot_write(path: Path, error: OSError) -> UserError:
    return UserError(
        f"Cannot write {path}: {error.strerror or error}. Choose an --output that you may write to, with room."
    )
