"""Usage, under torchrun: BACKBONE BACKBONE_WITHOUT_DROPOUT FOLDER METHOD... Trains, cuts, resumes and tests."""

import contextlib
import os
import sys
from pathlib import Path

import torch
from lightning import Callback
from support import ACROSS_DEVICES, opinions, small_fit, table_fit, write_jsonl

from ctl_lightning.cli import main

TWO = ["--trainer.devices", "2", "--trainer.accelerator", "cpu"]


class Cut(Callback):
    is_armed = False

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        if Cut.is_armed and (trainer.current_epoch, batch_idx) == (1, 1):
            raise InterruptedError


def run(*words):
    with contextlib.suppress(InterruptedError):
        main([*words, *TWO])
    torch.distributed.barrier()


if __name__ == "__main__":
    backbone, without_dropout, folder, *methods = sys.argv[1:]
    for method in methods:
        fit = [*small_fit(method, backbone), "--trainer.callbacks", "__main__.Cut", "--resume", "--output"]
        for name, is_armed in (("whole", False), ("cut", True), ("cut", False)):
            Cut.is_armed = is_armed
            run(*fit, f"{folder}/{method}-{name}")
        run("test", "--ckpt_path", f"{folder}/{method}-whole")
    run(
        *small_fit("CTL", backbone),
        "--model.as_written",
        "true",
        "--trainer.precision",
        "bf16-mixed",
        "--output",
        f"{folder}/bf16",
    )
    for name, size in (("few", 30), ("many", 250)):
        table = Path(folder, f"{name}-{os.environ['RANK']}.jsonl")
        fit = table_fit("SFT", backbone, write_jsonl(table, *opinions(size)))
        newer = [
            "--model.pooling=mean",
            "--model.long_texts=windows",
            "--model.max_length=6",
            f"--model.few_shot={name == 'few'}",
        ]
        run(*map(str, fit), *newer, "--output", f"{folder}/{name}")
    for method in ACROSS_DEVICES:
        uneven = ["--data.batch_size", "13", "--output", f"{folder}/{method}-uneven"]
        run(*small_fit(method, without_dropout), *uneven)
