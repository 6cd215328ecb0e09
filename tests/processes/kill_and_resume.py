"""Usage: BACKBONE FOLDER METHOD... Sends each method's fit a signal in its second epoch, and resumes it.

Each fit is a forked process, which spares importing torch every time.
"""

import gc
import json
import multiprocessing
import os
import signal
import sys

from lightning import Callback
from support import small_fit

from ctl_lightning.cli import main
from ctl_lightning.core.registry import METHODS


class Signal(Callback):
    number = None

    def on_train_batch_end(self, trainer, *args):
        if Signal.number and trainer.global_step == 7:
            os.kill(os.getpid(), Signal.number)


def exit_code(words, number):
    Signal.number = number
    process = multiprocessing.get_context("fork").Process(target=main, args=(words,))
    process.start()
    process.join()
    return process.exitcode


if __name__ == "__main__":
    import torch._dynamo  # noqa: F401  (an optimiser's first use would import it)
    from transformers import AutoModel, AutoTokenizer, BertModel  # noqa: F401

    import ctl_lightning.runs.lightning_cli  # noqa: F401

    backbone, folder, *methods = sys.argv[1:]
    for method in methods:
        METHODS.find(method)
    gc.freeze()  # or each process would copy the pages of every module
    codes = {}
    for method, number in [*((method, signal.SIGKILL) for method in methods), ("SFT", signal.SIGTERM)]:
        name = f"{method}-{number.name}"
        fit = [
            *small_fit(method, backbone),
            "--trainer.callbacks",
            "__main__.Signal",
            "--output",
            f"{folder}/{name}",
        ]
        codes[name] = [exit_code([*fit, "--resume"], each) for each in (number, None)]
    print(json.dumps(codes))
