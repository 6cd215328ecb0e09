"""The things that a method must not rely on, each as columns of numbers over the examples.

In each function the first rows, those that `labels` covers, are learnt from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.evidence.hidden_groups import hidden_groups
from ctl_lightning.shortcuts.features.function_words import function_words
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.remains import Remains
from ctl_lightning.shortcuts.thresholds import SAME_GROUP

GROUP = "<group>"
#: How the name of a hidden group starts.
HIDDEN = "<hidden group: "
MOST_GROUPS = 200
SMALLEST_GROUP = 10
_LEAST_MENTIONS = 5
_LENGTH_CUTS = np.linspace(0.1, 0.9, 9)
_WORDS_IN_A_NAME = 4


class Confounder(NamedTuple):
    """A cue, a group or a property of the text.

    Attributes:
        name: A cue's name, or a description in angle brackets.
        columns: Examples by columns, 0 to 1.
    """

    name: str
    columns: np.ndarray


def stacked(confounders: Iterable[Confounder], rows: int) -> np.ndarray:
    return np.column_stack([np.zeros((rows, 0), np.float32), *(each.columns for each in confounders)])


def cue(examples: Sequence[Example], name: str) -> Confounder:
    held = patterns.holds([example.text for example in examples], name)
    if any(example.pair for example in examples):
        held |= patterns.holds([example.pair or "" for example in examples], name)
    return Confounder(name, held[:, None])


def groups(examples: Sequence[Example], labels: np.ndarray) -> Iterator[Confounder]:
    counts = Counter(example.group for example in examples[: len(labels)] if example.group is not None)
    if common := [group for group, count in counts.most_common(MOST_GROUPS) if count >= SMALLEST_GROUP]:
        own = np.array([example.group for example in examples], dtype=object)
        yield Confounder(GROUP, np.column_stack([own == group for group in common]))


def mentions(
    sets: Sequence[WordSet], examples: Sequence[Example], labels: np.ndarray
) -> Iterator[Confounder]:
    """That a text holds some member of a set, which merging leaves in sight, and which of the common ones it is.

    So a text whose label the member explains, as where "gay" is the insult, teaches little about the stand-in.
    """
    for own in (own for own in sets if not own.mention_counts):
        found = [own.members_in(example) for example in examples]
        counts = Counter(member for each in found[: len(labels)] for member in sorted(each))
        common = [member for member, count in counts.most_common(MOST_GROUPS) if count >= _LEAST_MENTIONS]
        if counts:
            columns = np.array([[bool(each), *(member in each for member in common)] for each in found])
            yield Confounder(f"<a mention of {own.name}>", columns)


def length(remains: Remains, labels: np.ndarray) -> Confounder:
    """Of the erased texts: a stock phrase lengthens its text, and that length goes when the phrase does."""
    by_side = [corpus.lengths[corpus.text_of_row] for corpus in remains.corpora]
    cut = [own[:, None] > np.unique(np.quantile(own[: len(labels)], _LENGTH_CUTS)) for own in by_side]
    return Confounder(patterns.LENGTH, np.hstack(cut))


def capitals(remains: Remains, labels: np.ndarray) -> Confounder:
    by_side = [np.array([(text.isupper(), text.islower()) for text in texts]) for texts in remains.texts]
    return Confounder(patterns.CAPITALS, np.hstack(by_side))


#: What a list of shortcuts can name besides text.
PROPERTIES = {patterns.LENGTH: length, patterns.CAPITALS: capitals}


def hidden(remains: Remains, labels: np.ndarray, known: np.ndarray) -> Iterator[Confounder]:
    """The kinds of text that nothing names, and that the `known` columns do not already stand for."""
    basis = np.column_stack([np.ones(len(known)), known])[: len(labels)]
    for group in hidden_groups(remains.words, labels):
        membership = group.membership[: len(labels)]
        unexplained = membership - basis @ np.linalg.lstsq(basis, membership, rcond=None)[0]
        if unexplained.var() > (1 - SAME_GROUP**2) * membership.var():
            one, other = (_telling_words(remains, columns) for columns in group.words)
            yield Confounder(f"{HIDDEN}{one} against {other}>", group.membership[:, None])


def _telling_words(remains: Remains, columns: np.ndarray) -> str:
    plain = function_words(remains.corpora[0])
    words = (remains.vocabulary[column] for column in columns)
    return ", ".join([word for word in words if word.isalpha() and word not in plain][:_WORDS_IN_A_NAME])
