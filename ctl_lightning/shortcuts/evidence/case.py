"""All the evidence on one feature, under the names that the rules use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ctl_lightning.shortcuts import thresholds as t
from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.evidence.company import Company, companies
from ctl_lightning.shortcuts.evidence.placement import Placement, placements
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.function_words import function_words
from ctl_lightning.shortcuts.features.informativeness import z_scores
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.patterns import NUMBER, literal, tokenize


class Task(NamedTuple):
    """What the data set as a whole says about its label.

    Attributes:
        known_share: The share of its running words that the encoder knows.
        is_relation: The label depends on both texts of a pair, as in entailment.
        is_subject: The label is what a text is about, so that a word may matter just by naming a subject.
        meaning_works: Words of like meaning back enough of the strongest features for their silence to count.
    """

    texts: int
    labels: Sequence[str]
    class_sizes: np.ndarray
    function_words: frozenset[str]
    known_share: float
    long_texts: bool
    is_relation: bool
    is_subject: bool = False
    meaning_works: bool = False


@dataclass(frozen=True)
class Case:
    """`carrier` and `remainder` depend on which other features are shortcuts, so they are measured last.

    Attributes:
        split: Of the texts that hold it, those of the classes that it goes with, and the others. A part
            earns nothing from the longer feature that it stands in.
    """

    feature: Feature
    task: Task
    place: Placement
    company: Company
    split: np.ndarray
    carrier: str | None = None
    remainder: float = np.inf

    @cached_property
    def words(self) -> list[str]:
        name = literal(self.feature.name).replace(NUMBER, " ")
        return [token for token in tokenize(name) if any(map(str.isalpha, token))]

    @property
    def is_function_word(self) -> bool:
        return bool(self.words) and self.task.function_words.issuperset(self.words)

    @property
    def has_plain_hosts(self) -> bool:
        return bool(self.place.hosts) and self.place.hosts[0] in self.task.function_words

    @property
    def is_at_edge(self) -> bool:
        return self.place.edge >= (t.MOST_USES if self.task.long_texts else t.NEARLY_ALL_USES)

    @property
    def z(self) -> float:
        """Gardner's z for the classes that it goes with, together."""
        return float(z_scores(self.split, self.task.class_sizes @ self.feature.side / self.task.texts)[0])

    @property
    def tie(self) -> float:
        """Its correlation with those classes."""
        return float(self.z / np.sqrt(self.task.texts - self.split.sum()))

    @property
    def least_tie(self) -> float:
        return float(self.tie - 2 / np.sqrt(self.task.texts))

    @property
    def is_dominant(self) -> bool:
        return self.least_tie >= t.DOMINANT_TIE

    @property
    def is_widespread(self) -> bool:
        return self.is_dominant and len(self.feature.texts) >= t.WIDESPREAD * self.task.texts

    @property
    def most_distance(self) -> float:
        return max(self.company.distance, 0) + 2 * self.company.distance_error

    @property
    def is_independent(self) -> bool:
        """Texts of one label are shown to read alike with and without it; if it is dominant, not shown to differ."""
        distance, error = self.company.distance, self.company.distance_error
        is_shown = distance < t.INDEPENDENT and self.most_distance < t.LOOSELY_INDEPENDENT
        seems_so = distance < t.SURE * error and error < t.INDEPENDENT and self.is_alone
        return is_shown or (self.is_dominant and seems_so)

    @property
    def is_alone(self) -> bool:
        return self.company.companion_z < t.COMPANION_Z

    @property
    def synonyms_lean(self) -> bool:
        company = self.company
        return bool(self.words) and company.support >= t.FAIR_SUPPORT and company.stakes >= t.STAKES

    @property
    def is_backed(self) -> bool:
        """Words of like meaning predict its label where it is absent."""
        company = self.company
        if not self.words:
            return False
        if company.support >= t.STRONG_SUPPORT:
            return company.stakes >= t.STAKES or company.topicality < t.TOPICAL
        belongs = company.distance > company.distance_error
        return belongs and company.support >= t.SOME_SUPPORT and company.stakes >= t.NOTABLE_TIE


def cases(
    corpus: Corpus,
    features: Sequence[Feature],
    encoder: Encoder,
    labels: Sequence[str],
    known_share: float,
    is_relation: bool,
) -> list[Case]:
    if not features:
        return []
    long_texts = bool(np.median(corpus.lengths) >= t.LONG_TEXT)
    sizes = corpus.votes.sum(axis=0)
    task = Task(len(corpus), labels, sizes, function_words(corpus), known_share, long_texts, is_relation)
    places = placements(corpus, features, task.function_words)
    in_slot = np.array([long_texts and (place.edge >= t.MOST_USES or place.fit < 0) for place in places])
    company = companies(corpus, features, encoder, in_slot, [place.hosts for place in places])
    measured = []
    for feature, place, own in zip(features, places, company, strict=True):
        votes = corpus.votes_at(feature.starts)
        measured.append(Case(feature, task, place, own, np.array([feature.side, ~feature.side]) @ votes))
    strongest = [case for case in measured if case.words][: t.STRONGEST]
    backed = sum(case.is_backed for case in strongest)
    task = task._replace(
        is_subject=bool(strongest and np.median([c.company.entourage for c in strongest]) >= t.ENTOURAGE),
        meaning_works=not is_relation and backed >= max(t.VOUCHED_FOR, len(strongest) / 3),
    )
    return [replace(case, task=task) for case in measured]
