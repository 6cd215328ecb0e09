"""What the labels mean, in sentences: the user's descriptions, or else the labels' own names."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from ctl_lightning.core.errors import UserError, did_you_mean, first_line, require
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.shortcuts.lists import read_lines
from ctl_lightning.tables.labels import class_key

LONGEST = 300
# For labels whose names say nothing, such as 0 and 1.
_GENERAL = ("The writer is pleased.", "This text is offensive.", "This text reports an event.")


def read_descriptions(given: Mapping[Any, Any] | str | None) -> dict[str, str]:
    """From a mapping, its YAML, or a file of that."""
    if isinstance(given, str):
        is_inline = given.lstrip().startswith("{") or ": " in given
        text = given if is_inline else "\n".join(read_lines(Path(given).expanduser(), "descriptions"))
        try:
            given = yaml.load(text, yaml.BaseLoader) or ""  # every value stays a string, also no and 007
        except yaml.YAMLError as error:
            raise UserError(
                f"Cannot read the descriptions: {first_line(error)}. Put each sentence in quotes."
            ) from error
    if given is None:
        return {}
    is_mapping = isinstance(given, Mapping) and all(
        isinstance(own, str) and own.strip() for own in given.values()
    )
    require(
        is_mapping,
        """descriptions must give labels a sentence each, such as '{toxic: "This text is insulting."}'.""",
    )
    assert isinstance(given, Mapping)
    for label, sentence in given.items():
        require(
            len(sentence) <= LONGEST,
            f"The description of {quoted(str(label))} is over {LONGEST} characters. Shorten it.",
        )
    return {str(label): sentence.strip() for label, sentence in given.items()}


def by_label(descriptions: Mapping[str, str], labels: Sequence[str]) -> dict[str, str]:
    """Under the labels' own spellings."""
    spelled = {class_key(label): label for label in labels}
    for name in descriptions:
        require(
            class_key(name) in spelled,
            f"descriptions names {quoted(name)}, which is not a label.{did_you_mean(name, labels)} "
            f"The labels are {listed(list(labels))}.",
        )
    return {spelled[class_key(name)]: sentence for name, sentence in descriptions.items()}


def in_words(label: str) -> str:
    """Empty for a name that has no word in it."""
    words = re.findall(r"[^\W\d_]{2,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label[:LONGEST]))
    return " ".join(words).lower()


def hypotheses(descriptions: Mapping[str, str], labels: Sequence[str]) -> list[str]:
    """The sentences that an entailment model might be asked about each text."""
    if descriptions:
        return list(descriptions.values())
    return [*dict.fromkeys(f"This text is {name}." for name in map(in_words, labels) if name), *_GENERAL]


def meanings(descriptions: Mapping[str, str], labels: Sequence[str]) -> list[str] | None:
    """A phrase for every label, if each has a different one."""
    phrases = [descriptions.get(label) or in_words(label) for label in labels]
    return phrases if all(phrases) and len(set(phrases)) == len(phrases) else None
