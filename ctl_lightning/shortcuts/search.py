"""The audit of a data set: from examples to judged findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts import thresholds as t
from ctl_lightning.shortcuts.defaults import MULTILINGUAL_BACKBONE
from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.evidence.carriers import carriers
from ctl_lightning.shortcuts.evidence.case import cases
from ctl_lightning.shortcuts.evidence.language import known_share
from ctl_lightning.shortcuts.evidence.remainder import remainder
from ctl_lightning.shortcuts.features import properties
from ctl_lightning.shortcuts.features.affixes import affix_candidates
from ctl_lightning.shortcuts.features.candidates import phrase_candidates
from ctl_lightning.shortcuts.features.corpus import Corpus, canonical_order, split_votes
from ctl_lightning.shortcuts.features.informativeness import Significance
from ctl_lightning.shortcuts.features.merging import Feature, merge
from ctl_lightning.shortcuts.finding import Finding, Kind, Side
from ctl_lightning.shortcuts.patterns import holds, is_unspaced, split_affix
from ctl_lightning.shortcuts.rules import GUARDS, RULES, Guard, Rule, doubt_about, first_rule
from ctl_lightning.shortcuts.templates.leak import Leak

MOST_LABELS = 500
FEW_TEXTS = 1000


@dataclass(frozen=True)
class Survey:
    """What a search found, and what it looked at.

    Attributes:
        findings: The informative features, strongest first.
        labels: The classes, sorted.
        significance: The test that they passed, with the labels' prior over distinct texts.
        word_votes: Every tested single token by classes, informative or not.
        is_readable: Whether the encoder knows the texts' language.
        warnings: Reasons to doubt the verdicts.
        parts: Where a text has several labels, the survey of each. Then `significance` is the first one's,
            since all test at like levels.
        leaks: The templates that give the label away, worst first.
        templates: Those to erase, and any that lie around them, in the order of erasing.
    """

    findings: list[Finding]
    labels: list[str]
    significance: Significance
    word_votes: np.ndarray
    is_readable: bool
    warnings: list[str]
    parts: dict[str, "Survey"] = field(default_factory=dict)
    leaks: list[Leak] = field(default_factory=list)
    templates: list[str] = field(default_factory=list)

    @property
    def shortcuts(self) -> list[str]:
        """The names that are safe to erase unasked, strongest first."""
        return list(dict.fromkeys([*self.templates, *(f.line for f in self.findings if f.action == "erase")]))

    @property
    def priors(self) -> dict[str, float]:
        """Each label's share of the distinct texts."""
        parts = self.parts.values() or [self]
        return {n: float(p) for own in parts for n, p in zip(own.labels, own.significance.prior, strict=True)}


def search(examples: Sequence[Example], encoder: Encoder) -> Survey:
    """Find the informative features of the examples' texts, pairs and groups, and judge each."""
    return Measurements(examples, encoder).survey()


def check_labels(examples: Sequence[Example]) -> list[str]:
    """The sorted labels, if there is something to audit."""
    labels = sorted({example.label for example in examples})
    require(examples, "There are no labelled texts to audit. Give at least a few hundred.")
    require(len(labels) > 1, f"Every text has the label {labels[0]!r}. An audit needs two labels or more.")
    require(
        len(labels) <= max(len(examples) / 2, 20),
        f"There are {len(labels):,} different labels among {len(examples):,} texts, too many to test. "
        "Check that the label column holds classes, not texts or ids.",
    )
    require(
        len(labels) <= MOST_LABELS,
        f"There are {len(labels):,} classes, and the audit's limit is {MOST_LABELS}. Audit some of the classes, or "
        "merge them. To train without an audit, use SFT, or give Deconfound a list in shortcuts.",
    )
    return labels


