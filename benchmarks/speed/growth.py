"""Set-up, one epoch and `predict` at 10,000 and at 100,000 rows, with the tiny BERT (Linux).

    python -m benchmarks.speed.growth --reviews amazon.jsonl.gz --output runs/growth

Rows are the first 20 words of the reviews, numbered so that they stay distinct.
"""

import argparse
import csv
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

from lightning import Callback

from benchmarks.speed.harness import Journal
from benchmarks.tables import hardware, markdown_table
from ctl_lightning.cli import main as ctl_lightning
from ctl_lightning.tables import read_examples

SIZES = (10_000, 100_000)
_moments: list[float] = []


class Stopwatch(Callback):
    def on_train_start(self, *args: Any) -> None:
        _moments.append(time.perf_counter())


def write_rows(reviews: str, path: Path, size: int) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = zip(range(size), cycle(read_examples(reviews).examples))
        csv.writer(file).writerows(
            [("text", "label"), *((f"{n} {' '.join(e.text.split()[:20])}", e.label) for n, e in rows)]
        )


def time_fit(table: Path, run: Path) -> tuple[float, float]:
    start = time.perf_counter()
    data = ["--data", "TextTable", "--data.train", str(table), "--output", str(run), "--overwrite"]
    trainer = ["--trainer.max_epochs", "1", "--trainer.callbacks", f"{__name__}.Stopwatch"]
    ctl_lightning(["fit", "--model", "SFT", "--config", "tiny", *data, *trainer])
    return _moments[-1] - start, time.perf_counter() - _moments[-1]


def time_predict(table: Path, run: Path) -> float:
    start = time.perf_counter()
    ctl_lightning(
        [
            "predict",
            "--ckpt_path",
            str(run),
            "--input",
            str(table),
            "--output",
            str(run / "out.csv"),
            "--overwrite",
        ]
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--reviews", default="fancyzhx/amazon_polarity")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    journal = Journal(options.output / "timings.json")
    columns = []
    for size in SIZES:
        table, run = options.output / f"{size}.csv", options.output / f"run-{size}"
        journal.measure(f"rows {size}", partial(write_rows, options.reviews, table, size))
        (set_up, epoch), _ = journal.measure(f"fit {size}", partial(time_fit, table, run))
        columns.append(
            [set_up, epoch, *journal.measure(f"predict {size}", partial(time_predict, table, run))]
        )
    titles = ("set-up, s", "one epoch, s", "`predict`, s", "`predict`, peak MB")
    rows = [
        [title, f"{small:.1f}", f"{large:.1f}", f"{large / small:.2f}"]
        for title, small, large in zip(titles, *columns, strict=True)
    ]
    print(f"{markdown_table(['', *(f'{size:,} rows' for size in SIZES), 'ratio'], rows)}\n\n{hardware()}")


if __name__ == "__main__":
    main()
