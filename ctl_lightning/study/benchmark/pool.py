"""Running cells side by side, each in a worker process that can die without taking the others along."""

import os
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from multiprocessing import get_context

from ctl_lightning.study.benchmark import worker
from ctl_lightning.study.benchmark.plan import Cell, Setup
from ctl_lightning.study.benchmark.worker import Outcome

# A forked process cannot use Apple's GPU, nor a CUDA that its parent has touched.
_CONTEXT = get_context("spawn")
_DIED = "Its process died. See its log.txt; if memory ran out, use fewer --workers."


def run_cells(cells: Sequence[Cell], setup: Setup, count: int) -> Generator[tuple[Cell, Outcome], None, None]:
    """Start the cells in order on `count` workers, and yield each as it ends. Closing this ends the workers."""
    slots = [_Slot(setup, environment) for environment in environments(count)]
    waiting = deque(cells)
    running: dict[Future[Outcome], tuple[_Slot, Cell]] = {}

    def feed(slot: _Slot) -> None:
        if waiting:
            cell = waiting.popleft()
            running[slot.submit(cell)] = slot, cell
        else:
            slot.end()  # frees its memory for the others

    try:
        for slot in slots:
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, cell = running.pop(future)
                outcome = Outcome(cause=_DIED, is_crash=True) if future.exception() else future.result()
                if outcome.is_crash:
                    slot.end()  # the process, or its GPU, may be in any state
                yield cell, outcome
                feed(slot)
    finally:
        for slot in slots:
            slot.end()


def environments(count: int) -> list[dict[str, str]]:
    """The variables that give each worker its share of the cores and, where there are several, one GPU."""
    import torch

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = os.environ.get("OMP_NUM_THREADS") or str(max(cores // count, 1))
    shared = {"OMP_NUM_THREADS": threads, "RAYON_NUM_THREADS": os.environ.get("RAYON_NUM_THREADS", threads)}
    gpus = torch.cuda.device_count()
    if gpus < 2:
        return [shared] * count
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
    return [shared | {"CUDA_VISIBLE_DEVICES": visible[index % gpus]} for index in range(count)]


class _Slot:
    """An executor of one process, since a death fails all of an executor's work. It starts when it is needed."""

    def __init__(self, setup: Setup, environment: dict[str, str]) -> None:
        self.setup, self.environment = setup, environment
        self._executor: ProcessPoolExecutor | None = None
        self._pid: int | None = None

    def submit(self, cell: Cell) -> Future[Outcome]:
        if self._executor is None:
            self._executor = ProcessPoolExecutor(1, _CONTEXT)
            self._pid = self._executor.submit(worker.start, self.environment).result()
        return self._executor.submit(worker.attempt, cell, self.setup)

    def end(self) -> None:
        if self._pid:
            worker.kill(self._pid)
        if self._executor:
            self._executor.shutdown()
        self._executor = self._pid = None