class Measurements:
    """The informative features with their evidence, before any rule is applied. Row order does not matter."""

    def __init__(self, examples: Sequence[Example], encoder: Encoder) -> None:
        self.labels = check_labels(examples)
        self.order = canonical_order(examples)
        examples = [examples[row] for row in self.order]
        self.classes = np.searchsorted(self.labels, [example.label for example in examples])
        self.groups = np.array([example.group or "" for example in examples])
        columns: dict[Side, list[str]] = {"text": [example.text for example in examples]}
        if any(example.pair for example in examples):
            columns["pair"] = [example.pair or "" for example in examples]
        self.corpora = {
            side: Corpus.build(texts, self.classes, len(self.labels)) for side, texts in columns.items()
        }
        families = {
            side: phrase_candidates(c) + affix_candidates(c, encoder) for side, c in self.corpora.items()
        }
        wholes = list(properties.candidates(self.corpora, columns, self.groups))

        tested = sum(len(whole.names) for whole in wholes)
        tested += sum(len(family.votes) for own in families.values() for family in own)
        keys = np.column_stack([corpus.text_of_row for corpus in self.corpora.values()])
        _, self.distinct, example_of_row = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        votes = split_votes(example_of_row.ravel(), self.classes, len(self.labels))
        self.significance = Significance(votes.mean(axis=0), tested)
        self.word_votes = np.vstack([own[0].votes for own in families.values()])
        self.wholes = [f for whole in wholes for f in whole.findings(tested, self.classes, self.labels)]

        features = {
            side: merge(c, families[side], Significance(c.prior, tested)) for side, c in self.corpora.items()
        }
        glued = [feature for feature in features["text"] if split_affix(feature.name)]
        self.known_share = known_share(self.corpora["text"], encoder, self._tokens_of("text", glued))
        # As in entailment, where overlap outdoes nearly every word.
        overlap = max((finding.z for finding in self.wholes if finding.kind == "overlap"), default=0)
        rivals = sum(feature.scores.max() > overlap for own in features.values() for feature in own)
        is_relation = overlap > 0 and rivals < t.RELATION_RIVALS
        self.cases = {
            side: cases(corpus, features[side], encoder, self.labels, self.known_share, is_relation)
            for side, corpus in self.corpora.items()
        }

    def survey(self, rules: Sequence[Rule] = RULES, guards: Sequence[Guard] = GUARDS) -> Survey:
        found = [*self.wholes, *(f for side in self.corpora for f in self._findings(side, rules, guards))]
        findings = [replace(finding, rows=np.sort(self.order[finding.rows])) for finding in found]
        findings.sort(key=lambda finding: (-finding.z, finding.feature))
        is_readable = self.known_share >= t.READABLE
        warnings = list(self._warnings(is_readable))
        return Survey(findings, self.labels, self.significance, self.word_votes, is_readable, warnings)

    def _findings(self, side: Side, rules: Sequence[Rule], guards: Sequence[Guard]) -> Iterator[Finding]:
        corpus, own = self.corpora[side], self.cases[side]
        if not own:
            return
        first_rows = np.unique(corpus.text_of_row, return_index=True)[1]
        provisional = [(case.feature, first_rule(case, rules)[0]) for case in own]
        shortcuts = [feature for feature, rule in provisional if rule.verdict == "shortcut"]
        causes = carriers(corpus, [case.feature for case in own], shortcuts, self.groups[first_rows])
        for case, carrier in zip(own, causes, strict=True):
            case, feature = replace(case, carrier=carrier), case.feature
            rule, reason = first_rule(case, rules)
            if rule.may_act and not doubt_about(case, rule, guards):
                # The rest must tell the label by itself, without any other feature that is as surely a cue.
                as_sure = [
                    f for f, other in provisional if other.may_act and other in rules[: rules.index(rule) + 1]
                ]
                case = replace(case, remainder=self._remainder(side, feature, as_sure))
            votes, doubt = corpus.votes[feature.texts].sum(axis=0), doubt_about(case, rule, guards)
            kind, rows = _kind(corpus, feature), first_rows[feature.texts]
            found = Finding.of(feature.name, kind, side, rows, votes, feature.scores, self.labels)
            if rule.may_act and not doubt:
                found = replace(found, action="erase")
            yield found.judged(rule.name, rule.verdict, reason, _line(corpus, feature), doubt)

    def _tokens_of(self, side: Side, features: Sequence[Feature]) -> np.ndarray:
        tokens = (self.corpora[side].tokens[feature.positions].ravel() for feature in features)
        return np.unique(np.concatenate([np.zeros(0, int), *tokens]))

    def _remainder(self, side: Side, feature: Feature, erased: Sequence[Feature]) -> float:
        bags = {each: own.words[own.text_of_row[self.distinct]] for each, own in self.corpora.items()}
        bags[side] = bags[side][:, np.delete(np.arange(bags[side].shape[1]), self._tokens_of(side, erased))]
        held = np.isin(self.corpora[side].text_of_row[self.distinct], feature.texts)
        on_side = feature.side[self.classes[self.distinct]]
        return remainder(sparse.hstack([*bags.values()], "csr"), held, on_side)

    def _warnings(self, is_readable: bool) -> Iterator[str]:
        if not is_readable:
            yield (
                f"The encoder knows only {self.known_share:.0%} of the words used, too few to judge their meaning, "
                "so nothing is changed unasked. For a language other than English, give `audit --backbone` or "
                f"`fit --model.audit_backbone` an encoder that reads it, such as {MULTILINGUAL_BACKBONE}."
            )
        if (texts := len(self.corpora["text"])) < FEW_TEXTS:
            yield f"With {texts:,} distinct texts, only strong features can be found and judged."


def _kind(corpus: Corpus, feature: Feature) -> Kind:
    if split_affix(feature.name):
        return "affix"
    if not corpus.is_word[corpus.tokens[feature.positions[0]]].any():
        return "symbol"
    return "word" if feature.width == 1 else "phrase"


def _line(corpus: Corpus, feature: Feature) -> str:
    """Starred, if it mostly stands inside a run of an unspaced script, where its plain name would miss it."""
    if not is_unspaced(feature.name):
        return feature.name
    found = holds([corpus.texts[text] for text in feature.texts], feature.name).mean()
    return feature.name if found >= t.NEARLY_ALL_USES else f"*{feature.name}*"
