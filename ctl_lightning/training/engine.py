"""The fast engine: an int8 encoder, with the exact one for close calls and for measuring their agreement."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.console import log
from ctl_lightning.core.engines import check_engine
from ctl_lightning.core.phrases import counted
from ctl_lightning.training.encoder import Encoder, stand_in
from ctl_lightning.training.tasks import Task

# A close call is within so many times the model's rounding error. That is gauged on fixed texts, so that a text's
# answer does not depend on what came before it.
_CLOSE_CALL = 2.0
GAUGE = (
    "It arrived on Tuesday, a day late, and the box was open.",
    "I really did not expect to like this as much as I do!",
    "Why has nobody answered my question yet?",
    "She worked at the hospital for nine years before she moved north.",
    "Shares fell 3% after the company cut its forecast.",
    "Not bad, not great",
    "You have no idea what you are talking about. Please stop.",
    "The first half is slow, but the ending makes up for most of it.",
    "how do i change the address on my account",
    "We waited an hour, and then they brought the wrong order.",
    "The team won its last three games, and now leads the table.",
    "Thanks for your help; it works now.",
    "A new study finds that the drug has little effect on older patients.",
    "This one is cheaper than the others, and you can tell",
    "Some of my friends loved it. I am still not sure what to think.",
    "The council will vote on the plan next month.",
)
_SUREST = 30.0
_CHECKED_FIRST, _CHECKED_ONE_IN, _MOST_CHECKED = 16, 50, 1000
_LEAST_AGREEMENT, _ENOUGH_TO_WARN = 0.99, 3

in_use: ContextVar["FastEngine | None"] = ContextVar("engine", default=None)


class FastEngine:
    """Keeps a graph for each encoder that it has met, and a tally over all its calls."""

    def __init__(self) -> None:
        self.texts = self.close_calls = self.checked = self.changed = 0
        self.largest_difference = 0.0
        self._graphs: WeakKeyDictionary[Encoder, Any] = WeakKeyDictionary()
        self._has_warned = False

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy builds its own graphs."""
        return FastEngine, ()

    def takes(
        self, encoder: Encoder, is_batch_independent: bool, task: Task, gauged: Callable[[], np.ndarray]
    ) -> bool:
        """`gauged` gives the logits of the texts in `GAUGE`."""
        if encoder not in self._graphs:
            from ctl_lightning.training.int8 import Int8Encoder, obstacle

            why = obstacle(encoder) if is_batch_independent else "this model's answers depend on the batch"
            if why:
                log.warning(f"Using the exact engine, since {why}.")
                self._graphs[encoder] = None
                return False
            with _standing_in(encoder, graph := Int8Encoder(encoder)):
                rounded = gauged()
            fast, exact = (
                task.margins(task.probabilities(torch.from_numpy(own)).numpy()) for own in (rounded, gauged())
            )
            errors = fast.clip(max=_SUREST) - exact.clip(max=_SUREST)
            self._graphs[encoder] = graph, float(np.sqrt(np.mean(errors**2))) / task.scale
        return self._graphs[encoder] is not None

    def logits(
        self, encoder: Encoder, logits_of: Callable[[np.ndarray], np.ndarray], task: Task, offsets: Tensor
    ) -> np.ndarray:
        """`logits_of` takes rows. Whether a text is checked leaves its answer as it is."""

        def probabilities(logits: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return task.probabilities(torch.from_numpy(logits) + offsets[rows]).numpy()

        rows, (graph, error) = np.arange(len(offsets)), self._graphs[encoder]
        with _standing_in(encoder, graph):
            logits = logits_of(rows)
        is_close = ~(task.margins(probabilities(logits, rows)) >= _CLOSE_CALL * error * task.scale)
        numbers = self.texts + rows
        is_checked = (numbers < _CHECKED_FIRST) | (numbers % _CHECKED_ONE_IN == 0)
        is_checked &= self.checked + is_checked.cumsum() <= _MOST_CHECKED
        self.texts, self.close_calls = self.texts + len(rows), self.close_calls + int(is_close.sum())
        if len(again := rows[is_close | is_checked]):
            exact = logits_of(again)
            logits[is_close] = exact[is_close[again]]
            checked = rows[is_checked]
            self._compare(
                task, *(probabilities(own, checked) for own in (logits[checked], exact[is_checked[again]]))
            )
        return logits

    def agreement(self) -> dict[str, float]:
        names = ("texts", "close_calls", "checked", "changed", "largest_difference")
        return {name: getattr(self, name) for name in names}

    def report(self) -> None:
        if self.checked:
            log.info(
                f"The fast engine gave the exact engine's answer for {self.checked - self.changed:,} of "
                f"{counted(self.checked, 'text')} checked, with probabilities at most {self.largest_difference:.2g} "
                f"apart. It left {counted(self.close_calls, 'close call')} to the exact engine."
            )

    def _compare(self, task: Task, fast: np.ndarray, exact: np.ndarray) -> None:
        self.checked += len(fast)
        self.changed += int((task.decide(fast) != task.decide(exact)).any(axis=1).sum())
        self.largest_difference = float(np.abs(fast - exact).max(initial=self.largest_difference))
        is_poor = self.changed >= max(_ENOUGH_TO_WARN, (1 - _LEAST_AGREEMENT) * self.checked)
        if is_poor and not self._has_warned:
            self._has_warned = True
            log.warning(
                f"The fast engine changed {self.changed} of the first {self.checked} answers that were checked. "
                "This model rounds badly to int8: use the exact engine."
            )


@contextmanager
def _standing_in(encoder: Encoder, graph: Any) -> Iterator[None]:
    token = stand_in.set((encoder, graph))
    try:
        yield
    finally:
        stand_in.reset(token)


@contextmanager
def using(name: str, kept: FastEngine | None = None) -> Iterator[None]:
    """Models predict with that engine inside the block. A new one reports its agreement at the end."""
    if name != "fast" or kept is None:
        check_engine(name)
    fast = (kept or FastEngine()) if name == "fast" else None
    token = in_use.set(fast)
    try:
        yield
    finally:
        in_use.reset(token)
    if fast and not kept:
        fast.report()
