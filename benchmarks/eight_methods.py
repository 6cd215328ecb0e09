"""The paper's eight methods on the Amazon suffix task and the source task, sized for a CPU.

    python -m benchmarks.eight_methods --amazon amazon.jsonl.gz --yelp yelp.jsonl.gz --output runs/eight

Stop it at any time: the same command carries on.
"""

import argparse
from pathlib import Path

from benchmarks.cells import hardware, markdown_table, mean_and_sd, run_cell
from ctl_lightning.core.results import split_title

METHODS = ("SFT0", "SFT", "SWA", "WISE", "CTL", "CTLN", "CTLC", "CTLPhi")
SHIFTED = "ood_10"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--amazon", default="fancyzhx/amazon_polarity")
    parser.add_argument("--yelp", default="fancyzhx/yelp_polarity")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()
    tasks = {
        "amazon": ["--config", "amazon", "--data.source", options.amazon],
        "source": ["--config", "source", "--data.amazon", options.amazon, "--data.yelp", options.yelp],
    }
    scores = {}
    for seed in options.seeds:
        for task, data in tasks.items():
            for method in METHODS:
                # As in the paper, the linear probe learns ten times as fast.
                lr = ["--model.lr", 2e-3] if method == "SFT0" else []
                scores[task, method, seed] = run_cell(
                    options.output / f"{task}-{method}-{seed}",
                    [
                        "--model",
                        method,
                        *data,
                        "--config",
                        "tiny",
                        *lr,
                        "--trainer.max_epochs",
                        4,
                        "--seed_everything",
                        seed,
                    ],
                )

    print(f"Macro-F1, mean ± SD over seeds {options.seeds}. {hardware()}")
    for task in tasks:
        splits = list(scores[task, "SFT", options.seeds[0]])
        rows = []
        for method in METHODS:
            runs = [(scores[task, method, seed], scores[task, "SFT", seed]) for seed in options.seeds]
            gain = mean_and_sd((own[SHIFTED]["f1"] - sft[SHIFTED]["f1"] for own, sft in runs), signed=True)
            cells = [mean_and_sd(own[split]["f1"] for own, _ in runs) for split in splits]
            rows.append([method, *cells, "" if method == "SFT" else gain])
        print(f"\n{markdown_table([task, *map(split_title, splits), 'OOD 10% minus SFT'], rows)}")


if __name__ == "__main__":
    main()
