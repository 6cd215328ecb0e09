"""What is left of the texts once the cues are erased, and interchangeable words merged."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.invariances.word_set import WordSet, merged

_MARKS = ".,!?:;-\u2013\u2014\u3002\uff0c"
_TEXTS_FOR_MARKS = 500


class Remains:
    """Each list has one entry for single texts, and two for pairs. Nothing is computed before it is asked for."""

    def __init__(
        self, examples: Sequence[Example], names: Sequence[str], sets: Sequence[WordSet] = ()
    ) -> None:
        self._examples, self._names, self._sets = examples, names, sets

    @cached_property
    def texts(self) -> list[list[str]]:
        sides = [[example.text for example in self._examples]]
        if any(example.pair for example in self._examples):
            sides.append([example.pair or "" for example in self._examples])
        return [merged(patterns.erase(texts, self._names), self._sets) for texts in sides]

    @cached_property
    def corpora(self) -> list[Corpus]:
        return [Corpus.build(texts, np.zeros(len(texts), int), 1) for texts in self.texts]

    @cached_property
    def vocabulary(self) -> list[str]:
        return [word for corpus in self.corpora for word in corpus.vocabulary]

    @cached_property
    def words(self) -> sparse.csr_array:
        """Examples by `vocabulary`, 0 or 1."""
        return sparse.hstack([corpus.words[corpus.text_of_row] for corpus in self.corpora], "csr")

    @cached_property
    def words_and_neighbours(self) -> sparse.csr_array:
        neighbours = (corpus.neighbours[corpus.text_of_row] for corpus in self.corpora)
        return sparse.hstack([self.words, *neighbours], "csr")


def with_stranded_marks(holders: Sequence[Example], name: str) -> Iterator[str]:
    """The cue with the mark that follows it, where erasing "Well" from "Well, it..." would leave a trace."""
    texts = [text for example in holders[:_TEXTS_FOR_MARKS] for text in (example.text, example.pair or "")]
    uses = [
        (text[:start].rstrip()[-1:], text[end:].lstrip()[:1])
        for text in texts
        for start, end in patterns.spans(text, name)
    ]
    stranded = Counter(after for before, after in uses if before in _MARKS and after and after in _MARKS)
    for mark, count in stranded.most_common(1):
        if count >= len(uses) / 4 and not patterns.split_affix(name):
            yield patterns.phrase_name(patterns.literal(name) + mark)
