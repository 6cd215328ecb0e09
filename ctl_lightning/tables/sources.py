"""Tells a file from a folder from a Hub id, and opens it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ctl_lightning.core.errors import UserError, did_you_mean
from ctl_lightning.tables.data_sets import Splits, folder_splits, hub_splits, split_name
from ctl_lightning.tables.file import unreadable
from ctl_lightning.tables.formats import open_file
from ctl_lightning.tables.rows import Reading, Rows

_HUB_ID = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+(@[\w./-]+)?(:[\w.-]+)?", re.ASCII)


def open_rows(source: str | Path, reading: Reading) -> Rows:
    """Only a data set must have the split that `reading` names."""
    splits, reading = _splits(source), replace(reading, split=split_name(reading.split))
    if splits is not None and reading.split not in splits:
        raise UserError(
            f"{source} has no {reading.split} split. It has {', '.join(splits)}: name one of those."
        )
    rows = open_file(Path(source).expanduser(), reading) if splits is None else splits[reading.split](reading)
    if reading.sheet is not None and rows.form.sheet is None:
        rows.notes.append("It is no workbook, so sheet was not used.")
    return rows


def split_names(source: str | Path) -> list[str]:
    """The splits of a data set, with validation called 'val'. A file has none."""
    return list(_splits(source) or ())


def check_exists(source: str) -> None:
    """Of a Hub id, only the spelling."""
    _splits(source, from_hub=lambda _: {})


def _splits(source: str | Path, from_hub: Callable[[str], Splits] = hub_splits) -> Splits | None:
    if not str(source).strip():
        raise UserError("The name of the data file is empty. Give a file, a data set folder or a Hub id.")
    try:
        path = Path(source).expanduser()
        if path.is_file():
            return None
        if path.is_dir():
            return folder_splits(path)
        if path.exists():
            raise UserError(
                f"{source} is a pipe or a device, which can be read only once. Save it to a file."
            )
        has_extension = re.fullmatch(r"\.[A-Za-z]{1,7}", path.suffix)
        if (
            _HUB_ID.fullmatch(str(source))
            and ("@" in str(source) or not has_extension)
            and not path.parent.is_dir()
        ):
            return from_hub(str(source))
        raise _missing(str(source), path)
    except OSError as error:
        raise unreadable(source, error) from error
    except RuntimeError as error:  # ~name, where no such user exists
        raise _missing(str(source), Path(source)) from error


def _missing(source: str, path: Path) -> UserError:
    if "://" in source:
        return UserError(
            f"{source} is a web address. Download the file, or give a Hub id such as owner/name."
        )
    neighbours = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    hint = did_you_mean(path.name, neighbours)
    if not hint and not path.suffix:
        hint = " A Hub data set is named owner/name."
    return UserError(f"The file {source} does not exist.{hint or ' Check its name and folder.'}")
