"""A line on standard error for each cell that ends."""

from ctl_lightning.core.console import duration, log, printable
from ctl_lightning.study.benchmark.plan import Cell
from ctl_lightning.study.benchmark.pool import Event
from ctl_lightning.study.benchmark.worker import Failed, Warned


class Progress:
    """Counts to `total`, from the cells that were finished before."""

    def __init__(self, total: int, finished: int, workers: int) -> None:
        self.total, self.done, self.workers = total, finished, workers
        self.failed: list[Cell] = []
        self._seconds: list[float] = []
        self._warnings: set[str] = set()

    def show(self, event: Event) -> None:
        cell, news, seconds = event
        if isinstance(news, Warned):
            if news.text not in self._warnings:  # most are about the data, and so come from every cell
                self._warnings.add(news.text)
                log.warning(f"{cell.title}: {news.text}")
            return
        self.done += 1
        start = f"[{self.done}/{self.total}] {cell.title}"
        if isinstance(news, Failed):
            self.failed.append(cell)
            log.error(f"{start} FAILED: {printable(news.cause)}")
        else:
            self._seconds.append(seconds)
            log.info(f"{start}: {duration(seconds)}{self._time_left()}")

    def _time_left(self) -> str:
        left = self.total - self.done
        if not left:
            return ""
        each = sum(self._seconds) / len(self._seconds)
        return f"; about {duration(each * left / min(self.workers, left))} left"
