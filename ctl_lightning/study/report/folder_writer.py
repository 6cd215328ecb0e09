"""Putting the report's files in place, while other shards may be doing the same."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.files import PARTIAL_PREFIX
from ctl_lightning.study.report.figure_files import FIGURES, remove_stale


def publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """Each file appears whole. Figures of ours that are not among `files` go; the user's stay."""
    try:
        # The scratch name is random, since shards on two machines can have the same process id.
        with TemporaryDirectory(dir=folder, prefix=f"{PARTIAL_PREFIX}report-") as scratch:
            staged = {name: Path(scratch, Path(name).name) for name in files}
            for name, content in files.items():
                staged[name].write_bytes(content)
            (folder / FIGURES).mkdir(exist_ok=True)
            for name, path in staged.items():
                path.replace(folder / name)
        remove_stale(folder, keep=files)
    except OSError as error:
        raise UserError(
            f"Cannot write the report in {folder}: {error.strerror or error}. Copy the folder to a place that "
            "you may write to, with room, and give `report` the copy."
        ) from error
