"""One piece of a study that `ctl-lightning benchmark` cannot express."""

from collections.abc import Callable
from typing import Any, NamedTuple

Counts = dict[str, Any]
#: How the CTL paper reads an encoder and starts its head.
PAPERS_WAY: Counts = {"pooling": "pooler", "head_start": "random", "calibrate": False}


class Cell(NamedTuple):
    """`row` is the line of a table that it adds to."""

    name: str
    row: str
    run: Callable[[], Counts]
