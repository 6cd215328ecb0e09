"""The queue that feeds the workers."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from ctl_lightning.study.benchmark.plan import Fit


class Schedule:
    """Hands out all of one seed before the next, so that a cut benchmark has whole seeds."""

    def __init__(self, fits: Iterable[Fit]) -> None:
        self._waiting = list(fits)

    def __len__(self) -> int:
        return len(self._waiting)

    def take(self, own_splits: str | None, others_splits: Iterable[str | None]) -> Fit:
        """A fit on the splits that the worker has built, or else on those with the most work for each worker."""
        seed = self._waiting[0][0].seed
        keys = [fit[0].splits_key for fit in takewhile(lambda fit: fit[0].seed == seed, self._waiting)]
        work, workers = Counter(keys), Counter(others_splits)
        key = own_splits if own_splits in work else max(work, key=lambda key: work[key] / (workers[key] + 1))
        return self._waiting.pop(keys.index(key or ""))

    def put_back(self, fit: Fit) -> None:
        self._waiting.insert(0, fit)
