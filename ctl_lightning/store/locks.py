"""One writer at a time in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.files import cannot_write, check_output_folder, missing_parents, remove_if_empty

LOCK = ".lock"


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Refuse a folder that another process is writing. The system drops the lock when its process dies."""
    check_output_folder(folder, overwrite=True)
    made, lock = missing_parents(folder / LOCK), FileLock(folder / LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another command is writing to {folder}. Wait for it, or choose another --output."
        ) from None
    except OSError as error:
        raise cannot_write(folder, error) from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file, and filelock then removes it
            (folder / LOCK).unlink()
        lock.release()
        remove_if_empty(made)
