"""Reading a benchmark folder, and writing every file of its report."""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ctl_lightning.core.console import log, progress
from ctl_lightning.core.errors import UserError
from ctl_lightning.core.files import PARTIAL_PREFIX
from ctl_lightning.study.folder import BenchmarkFolder
from ctl_lightning.study.report import figure_files
from ctl_lightning.study.report.document import compose
from ctl_lightning.study.report.formats import as_html, as_markdown, as_text
from ctl_lightning.study.report.latex import as_latex
from ctl_lightning.study.report.study import read_study

# What a spreadsheet would evaluate. A plain number, such as a level named -1, is harmless.
_FORMULA = re.compile(r"(?![+-][\d.]+\Z)[=+\-@\t\r]")


def write_report(path: Path) -> str:
    """Write the tables and figures into a benchmark folder, and return the tables for the terminal."""
    folder = BenchmarkFolder(path)
    folder.read_manifest()  # another folder is refused before it gets a lock
    with folder.locked():
        study = read_study(folder)
        document = compose(study)
        files: dict[str, bytes] = {}
        plates = [plate for section in document.sections for plate in section.plates]
        for plate in progress(plates, desc="Drawing", unit="figure"):
            files |= figure_files.contents(folder.path, plate)
        texts = {
            "summary.csv": _as_csv(study.summary.drop(columns="f1")),
            "scores.csv": _as_csv(study.scores),
            "report.md": as_markdown(document),
            "report.tex": as_latex(document),
            "report.html": as_html(document, files),
        }
        _publish(folder.path, files | {name: text.encode() for name, text in texts.items()})
    for id in study.cells.id[study.cells.state == "damaged"].unique():
        log.warning(
            f"{folder.cell(id) / 'results.json'} is damaged, so its cell counts as missing. Remove it, and "
            "run `benchmark` again."
        )
    return as_text(document, study)


def _as_csv(table: pd.DataFrame) -> str:
    """Scores are fractions, unrounded; what is undefined is blank."""
    safe = table.astype(object).map(lambda v: f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v)
    return safe.to_csv(index=False, lineterminator="\n")


def _publish(folder: Path, files: Mapping[str, bytes]) -> None:
    """No file is replaced until all are written."""
    try:
        # The scratch name is random, since shards on two machines can have the same process id.
        with TemporaryDirectory(dir=folder, prefix=f"{PARTIAL_PREFIX}report-") as scratch:
            for name, content in files.items():
                Path(scratch, Path(name).name).write_bytes(content)
            (folder / "figures").mkdir(exist_ok=True)
            for name in files:
                Path(scratch, Path(name).name).replace(folder / name)
        figure_files.remove_stale(folder, keep=files)
    except OSError as error:
        raise UserError(
            f"Cannot write the report in {folder}: {error.strerror or error}. Copy the folder to a place that "
            "you may write to, with room, and give `report` the copy."
        ) from error
