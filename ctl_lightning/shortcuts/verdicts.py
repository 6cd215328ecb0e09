"""The rules that turn evidence into `shortcut`, `content` or `unsure`. Every threshold is in this file.

A shortcut needs a positive reason: it is no part of the prose, or it has nothing to do with the rest of the
text, or it names a subject of a kind that the label ignores. Whatever has no such reason, and is not backed
by words of like meaning, is `unsure`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.evidence.company import Company, companies, holders, orthonormal
from ctl_lightning.shortcuts.evidence.placement import Placement, placements
from ctl_lightning.shortcuts.features.affixes import stem
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.finding import Verdict
from ctl_lightning.shortcuts.patterns import NUMBER, split_affix, tokenize

NEARLY_ALWAYS = 0.8
# Upper confidence bounds on the distance between texts with and without a feature.
INDEPENDENT, LOOSELY_INDEPENDENT = 0.3, 0.45
# Shares of a feature's effect that words of like meaning account for.
SOME_SUPPORT, FAIR_SUPPORT, STRONG_SUPPORT = 0.12, 0.3, 0.5
LOW_STAKES, HIGH_STAKES = 0.14, 0.18
TOPICAL, VERY_TOPICAL = 0.3, 0.5
# Correlations with the label. The best sentiment words in reviews reach about 0.3.
NOTABLE, STRONG, DOMINANT, OVERWHELMING = 0.18, 0.25, 0.35, 0.6
# Effects: with two even classes, those of features that agree with 70% and with 88% of their labels.
CLEAR, LOPSIDED = 0.4, 0.75
FIRM_Z = 7
# The share and number of a feature's texts that must have another label for it not to settle the label.
EXCEPTIONS, FEWEST_EXCEPTIONS = 0.04, 8
# In shorter texts, one word may well settle the label.
LONG_TEXT = 12
ENTOURAGE = 0.3
# Meaning is trusted to condemn a word only where it has vouched for some of the strongest others, and only
# with enough texts to measure how related words lean.
STRONGEST, VOUCHED_FOR = 30, 5
MEASURABLE_FEATURE, MEASURABLE_CLASS = 80, 300


class Judgement(NamedTuple):
    verdict: Verdict
    evidence: str


class Task(NamedTuple):
    """What the data set as a whole says about its label.

    Attributes:
        is_relation: The label depends on both texts of a pair, as in entailment.
        is_subject: The label is what a text is about, so that a word may matter just by naming a subject.
        meaning_works: Words of like meaning back enough of the strongest features for their silence to count.
    """

    texts: int
    class_sizes: np.ndarray
    is_relation: bool
    is_subject: bool
    long_texts: bool
    meaning_works: bool


class Case(NamedTuple):
    feature: Feature
    place: Placement
    company: Company

    @property
    def words(self) -> list[str]:
        return [token for token in tokenize(self.feature.name.replace(NUMBER, "")) if token[0].isalpha()]

    @property
    def distance_bound(self) -> float:
        return max(self.company.distance, 0) + 2 * self.company.distance_error


def judge(
    corpus: Corpus, features: Sequence[Feature], encoder: Encoder, groups: np.ndarray | None, relational: bool
) -> list[Judgement]:
    """A judgement for each feature.

    Args:
        groups: Distinct texts by groups, 0 or 1.
        relational: Whether the corpus is one side of pairs whose label depends on both.
    """
    if not features:
        return []
    places = placements(corpus, features)
    long_texts = bool(np.median(corpus.lengths) >= LONG_TEXT)
    in_slot = np.array([long_texts and (place.edge >= NEARLY_ALWAYS or place.fit < 0) for place in places])
    cases = list(map(Case, features, places, companies(corpus, features, encoder, in_slot)))
    task = _task(corpus, cases, relational, long_texts)
    reasons = [
        _outside_prose(corpus, case)
        or _inserted(case, task)
        or _off_subject(case, task)
        or _too_strong(corpus, case, task)
        for case in cases
    ]
    shortcuts = [feature for feature, reason in zip(features, reasons, strict=True) if reason]
    carriers = _carriers(corpus, features, shortcuts, groups)
    return [
        Judgement("shortcut", reason) if reason else _no_shortcut(case, carrier, task)
        for case, reason, carrier in zip(cases, reasons, carriers, strict=True)
    ]


def _task(corpus: Corpus, cases: Sequence[Case], relational: bool, long_texts: bool) -> Task:
    strongest = [case for case in cases if case.words][:STRONGEST]
    backed = sum(map(_is_backed, strongest))
    return Task(
        texts=len(corpus),
        class_sizes=corpus.votes.sum(axis=0),
        is_relation=relational,
        is_subject=bool(strongest and np.median([c.company.entourage for c in strongest]) >= ENTOURAGE),
        long_texts=long_texts,
        meaning_works=not relational and backed >= max(VOUCHED_FOR, len(strongest) / 3),
    )


def _outside_prose(corpus: Corpus, case: Case) -> str | None:
    feature, place, _ = case
    if place.markup >= NEARLY_ALWAYS:
        return f"It is left-over markup: {place.markup:.0%} of its uses are in HTML, addresses or escapes."
    if place.apart >= NEARLY_ALWAYS and case.words and not _is_emoticon(case):
        return (
            f"It is a tag, not prose: {place.apart:.0%} of its uses stand alone, "
            "set off by brackets, a dash or a colon."
        )
    if split_affix(feature.name):
        tokens, uses = np.unique(corpus.tokens[feature.starts], return_counts=True)
        hosts = [corpus.vocabulary[token] for token in tokens[np.argsort(-uses)[:2]]]
        if _is_function_word(corpus, stem(hosts[0], feature.name), uses.max()):
            return f"It is glued to the commonest words, and makes non-words of them: {_quoted(hosts)}."
    return None


def _is_function_word(corpus: Corpus, word: str, glued_uses: int) -> bool:
    """Whether it is among the ten commonest words, counting the uses that an affix hides."""
    alone = corpus.frequency[corpus.vocabulary.index(word)] if word in corpus.vocabulary else 0
    return len(word) <= 4 and alone + glued_uses >= np.sort(corpus.frequency[corpus.is_word])[-10:].min()


def _is_emoticon(case: Case) -> bool:
    return len("".join(case.words)) == 1


def _inserted(case: Case, task: Task) -> str | None:
    feature, place, company = case
    unrelated = "texts of one label read the same with and without it"
    loosely = case.distance_bound < LOOSELY_INDEPENDENT
    backed = company.support >= STRONG_SUPPORT and company.stakes >= HIGH_STAKES
    if place.fit + 2 * place.fit_error < 0 and (
        loosely
        or (feature.width == 1 and len(feature.texts) >= 60 and place.fit + 3 * place.fit_error < -0.3)
    ):
        return "It looks dropped in at random: the words around it fit each other better than they fit it."
    # In short texts every word is near an edge, so there a word that its synonyms back gets the benefit.
    excused = backed and not task.long_texts and company.correlation < DOMINANT
    if place.edge >= NEARLY_ALWAYS and loosely and not excused:
        return f"It predicts the label only as a text's first or last words, and {unrelated}."
    if len(case.words) >= 4 and loosely and company.distance < 3.5 * company.distance_error:
        return f"It is a stock phrase, repeated word for word, and {unrelated}."
    if case.distance_bound < INDEPENDENT:
        if company.correlation >= DOMINANT and company.distance < INDEPENDENT / 2 and not backed:
            return f"It is tied to the label very strongly, yet {unrelated}."
        unbacked = company.support < FAIR_SUPPORT and company.distance < 3 * company.distance_error
        beyond_doubt = case.distance_bound < INDEPENDENT / 3 and company.support < SOME_SUPPORT
        if unbacked and feature.z >= FIRM_Z and (company.effect >= CLEAR or beyond_doubt):
            return f"Words of like meaning do not share its label, and {unrelated}."
    return None


def _off_subject(case: Case, task: Task) -> str | None:
    feature, _, company = case
    measurable = (
        len(feature.texts) >= MEASURABLE_FEATURE and task.class_sizes[feature.label] >= MEASURABLE_CLASS
    )
    if not (task.meaning_works and measurable and feature.z > FIRM_Z + 1):
        return None
    ignored = company.stakes < LOW_STAKES and company.support < FAIR_SUPPORT
    contradicted = company.support < -SOME_SUPPORT
    notable, lopsided = company.correlation >= NOTABLE, company.effect >= LOPSIDED
    synonyms = f"related words ({_quoted(company.synonyms)}) do not lean its way where it is absent"
    if task.is_subject:
        # Naming a subject is no fault here, unless the subject's other words disown the label too.
        ignored = (ignored or contradicted) and company.entourage < ENTOURAGE / 2
        contradicted = lopsided = False
    tied = (notable and (ignored or contradicted)) or (
        lopsided and ignored and company.topicality >= VERY_TOPICAL
    )
    if case.words and company.topicality >= TOPICAL and tied:
        return f"It names a subject (it comes with {_quoted(company.companions)}), and {synonyms}."
    unbacked = lopsided and company.support < SOME_SUPPORT
    enough = (STRONG if unbacked else DOMINANT) if case.words else OVERWHELMING
    if task.long_texts and ignored and company.correlation >= enough:
        return f"It predicts the label better than one ordinary word can, and {synonyms}."
    return None


def _too_strong(corpus: Corpus, case: Case, task: Task) -> str | None:
    """A few hundred texts cannot bound the distance, but no ordinary word is this strong and still overruled."""
    feature, _, company = case
    exceptions = len(feature.texts) - corpus.votes[feature.texts, feature.label].sum()
    is_overruled = exceptions >= max(FEWEST_EXCEPTIONS, EXCEPTIONS * len(feature.texts))
    is_alone = company.support < SOME_SUPPORT and company.stakes < LOW_STAKES and not task.is_subject
    if company.correlation >= OVERWHELMING and is_overruled and is_alone and company.distance_error < 1:
        return (
            "It predicts the label better than one ordinary word can, and words of like meaning say nothing."
        )
    return None


def _is_backed(case: Case) -> bool:
    company = case.company
    if not case.words:
        return False
    if company.support >= STRONG_SUPPORT:
        return company.stakes >= LOW_STAKES or company.topicality < TOPICAL
    belongs = company.distance > company.distance_error
    return belongs and company.support >= SOME_SUPPORT and company.stakes >= HIGH_STAKES


def _no_shortcut(case: Case, carrier: str | None, task: Task) -> Judgement:
    company = case.company
    if carrier:
        return Judgement("unsure", f"It comes with {carrier}, and says little once that is known.")
    if task.is_relation:
        return Judgement(
            "unsure",
            "One side alone cannot settle how two texts relate, so this is probably a habit of the writers; "
            "but changing the word may change the label, so erasing it is not safe.",
        )
    if company.correlation * np.sqrt(task.texts) < min(3, case.feature.z / 2) and company.synonyms:
        return Judgement("unsure", "Its use goes with a text's length, and at equal length it says little.")
    if _is_backed(case):
        return Judgement(
            "content",
            f"Words of like meaning ({_quoted(company.synonyms)}) predict the same label without its help.",
        )
    if (
        task.is_subject
        and case.words
        and company.entourage >= ENTOURAGE
        and company.distance > company.distance_error
    ):
        return Judgement(
            "content",
            "The labels are subjects, and the words that come with it predict the same one without it.",
        )
    if not case.words:
        return Judgement(
            "unsure", "It is used as ordinary punctuation or numbers are, with no meaning to check."
        )
    if company.topicality >= VERY_TOPICAL:
        return Judgement(
            "unsure",
            f"It names a subject (it comes with {_quoted(company.companions)}), and related words back it "
            "only weakly. Would another subject change the label?",
        )
    return Judgement("unsure", "It belongs in its sentences, but words of like meaning back it only weakly.")


def _carriers(
    corpus: Corpus, features: Sequence[Feature], shortcuts: Sequence[Feature], groups: np.ndarray | None
) -> list[str | None]:
    """For each feature, the shortcut or group through which it gets most of its tie to the label, if any."""
    shortcuts = shortcuts[:50]
    columns = [holders(corpus, shortcuts).toarray()] if shortcuts else []
    names = [_quoted([feature.name]) for feature in shortcuts]
    if groups is not None:
        columns.append(groups)
        names += ["the group"] * groups.shape[1]
    if not columns:
        return [None] * len(features)
    has_feature, causes = holders(corpus, features), np.hstack(columns)
    own_label = np.arange(len(features)), [feature.label for feature in features]

    def correlations(basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        votes = corpus.votes - basis @ (basis.T @ corpus.votes)
        variance = (has_feature.sum(axis=0) - ((has_feature.T @ basis) ** 2).sum(axis=1)).clip(min=1e-3)
        left = (votes**2).sum(axis=0)[own_label[1]].clip(min=1e-9)
        return (has_feature.T @ votes)[own_label] / np.sqrt(variance * left), left

    ones = np.ones(len(corpus))
    (alone, whole), (given, left) = correlations(orthonormal(ones)), correlations(orthonormal(ones, causes))
    # Even an unrelated shortcut weakens a feature, by leaving less of the label to predict.
    expected = alone * np.sqrt(left / whole)
    is_carried = (given < 0.4 * expected) & ((expected - given) * np.sqrt(len(corpus)) > 2)
    labels = orthonormal(corpus.votes)
    causes = causes - labels @ (labels.T @ causes)
    closest = (has_feature.T @ (causes / np.linalg.norm(causes, axis=0).clip(min=1e-9))).argmax(axis=1)
    return [names[cause] if carried else None for cause, carried in zip(closest, is_carried, strict=True)]


def _quoted(words: Sequence[str]) -> str:
    return ", ".join(f"\u201c{word}\u201d" for word in words)
