"""The worker processes: starting, feeding, replacing and ending them."""

import multiprocessing
import os
import signal
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, NamedTuple

from ctl_lightning.study.benchmark.plan import Cell, Fit
from ctl_lightning.study.benchmark.schedule import Schedule
from ctl_lightning.study.benchmark.worker import Failed, Finished, Idle, Setup, Warned, serve

# Forked from a server that has imported everything, a worker starts in milliseconds.
_CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()


class Event(NamedTuple):
    """News of a cell, and the seconds that its worker has spent since its last cell."""

    cell: Cell
    news: Finished | Failed | Warned
    seconds: float = 0.0


def warm_up(workers: int) -> None:
    """Start the fork server, which loads torch in the background."""
    if not _CAN_FORK:
        return
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload([f"{__package__}.preload"])
    is_set = "OMP_NUM_THREADS" in os.environ
    os.environ.setdefault("OMP_NUM_THREADS", str(threads_each(workers)))  # numpy reads it as it loads
    try:
        forkserver.ensure_running()
    finally:
        if not is_set:
            del os.environ["OMP_NUM_THREADS"]


def threads_each(workers: int) -> int:
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(given):
        return int(given)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(cores // workers, 1)


def run_fits(schedule: Schedule, setups: list[Setup]) -> Generator[Event, None, None]:
    """Run the schedule on a worker for each setup. Closing the iterator ends them all."""
    workers = [_Worker(setup) for setup in setups]
    try:
        while True:
            for worker in workers:
                if not worker.fit and schedule:
                    worker.give(schedule.take(worker.splits_key, [other.splits_key for other in workers]))
                elif not worker.fit:
                    worker.end()  # frees its memory for the others
            busy = [worker for worker in workers if worker.fit]
            if not busy:
                return
            ready = wait([handle for worker in busy for handle in (worker.pipe, worker.process.sentinel)])
            for worker in busy:
                if worker.pipe in ready or worker.process.sentinel in ready:
                    yield from worker.hear(schedule)
    finally:
        for worker in workers:
            worker.end()


class _Worker:
    """A place in the pool. Its process starts when there is work, and again after a failure."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.process: Any = None
        self.pipe: Any = None
        self.fit: Fit = []
        self.splits_key: str | None = None
        self._unfinished: dict[str, Cell] = {}
        self._since = 0.0

    def give(self, fit: Fit) -> None:
        if self.process is None or not self.process.is_alive():
            self._start()
        self.fit, self.splits_key = fit, fit[0].splits_key
        self._unfinished, self._since = {cell.id: cell for cell in fit}, time.monotonic()
        with suppress(OSError):  # `hear` finds that it has died
            self.pipe.send(fit)

    def hear(self, schedule: Schedule) -> Iterator[Event]:
        news, first = self._receive(), self.fit[0]
        if isinstance(news, Warned):
            yield Event(first, news)
            return
        seconds, self._since = time.monotonic() - self._since, time.monotonic()
        if isinstance(news, Finished):
            yield Event(self._unfinished.pop(news.id), news, seconds)
            return
        if isinstance(news, Failed):
            self.end()  # a failure may leave the process, or its GPU, in any state
            # Only the cell that led the fit fails. The others get a turn of their own.
            if self._unfinished.pop(first.id, None):
                yield Event(first, news, seconds)
        if self._unfinished:
            schedule.put_back(list(self._unfinished.values()))
        self.fit = []

    def end(self) -> None:
        if self.process is not None:
            self.process.kill()
            if hasattr(os, "killpg"):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.process.pid, signal.SIGKILL)  # whatever it started
            self.process.join()
            self.pipe.close()
        self.process = self.splits_key = None

    def _start(self) -> None:
        self.end()
        context: Any = multiprocessing.get_context("forkserver" if _CAN_FORK else "spawn")
        self.pipe, theirs = context.Pipe()
        process = context.Process(target=serve, args=(theirs, self.setup))
        process.start()
        self.process = process
        theirs.close()

    def _receive(self) -> Finished | Failed | Warned | Idle:
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                return self.pipe.recv()
        self.process.join(timeout=5)
        code = self.process.exitcode
        if code is None or code >= 0:
            return Failed(f"Its process ended with code {code}. See its log.txt.")
        hint = " If memory ran out, use fewer --workers." if code == -9 else ""
        return Failed(f"Its process was ended by signal {-code} ({signal.strsignal(-code)}).{hint}")
