"""A worker process: it takes fits from a pipe until one fails, it is ended, or its parent is gone."""

import gc
import logging
import os
import shutil
import signal
import sys
import threading
import traceback
from multiprocessing import parent_process
from pathlib import Path
from typing import Any, NamedTuple

from ctl_lightning.core.console import NOTES, log
from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.files import PARTIAL_PREFIX, remove
from ctl_lightning.study.benchmark.contents import Stamp
from ctl_lightning.study.benchmark.plan import Fit
from ctl_lightning.study.folder import BenchmarkFolder
from ctl_lightning.tables.corpus import remembering_corpora

LOG = "log.txt"


class Setup(NamedTuple):
    """How a worker is to work. `gpu` is the one device that it sees, where there are several."""

    folder: BenchmarkFolder
    keep_weights: bool
    stamps: dict[str, Stamp]
    environment: dict[str, str]
    threads: int
    gpu: str | None = None


class Finished(NamedTuple):
    id: str


class Warned(NamedTuple):
    text: str


class Failed(NamedTuple):
    cause: str
    details: str = ""


class Idle(NamedTuple):
    """The fit is over. Any of its cells that was not `Finished` needs a fit of its own."""


def serve(pipe: Any, setup: Setup) -> None:
    _end_with_parent()
    environment = {"OMP_NUM_THREADS": str(setup.threads), "RAYON_NUM_THREADS": str(setup.threads)}
    environment |= setup.environment
    os.environ.clear()
    os.environ.update(environment | ({"CUDA_VISIBLE_DEVICES": setup.gpu} if setup.gpu else {}))
    log.handlers = [NOTES, _Warnings(pipe)]
    log.setLevel(logging.INFO)
    try:
        with remembering_corpora():
            _work(pipe, setup, environment)
    except UserError as error:
        pipe.send(Failed(str(error)))
    except Exception as error:
        pipe.send(Failed(f"{type(error).__name__}: {first_line(error)}", traceback.format_exc()))


def _work(pipe: Any, setup: Setup, environment: dict[str, str]) -> None:
    import torch
    from tqdm import tqdm

    from ctl_lightning.study.benchmark.fitting import Fitter

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks
    torch.set_num_threads(setup.threads)
    fitter = Fitter(setup.folder, setup.keep_weights, setup.stamps, environment)
    while True:
        fit: Fit = pipe.recv()
        log_file = _start_log(setup.folder.cell(fit[0].id))
        for cell in fitter.run(fit):
            if cell.id != fit[0].id:
                shutil.copyfile(log_file, setup.folder.cell(cell.id) / LOG)
            pipe.send(Finished(cell.id))
        gc.collect()  # a model and its Trainer refer to each other
        torch.cuda.empty_cache()  # other workers may share the GPU
        pipe.send(Idle())


def _end_with_parent() -> None:
    """The worker leads a process group, which Ctrl-C does not reach and which ends as one."""
    if hasattr(os, "setsid"):
        os.setsid()

    def watch() -> None:
        parent = parent_process()
        assert parent is not None
        parent.join()
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _start_log(folder: Path) -> Path:
    """Send all output, a crashing library's too, to the cell's folder. Clears what a killed attempt left."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob(f"{PARTIAL_PREFIX}*"):
        remove(stale)
    with (folder / LOG).open("wb") as file:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())
    return folder / LOG


class _Warnings(logging.Handler):
    def __init__(self, pipe: Any) -> None:
        super().__init__(logging.WARNING)
        self.pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        self.pipe.send(Warned(record.getMessage()))
