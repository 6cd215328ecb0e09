"""SetFit on the suite of real shifts, with the splits that the suite's own methods get."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score

from benchmarks import scores
from benchmarks.cell import Cell, Counts
from benchmarks.strength.rivals import setfit
from ctl_lightning.datamodules import TextTable
from ctl_lightning.study.benchmark.suite import read_suite


def cells(folder: Path) -> Iterator[Cell]:
    suite = read_suite(str(scores.suite_file("shifts")), str(folder))
    for seed in suite.seeds:
        for name, entry in suite.data.items():
            yield Cell(
                f"SetFit, shifted: {name}, seed {seed}", name, partial(_measure, entry.init_args, seed)
            )


def _measure(arguments: Counts, seed: int) -> Counts:
    data = TextTable(**arguments)
    data.load(seed)
    train, test, shifted = (
        [*data.split("train"), *data.split("val")],
        data.split("test"),
        data.split("shifted"),
    )
    classes, labels = np.unique([example.label for example in train], return_inverse=True)
    texts, new = [example.text for example in train], [example.text for example in (*test, *shifted)]
    answers = setfit(texts, labels.tolist(), new, seed, in_bf16=False)
    given = np.split(classes[answers.probabilities.argmax(1)], [len(test)])
    f1 = {
        name: f1_score([example.label for example in examples], own, average="macro")
        for name, examples, own in zip(("test", "shifted"), (test, shifted), given, strict=True)
    }
    return {"f1": f1, "seed": seed, "version": answers.version}
