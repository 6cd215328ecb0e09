"""From a method's `counterfactuals` to pairs of opposites, or to the reason why flips make no sense."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.examples import Example, has_several_labels
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.shortcuts.counterfactuals.opposites import MOST_CLASSES, Opposites, find_opposites
from ctl_lightning.shortcuts.counterfactuals.pair_file import read_opposites
from ctl_lightning.shortcuts.encoder import Vocabulary


def is_file_of_pairs(request: Any) -> bool:
    return isinstance(request, str | os.PathLike)


def obstacle(request: Any, examples: Sequence[Example]) -> str | None:
    """What rules flips out before any word is looked at."""
    if has_several_labels(examples):
        return "a text with several labels has no opposite"
    if any(example.pair is not None for example in examples):
        return "the label of a pair of texts does not follow from single words"
    if request is True and (classes := len({example.label for example in examples})) > MOST_CLASSES:
        return f"among {classes:,} classes, none has one opposite. If two do, describe those two"
    return None


def listed_opposites(request: Any, examples: Sequence[Example]) -> list[Opposites]:
    path = Path(os.path.expanduser(request))  # noqa: PTH111
    require(
        os.path.isfile(path),  # noqa: PTH113
        "counterfactuals must be true, false, a file of word pairs, or a description of each label such as "
        f"{{early: fast on time, late: slow delayed}}; there is no file {quoted(str(request), 200)}.",
    )
    return read_opposites(path, examples)


def found_opposites(request: Any, examples: Sequence[Example], encoder: Vocabulary) -> list[Opposites]:
    return find_opposites(examples, encoder, {} if request is True else _descriptions(request, examples))


def _descriptions(request: Any, examples: Sequence[Example]) -> dict[str, str]:
    labels = sorted({example.label for example in examples})
    require(
        isinstance(request, Mapping) and 2 <= len(request) <= MOST_CLASSES,
        f"counterfactuals needs a few words for each of two to {MOST_CLASSES} labels, or true; not {request!r}. "
        f"The labels are {listed([*map(quoted, labels)])}.",
    )
    descriptions = {}
    for key, words in request.items():
        # YAML reads the labels yes, no, true and false as booleans.
        spellings = [str(key).lower(), *([("no", "yes")[key]] if isinstance(key, bool) else [])]
        label = str(key) if str(key) in labels else next((n for n in labels if n.lower() in spellings), "")
        require(
            label,
            f"counterfactuals describes {quoted(str(key))}, which is no label.{did_you_mean(str(key), labels)} "
            f"The labels are {listed([*map(quoted, labels)])}.",
        )
        descriptions[label] = (
            " ".join(map(str, words)) if isinstance(words, list | tuple) else str(words or "")
        )
        require(
            any(map(str.isalpha, descriptions[label])),
            f"counterfactuals has no words for the label {quoted(label)}. Give a few that describe it.",
        )
    return descriptions
