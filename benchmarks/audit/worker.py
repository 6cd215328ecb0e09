"""Runs one cell, in a process of the pool."""

import logging
from pathlib import Path

from benchmarks.audit.cells import Cell
from benchmarks.tables import hardware
from ctl_lightning.core.files import write_json

FORMAT = 2


def run(output: Path, cell: Cell) -> str:
    logging.disable(logging.WARNING)
    record = {
        "format": FORMAT,
        "cell": cell.name,
        "row": cell.row,
        "counts": cell.run(),
        "hardware": hardware(),
    }
    write_json(output / f"{cell.name}.json", record)
    return cell.name
