"""One answer with the words behind it, for a terminal, JSON and HTML."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.pages import page
from ctl_lightning.core.phrases import listed, quoted

FORMAT = 2
_SHOWN = 8
# In log odds. A weaker word is not worth a line, and colours are scaled to at least ten times this.
_LEAST_EFFECT = 0.05


@dataclass(frozen=True)
class Word:
    word: str
    start: int
    end: int
    side: str
    effect: float
    treatment: str | None


@dataclass(frozen=True, repr=False)
class Explanation:
    """One answer, and the words behind it. `print` gives the strongest, and a notebook colours the text.

    Attributes:
        prediction: The answer.
        label: The label that is explained: the one asked for, or else the answer, or of several the likeliest.
        probability: That label's.
        words: In order, each with its `word`, `start`, `end` and `side` (`text` or `pair`); its `effect`, by how much
            the label's log odds fall without it; and its `treatment`: `erased`, `merged`, `unread` or `None`.
        runner_up: The label that came second, with `runner_up_probability`.
        truth: The true label, where one was given.
    """

    text: str
    pair: str | None
    prediction: str | list[str]
    label: str
    probability: float
    words: list[Word]
    runner_up: str
    runner_up_probability: float
    truth: str | None

    def to_dict(self) -> dict[str, Any]:
        """A line of the JSON Lines output."""
        return {"format": FORMAT, **asdict(self)}

    def strongest(self, count: int = _SHOWN) -> list[Word]:
        """The distinct words that moved the answer most, either way."""
        distinct = {(word.word.lower(), word.side): word for word in reversed(self.words)}
        moving = (word for word in distinct.values() if abs(word.effect) >= _LEAST_EFFECT)
        return sorted(moving, key=lambda word: (-abs(word.effect), word.start))[:count]

    def __repr__(self) -> str:
        lines = [printable(own) for own in (self.text, self.pair) if own is not None]
        lines.append(printable(f"{_answer(self)}: {self.probability:.1%}. {_others(self)}"))
        rows = [(word.word, f"{word.effect:+.2f}") for word in self.strongest()]
        lines.append(format_table(("word", "effect"), rows) if rows else "No single word moves the answer.")
        for how in ("erased", "merged", "unread"):
            if words := dict.fromkeys(quoted(word.word) for word in self.words if word.treatment == how):
                lines.append(f"{how.capitalize()}: {listed([*words])}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return "".join(page("deploy/coloured", own=_coloured(self)))


def html(explanations: Iterable[Explanation]) -> Iterable[str]:
    return page("deploy/explain", explanations=map(_coloured, explanations))


def _answer(own: Explanation) -> str:
    if own.prediction == own.label:
        return own.label
    answer = own.prediction if isinstance(own.prediction, str) else ", ".join(own.prediction)
    return f"{answer or 'No label'}; explaining {own.label}"


def _others(own: Explanation) -> str:
    runner_up = f"Runner-up: {own.runner_up}, {own.runner_up_probability:.1%}."
    return f"{runner_up} True label: {own.truth}." if own.truth else runner_up


def _coloured(own: Explanation) -> dict[str, Any]:
    scale = max([10 * _LEAST_EFFECT, *(abs(word.effect) for word in own.words)])

    def runs(side: str, text: str) -> Iterator[tuple[str, Word | None]]:
        place = 0
        for word in (word for word in own.words if word.side == side):
            yield text[place : word.start], word
            place = word.end
        yield text[place:], None

    sides = [runs(side, text) for side, text in (("text", own.text), ("pair", own.pair)) if text is not None]
    return {
        "answer": _answer(own),
        "others": _others(own),
        "probability": own.probability,
        "scale": scale,
        "sides": sides,
    }
