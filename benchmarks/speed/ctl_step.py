"""Where a CTL step spends more than an SFT step: the median milliseconds of each phase, steps interleaved.

python -m benchmarks.speed.ctl_step --reviews amazon.jsonl.gz --model tiny
"""

import argparse
import time

import numpy as np
import torch

from benchmarks.speed import jobs
from benchmarks.speed.__main__ import MODELS, splits_for
from benchmarks.tables import hardware, markdown_table
from ctl_lightning.tables import read_examples


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--reviews", default="fancyzhx/amazon_polarity")
    parser.add_argument("--model", choices=MODELS, default="tiny")
    parser.add_argument("--steps", type=int, default=40)
    options = parser.parse_args()
    size = MODELS[options.model]
    splits = splits_for("ctl", size, read_examples(options.reviews).examples)
    work = jobs.Work(size.backbone, size.batch_size, size.lr, splits, 1, gpu=False, compile=False)
    models = {name: jobs.attached(work, name)[0] for name in ("SFT", "CTL")}
    optimizers = {
        name: torch.optim.AdamW(model.parameters(), size.lr, fused=True) for name, model in models.items()
    }
    texts = len(splits["train"])
    models["CTL"].training_state["r0"] = torch.zeros(texts, models["CTL"].hidden_size)
    phases: dict[str, list[np.ndarray]] = {name: [] for name in models}
    for step in range(options.steps):
        rows = np.random.default_rng(step).permutation(texts)[: size.batch_size]
        for name, model in models.items():
            batch = model.train_set.batch(rows)
            moments = [time.perf_counter()]
            loss = model.loss(batch)
            total = loss if isinstance(loss, torch.Tensor) else torch.stack(list(loss.values())).sum()
            moments.append(time.perf_counter())
            total.backward()
            moments.append(time.perf_counter())
            optimizers[name].step()
            optimizers[name].zero_grad()
            phases[name].append(1000 * np.diff([*moments, time.perf_counter()]))
    table = [[name, *np.median(times, axis=0).round(1)] for name, times in phases.items()]
    print(f"{markdown_table([options.model, 'forward', 'backward', 'AdamW'], table)}\n\n{hardware()}")


if __name__ == "__main__":
    main()
