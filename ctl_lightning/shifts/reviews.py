"""Turning a corpus of reviews into pools of short, distinct texts that can carry a cue."""

import re
from collections.abc import Iterable, Sequence

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example

# The paper counts trigger words among the first 30.
TRIGGER_WINDOW = 30


def eligible_texts(
    corpus: Iterable[Example],
    triggers: Sequence[str],
    min_triggers: int,
    max_words: int | None,
    seen: set[str],
) -> dict[str, list[str]]:
    """By label, the texts cut to `max_words` that hold enough triggers and are not yet in `seen`.

    Repeats are judged after the cut, so two reviews that begin alike never land on both sides of a split.
    """
    require(max_words is None or max_words >= 1, f"max_words must be 1 or more, or null; not {max_words}.")
    wanted = {trigger.lower() for trigger in triggers}
    pools: dict[str, list[str]] = {}
    for example in corpus:
        pool = pools.setdefault(example.label, [])
        words = _unescape(example.text).split()[:max_words]
        if sum(word.lower() in wanted for word in words[:TRIGGER_WINDOW]) < min_triggers:
            continue
        text = " ".join(words)
        if text.casefold() not in seen:
            seen.add(text.casefold())
            pool.append(text)
    return pools


def whole_words(words: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, words))})(?!\w)", re.IGNORECASE)


def _unescape(text: str) -> str:
    """The published Yelp corpus spells out its line breaks and doubles its quotes."""
    return text.replace("\\n", " ").replace('\\""', '"').replace('""', '"')
