"""What a model runs on.

The exact engine is torch, or for a few short texts a float32 graph. The fast one is an int8 graph, with the exact
engine for close calls and to measure their agreement.
"""

from dataclasses import asdict, dataclass
from threading import Lock
from typing import Any

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.engines import check_engine, has_runtime
from ctl_lightning.core.phrases import counted
from ctl_lightning.encoders.tokens import Graph
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.model import Model, Outputs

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
# Up to so many characters in a call, torch's matrix products are slower than ONNX Runtime's.
_SMALL_CALL = 600
_CHECKED_FIRST, _CHECKED_ONE_IN, _MOST_CHECKED = 16, 50, 1000
_LEAST_AGREEMENT, _ENOUGH_TO_WARN = 0.99, 3


@dataclass
class Agreement:
    """The fast engine's tally over all its calls."""

    texts: int = 0
    close_calls: int = 0
    checked: int = 0
    changed: int = 0
    largest_difference: float = 0.0


class Engine:
    """Runs one model, and keeps the graphs that it builds for that. Threads can share it."""

    def __init__(self, model: Model, name: str = "exact", batch_size: int = 64) -> None:
        check_engine(name)
        self.model, self.name, self.batch_size = model, name, batch_size
        self._tally, self._lock, self._has_warned = Agreement(), Lock(), False
        self._graphs: list[Graph] = []
        self._float_graphs: list[Graph] = []
        self._small_calls = 0
        if name == "fast" and obstacle_in(model):
            log.warning(f"Using the exact engine, since {obstacle_in(model)}.")
        elif name == "fast":
            self._graphs = _graphs_of(model, is_int8=True)
            texts = gauge_for(model)
            exact, rounded = (
                model.probabilities(model.read(texts, graphs=own)) for own in ([], self._graphs)
            )
            self._error = rounding_error(model, exact, rounded)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy builds its own graphs."""
        return Engine, (self.model, self.name, self.batch_size)

    def read(self, texts: Texts) -> Outputs:
        """As the model's `read`. Whether a text is checked leaves its answer as it is."""
        model = self.model
        if not (self._graphs and len(texts)):
            return model.read(texts, self.batch_size, self._exact_graphs(texts))
        outputs = model.read(texts, self.batch_size, self._graphs)
        rounded = model.probabilities(outputs)
        is_close = ~(model.task.margins(rounded) >= _CLOSE_CALL * self._error)
        is_checked = self._to_check(is_close)
        again = np.flatnonzero(is_close | is_checked)
        if len(again):
            exact = model.read(texts.at(again), self.batch_size)
            outputs.by_member[is_close] = exact.by_member[is_close[again]]
            outputs.vectors[is_close] = exact.vectors[is_close[again]]
            self._compare(
                model.probabilities(outputs)[is_checked], model.probabilities(exact)[is_checked[again]]
            )
        return outputs

    def agreement(self) -> dict[str, float]:
        return asdict(self._tally)

    def report(self) -> None:
        tally = self._tally
        if tally.checked:
            log.info(
                f"The fast engine gave the exact engine's answer for {tally.checked - tally.changed:,} of "
                f"{counted(tally.checked, 'text')} checked, with probabilities at most {tally.largest_difference:.2g} "
                f"apart. It left {counted(tally.close_calls, 'close call')} to the exact engine."
            )

    def _exact_graphs(self, texts: Texts) -> list[Graph]:
        """They are built at the second small call, so that a command which makes only one does not wait for them."""
        if sum(map(len, texts.whole)) > _SMALL_CALL:
            return []
        with self._lock:
            self._small_calls += 1
            if self._small_calls == 2 and has_runtime() and not obstacle_in(self.model):
                self._float_graphs = _graphs_of(self.model, is_int8=False)
        return self._float_graphs

    def _to_check(self, is_close: np.ndarray) -> np.ndarray:
        with self._lock:
            numbers = self._tally.texts + np.arange(len(is_close))
            self._tally.texts += len(is_close)
            self._tally.close_calls += int(is_close.sum())
        is_checked = (numbers < _CHECKED_FIRST) | (numbers % _CHECKED_ONE_IN == 0)
        return is_checked & (self._tally.checked + is_checked.cumsum() <= _MOST_CHECKED)

    def _compare(self, fast: np.ndarray, exact: np.ndarray) -> None:
        tally, decide = self._tally, self.model.task.decide
        with self._lock:
            tally.checked += len(fast)
            tally.changed += int((decide(fast) != decide(exact)).any(axis=1).sum())
            tally.largest_difference = float(np.abs(fast - exact).max(initial=tally.largest_difference))
        is_poor = tally.changed >= max(_ENOUGH_TO_WARN, (1 - _LEAST_AGREEMENT) * tally.checked)
        if is_poor and not self._has_warned:
            self._has_warned = True
            log.warning(
                f"The fast engine changed {tally.changed} of the first {tally.checked} answers that were checked. "
                "This model rounds badly to int8: use the exact engine."
            )


def gauge_for(model: Model) -> Texts:
    return Texts(GAUGE, GAUGE[::-1] if model.record.uses_pairs else None)


def rounding_error(model: Model, exact: np.ndarray, rounded: np.ndarray) -> float:
    """From two engines' probabilities: how far rounding usually moves the margin of an answer."""
    before, after = (model.task.margins(own).clip(max=_SUREST) for own in (exact, rounded))
    is_changed = (model.task.decide(exact) != model.task.decide(rounded)).any(axis=1)
    return float(np.sqrt(np.mean(np.where(is_changed, before + after, before - after) ** 2)))


def obstacle_in(model: Model) -> str | None:
    """Why the model cannot run as a graph."""
    from ctl_lightning.encoders.runtime import obstacle

    if not all(member.batch_independent for member in model.members):
        return "this model's answers depend on the batch"
    return next(filter(None, (obstacle(member.encoder) for member in model.members)), None)


def _graphs_of(model: Model, is_int8: bool) -> list[Graph]:
    from ctl_lightning.encoders.runtime import Runtime

    return [Runtime(member.encoder, is_int8) for member in model.members]
