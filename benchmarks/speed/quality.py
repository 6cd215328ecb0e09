"""Whether the two changes that alter training cost any F1, paired over seeds.

python -m benchmarks.speed.quality --reviews amazon.jsonl.gz --output runs/quality
"""

import argparse
import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scipy import stats

from benchmarks.cells import hardware, markdown_table, mean_and_sd, run_cell
from ctl_lightning import Example
from ctl_lightning.core.tables import read_examples
from ctl_lightning.datamodules import Simulator
from ctl_lightning.methods import SFT
from ctl_lightning.shifts.quotas import cue_orders, draw_splits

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


def paired_interval(differences: Sequence[float]) -> str:
    mean = 100 * statistics.mean(differences)
    margin = 100 * stats.sem(differences) * stats.t.ppf(0.975, len(differences) - 1)
    return f"{mean:+.1f} [{mean - margin:+.1f}, {mean + margin:+.1f}]"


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
                gaps = [one - other for one, other in zip(ours, theirs, strict=True)]
                rows.append(
                    [change, task, split, mean_and_sd(ours), mean_and_sd(theirs), paired_interval(gaps)]
                )
    print(f"Macro-F1 over seeds {options.seeds}. {hardware()}\n")
    print(markdown_table(["change", "cue", "split", "with", "without", "difference [95% interval]"], rows))


if __name__ == "__main__":
    main()
