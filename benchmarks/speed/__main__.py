"""Ours and the peer side by side, interleaved and repeated, on reviews at their natural lengths (Linux).

    python -m benchmarks.speed --reviews amazon.jsonl.gz --output runs/speed

Keep the machine otherwise idle. Stop it at any time: the same command carries on.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import jobs
from benchmarks.speed.harness import Journal, median_and_range
from benchmarks.tables import hardware, markdown_table
from ctl_lightning import Example
from ctl_lightning.core.console import progress
from ctl_lightning.shifts.quotas import Design
from ctl_lightning.shifts.suffix import suffix_splits
from ctl_lightning.tables import read_examples


class Model(NamedTuple):
    """A backbone, and how many texts each task gets. `test` is for each class of each of seven splits."""

    backbone: str
    batch_size: int
    lr: float
    repeats: int
    texts: dict[str, int]


MODELS = {
    "tiny": Model(
        "google/bert_uncased_L-2_H-128_A-2",
        32,
        5e-4,
        3,
        {"sft": 1600, "ctl": 160, "sft0": 480, "test": 100, "predict": 1280, "val": 256},
    ),
    "MiniLM": Model(
        "sentence-transformers/all-MiniLM-L6-v2",
        32,
        1e-4,
        2,
        {"sft": 256, "ctl": 16, "sft0": 32, "test": 16, "predict": 192, "val": 16},
    ),
    "BERT-base": Model(
        "google-bert/bert-base-uncased",
        8,
        5e-5,
        1,
        {"sft": 32, "ctl": 2, "sft0": 8, "test": 3, "predict": 32, "val": 4},
    ),
}
EPOCHS = {"sft": 1, "ctl": 10, "sft0": 10}
SIDES: dict[str, dict[str, Callable[[jobs.Work], jobs.Measured]]] = {
    "sft": {
        "ours": jobs.our_training,
        "padded": jobs.peer_training,
        "grouped": partial(jobs.peer_training, grouped=True),
    },
    "ctl": {
        "ours": partial(jobs.our_training, method="CTL"),
        "written": partial(jobs.our_training, method="CTL", as_written=True),
        "sft": jobs.our_training,
    },
    "sft0": {
        "ours": partial(jobs.our_training, method="SFT0"),
        "peer": partial(jobs.peer_training, frozen=True),
    },
    "test": {"ours": jobs.our_test, "peer": jobs.peer_test},
    "predict": {"ours": jobs.our_prediction, "peer": jobs.peer_prediction},
}
# work, peer, task, the peer's side, the least speed-up that meets the target
ROWS = (
    ("`SFT` training", "`Trainer`, padded per batch", "sft", "padded", 2.5),
    ("`SFT` training", "`Trainer`, grouped by length", "sft", "grouped", 1.2),
    ("`CTL`, 10 epochs", "Algorithm 1 as written", "ctl", "written", 2.3),
    ("`CTL`, 10 epochs", "our `SFT`", "ctl", "sft", 1 / 1.2),
    ("`SFT0`, 10 epochs", "`Trainer`, encoder frozen", "sft0", "peer", 6),
    ("`test`", "`Trainer.evaluate` on each split", "test", "peer", 2),
    ("`predict`", "`pipeline`", "predict", "peer", 2.5),
)


def splits_for(task: str, model: Model, reviews: list[Example]) -> jobs.Splits:
    size = model.texts[task]
    if task == "test":
        return suffix_splits(reviews, Design(size + 1, size, val_fraction=1 / (size + 1)), 1, max_words=None)
    by_label = ([example for example in reviews if example.label == label] for label in "01")
    alternating = [example for pair in zip(*by_label, strict=False) for example in pair]
    return {"train": alternating[:size], "val": alternating[-model.texts["val"] :]}


def model_rows(
    name: str, reviews: list[Example], journal: Journal, options: argparse.Namespace
) -> Iterator[list[str]]:
    model = MODELS[name]
    runs: dict[tuple[str, str], list[tuple[jobs.Measured, float]]] = {}
    for task, sides in progress(SIDES.items(), desc=name, disable=False):
        splits = splits_for(task, model, reviews)
        work = jobs.Work(
            model.backbone,
            model.batch_size,
            model.lr,
            splits,
            EPOCHS.get(task, 1),
            options.gpu,
            options.compile,
        )
        for repeat in range(options.repeats or model.repeats):
            for side in list(sides)[:: -1 if repeat % 2 else 1]:  # neither always goes first
                result, memory = journal.measure(f"{name} {task} {side} {repeat}", partial(sides[side], work))
                runs.setdefault((task, side), []).append((jobs.Measured(*result), memory))
    rate, _ = journal.measure(f"{name} matmul", partial(jobs.matmul_rate, options.gpu))
    for title, peer_title, task, side, target in ROWS:
        ours, peer = runs[task, "ours"], runs[task, side]
        ratios = [theirs.seconds / own.seconds for (own, _), (theirs, _) in zip(ours, peer, strict=True)]
        yield [
            name,
            title,
            peer_title,
            median_and_range(ratios),
            f"{target:.2g}" + ("" if statistics.median(ratios) >= target else ", **missed**"),
            " / ".join(f"{max(memory for _, memory in each):.0f}" for each in (ours, peer)),
            " / ".join(f"{100 * each[0][0].f1:.0f}" for each in (ours, peer)),
            f"{statistics.median(own.flops / own.seconds for own, _ in ours) / rate:.0%} of {rate / 1e9:.0f}",
        ]


def seconds_of(*words: str) -> float:
    start = time.perf_counter()
    finished = subprocess.run([sys.executable, *words], capture_output=True, check=False)
    assert finished.returncode == (2 if "fti" in words else 0), finished.stderr
    return time.perf_counter() - start


def start_up_rows(reviews: list[Example], journal: Journal, folder: Path) -> Iterator[list[str]]:
    sample = folder / "sample.tsv"
    sample.write_text(
        "text\tlabel\n" + "".join(f"{e.text}\t{e.label}\n" for e in reviews[:1000]), encoding="utf-8"
    )
    commands = {
        "`--help`": ["--help"],
        "`list`": ["list"],
        "`inspect`, 1,000 rows": ["inspect", str(sample)],
        "a mistyped command": ["fti"],
    }
    shares: dict[str, list[float]] = {title: [] for title in commands}
    for repeat in range(3):
        lightning, _ = journal.measure(f"import {repeat}", partial(seconds_of, "-c", "import lightning"))
        for title, words in commands.items():
            seconds, _ = journal.measure(
                f"{title} {repeat}", partial(seconds_of, "-m", "ctl_lightning", *words)
            )
            shares[title].append(seconds / lightning)
    return ([title, median_and_range(values, 3)] for title, values in shares.items())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--reviews", default="fancyzhx/amazon_polarity", help="a file or Hub id, labelled 0 and 1"
    )
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--repeats", type=int, help="by default 3, 2 and 1, from the smallest model up")
    parser.add_argument("--gpu", action="store_true", help="both sides on one GPU, in bf16")
    parser.add_argument("--compile", action="store_true", help="both sides under torch.compile")
    options = parser.parse_args()
    os.environ |= {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
    jobs.transformers.logging.set_verbosity_error()
    jobs.transformers.logging.disable_progress_bar()
    journal = Journal(options.output / f"timings{'-gpu' * options.gpu}{'-compiled' * options.compile}.json")
    reviews = read_examples(options.reviews).examples[:20_000]
    rows = [row for name in options.models for row in model_rows(name, reviews, journal, options)]
    header = [
        "model",
        "work",
        "peer",
        "speed-up",
        "target",
        "peak MB, ours / peer",
        "F1, ours / peer",
        "share of matmul GFLOP/s",
    ]
    print(f"{markdown_table(header, rows)}\n")
    print(
        markdown_table(
            ["command", "time as a share of `import lightning`"],
            start_up_rows(reviews, journal, options.output),
        )
    )
    print(f"\n{hardware()}")


if __name__ == "__main__":
    main()
