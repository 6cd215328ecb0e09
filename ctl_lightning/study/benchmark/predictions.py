"""predictions.csv.gz: what a cell's model said of each example that it was scored on."""

import csv
import gzip
import io
from collections.abc import Mapping, Sequence

from torch import Tensor

from ctl_lightning.core.examples import Example
from ctl_lightning.model.tasks import Task


def packed_predictions(
    log_probabilities: Mapping[str, Tensor], splits: Mapping[str, Sequence[Example]], task: Task
) -> bytes:
    """The file's content. `row` counts from 0 in the order in which `splits` writes the examples."""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(
        ["split", "row", "label", "group", "prediction", *(f"p_{label}" for label in task.labels)]
    )
    for name, values in log_probabilities.items():
        rows = zip(splits[name], task.answers(values.exp().numpy()), values.exp().tolist(), strict=True)
        writer.writerows(
            (name, row, example.label, example.group, best, *(f"{p:.6g}" for p in probabilities))
            for row, (example, best, probabilities) in enumerate(rows)
        )
    return gzip.compress(table.getvalue().encode(), compresslevel=3, mtime=0)
