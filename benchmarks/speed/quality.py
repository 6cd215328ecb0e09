"""Whether the two changes that alter training cost any F1, paired over seeds.

python -m benchmarks.speed.quality --reviews amazon.jsonl.gz --output runs/quality
"""

import argparse
import contextlib
import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.tables import hardware, markdown_table, mean_and_sd
from ctl_lightning import Example
from ctl_lightning.cli import main as ctl_lightning
from ctl_lightning.core.results import read_results
from ctl_lightning.core.run_folder import RunFolder
from ctl_lightning.datamodules import Simulator
from ctl_lightning.methods import SFT
from ctl_lightning.shifts.quotas import cue_orders, draw_splits
from ctl_lightning.study.report.intervals import paired_interval
from ctl_lightning.tables import read_examples

_HERE = "benchmarks.speed.quality"
# change: (with it, without it)
CHANGES = {
    "SFT: packed pass and windowed dropout": (["--model", "SFT"], ["--model", f"{_HERE}.PlainSFT"]),
    "CTL: one pass": (["--model", "CTL"], ["--model", "CTL", "--model.as_written", "true"]),
}
TASKS = {"suffix": "SuffixShift", "length": f"{_HERE}.LengthShift"}
# A high rate and the last epoch, so that the models learn more than the cue and a loss could show.
SETTINGS = [
    *("--config", "tiny", "--model.lr", "5e-4", "--model.selection", "last", "--trainer.max_epochs", "4"),
    *("--data.train_per_class", "1500", "--data.test_per_class", "500", "--data.test_correlations", "[0.1]"),
]


class PlainSFT(SFT):
    """SFT through transformers' own forward pass and torch's own dropout."""

    def build(self) -> None:
        super().build()
        self.encoder.packs = False


class LengthShift(Simulator):
    """Reviews cut to 15 words or to 30, by their label."""

    def __init__(self, source: str = "fancyzhx/amazon_polarity", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.source = source

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        long_enough = [e for e in read_examples(self.source).examples if len(e.text.split()) >= 30]
        distinct = {tuple(example.text.split()[:15]): example for example in long_enough}.values()
        pools: dict[Any, list[str]] = {
            label: [e.text for e in distinct if e.label == label] for label in "01"
        }
        drawn = draw_splits(
            pools, partial(cue_orders, "01", ("15", "30")), self.design, seed, str, with_clean=False
        )
        return {
            name: [Example(" ".join(text.split()[: int(o.cue)]), o.label, group=o.cue) for text, o in split]
            for name, split in drawn.items()
        }


def run_cell(folder: Path, fit_options: Sequence[object]) -> dict[str, Any]:
    """The scores of one fit, by split. A finished cell is only read; its weights are not kept."""
    run = RunFolder(folder)
    if not run.results.exists():
        with contextlib.redirect_stdout(io.StringIO()):
            ctl_lightning(["fit", *map(str, fit_options), "--output", str(folder), "--resume"])
            ctl_lightning(["test", "--ckpt_path", str(folder)])
        run.best.unlink()
        run.last.unlink()
    return dict(read_results(run.results)["splits"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--reviews", default="fancyzhx/amazon_polarity")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4, 5])
    options = parser.parse_args()
    rows = []
    for number, (change, models) in enumerate(CHANGES.items()):
        for task, datamodule in TASKS.items():
            data = ["--data", datamodule, "--data.source", options.reviews, *SETTINGS]
            fast, plain = (
                [
                    run_cell(
                        options.output / f"{number}-{task}-{side}-{seed}",
                        [*model, *data, "--seed_everything", seed],
                    )
                    for seed in options.seeds
                ]
                for side, model in zip(("with", "without"), models, strict=True)
            )
            for split in ("id_90", "ood_10"):
                ours, theirs = ([scores[split]["f1"] for scores in runs] for runs in (fast, plain))
                gap, low, high, _ = paired_interval(dict(enumerate(ours)), dict(enumerate(theirs)))
                bounds = "" if low is None or high is None else f" [{100 * low:+.1f}, {100 * high:+.1f}]"
                rows.append(
                    [change, task, split, mean_and_sd(ours), mean_and_sd(theirs), f"{100 * gap:+.1f}{bounds}"]
                )
    print(f"Macro-F1 over seeds {options.seeds}. {hardware()}\n")
    print(markdown_table(["change", "cue", "split", "with", "without", "difference [95% interval]"], rows))


if __name__ == "__main__":
    main()
