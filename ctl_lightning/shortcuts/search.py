"""The audit of a data set: from examples to judged findings. The entry point of this package."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.defaults import MULTILINGUAL_BACKBONE
from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.features import properties
from ctl_lightning.shortcuts.features.affixes import affix_candidates
from ctl_lightning.shortcuts.features.candidates import phrase_candidates
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.informativeness import Significance
from ctl_lightning.shortcuts.features.merging import Feature, merge
from ctl_lightning.shortcuts.finding import Finding, Kind, Side
from ctl_lightning.shortcuts.patterns import split_affix
from ctl_lightning.shortcuts.verdicts import judge

MOST_LABELS = 500
MOST_GROUPS = 50
# The share of running words that a vocabulary has whole, below which it is for another language.
LEAST_KNOWN = 0.6


@dataclass(frozen=True)
class Survey:
    """What a search found, and what it looked at.

    Attributes:
        findings: The informative features, strongest first.
        labels: The classes, sorted.
        significance: The test that they passed, with the labels' prior over distinct texts.
        word_votes: Every tested single token by classes, informative or not.
        warnings: Reasons to doubt the verdicts.
    """

    findings: list[Finding]
    labels: list[str]
    significance: Significance
    word_votes: np.ndarray
    warnings: list[str]

    @property
    def shortcuts(self) -> list[str]:
        """The names to erase, strongest first."""
        return list(
            dict.fromkeys(f.feature for f in self.findings if f.verdict == "shortcut" and f.is_erasable)
        )


def search(examples: Sequence[Example], encoder: Encoder) -> Survey:
    """Find the informative features of the examples' texts, pairs and groups, and judge each."""
    labels = check_labels(examples)
    classes = np.searchsorted(labels, [example.label for example in examples])
    columns: dict[Side, list[str]] = {"text": [example.text for example in examples]}
    if any(example.pair for example in examples):
        columns["pair"] = [example.pair or "" for example in examples]
    corpora = {side: Corpus.build(texts, classes, len(labels)) for side, texts in columns.items()}
    families = {side: phrase_candidates(c) + affix_candidates(c, encoder) for side, c in corpora.items()}

    wholes = [
        p for side, c in corpora.items() for p in properties.text_properties(c, columns[side], classes, side)
    ]
    if "pair" in corpora:
        wholes += properties.overlap_properties(corpora["text"], corpora["pair"], classes)
    keys = np.column_stack([corpus.text_of_row for corpus in corpora.values()])
    groups = [example.group for example in examples]
    wholes += properties.group_properties(keys, groups, classes)

    tested = sum(len(whole.names) for whole in wholes)
    tested += sum(len(family.votes) for side in corpora for family in families[side])
    distinct = properties.Units(keys, classes).votes
    significance = Significance(distinct.mean(axis=0), tested)
    findings = list(_whole_findings(wholes, corpora, significance, labels, len(distinct)))
    features = {side: merge(c, families[side], Significance(c.prior, tested)) for side, c in corpora.items()}
    relational = _is_relational(findings, [feature for found in features.values() for feature in found])
    for side, corpus in corpora.items():
        findings += _text_findings(corpus, features[side], side, encoder, groups, relational, labels)
    findings.sort(key=lambda finding: (-finding.z, finding.feature))
    word_votes = np.vstack([side_families[0].votes for side_families in families.values()])
    return Survey(findings, labels, significance, word_votes, list(_warnings(corpora["text"], encoder)))


def check_labels(examples: Sequence[Example]) -> list[str]:
    """The sorted labels, if there is something to audit."""
    labels = sorted({example.label for example in examples})
    require(examples, "There are no labelled texts to audit. Give at least a few hundred.")
    require(len(labels) > 1, f"Every text has the label {labels[0]!r}. An audit needs two labels or more.")
    require(
        len(labels) <= min(MOST_LABELS, max(len(examples) / 2, 20)),
        f"There are {len(labels):,} different labels among {len(examples):,} texts, too many to test. "
        "Check that the label column holds classes, not texts or ids.",
    )
    return labels


def _is_relational(wholes: list[Finding], features: list[Feature]) -> bool:
    """Whether a pair's label is a relation, as in entailment: overlap then outdoes nearly every word."""
    overlap = max((finding.z for finding in wholes if finding.kind == "overlap"), default=0)
    return overlap > 0 and sum(feature.z > overlap for feature in features) < 10


def _whole_findings(
    wholes: list[properties.Property],
    corpora: dict[Side, Corpus],
    joint: Significance,
    labels: list[str],
    examples: int,
) -> Iterator[Finding]:
    for whole in wholes:
        one_side = whole.kind in ("length", "case")
        significance = Significance(corpora[whole.side].prior, joint.features) if one_side else joint
        if best := properties.strongest(whole, significance):
            index, label, z = best
            rows, texts = whole.rows[index], len(corpora[whole.side]) if one_side else examples
            share = float(whole.votes[index, label] / len(rows))
            judgement = properties.judge_property(whole.kind, z, len(rows), texts)
            name = whole.names[index]
            yield Finding(name, whole.kind, len(rows), labels[label], share, z, *judgement, whole.side, rows)


def _text_findings(
    corpus: Corpus,
    features: list[Feature],
    side: Side,
    encoder: Encoder,
    groups: list[str | None],
    relational: bool,
    labels: list[str],
) -> Iterator[Finding]:
    first_rows = np.unique(corpus.text_of_row, return_index=True)[1]
    group_of = [groups[row] for row in first_rows]
    common = [group for group, _ in Counter(filter(None, group_of)).most_common(MOST_GROUPS)]
    in_group = np.array([[own == group for group in common] for own in group_of], float) if common else None
    for feature, judgement in zip(
        features, judge(corpus, features, encoder, in_group, relational), strict=True
    ):
        share = float(corpus.votes[feature.texts, feature.label].mean())
        about = (
            feature.name,
            _kind(corpus, feature),
            len(feature.texts),
            labels[feature.label],
            share,
            feature.z,
        )
        yield Finding(*about, *judgement, side, first_rows[feature.texts])


def _kind(corpus: Corpus, feature: Feature) -> Kind:
    if split_affix(feature.name):
        return "affix"
    if not corpus.is_word[corpus.tokens[feature.positions[0]]].any():
        return "symbol"
    return "word" if feature.width == 1 else "phrase"


def _warnings(corpus: Corpus, encoder: Encoder) -> Iterator[str]:
    frequent = np.argsort(-corpus.frequency * corpus.is_word)[:3000]
    frequent = frequent[corpus.is_word[frequent]]
    known = encoder.knows([corpus.vocabulary[number] for number in frequent])
    share = np.average(known, weights=corpus.frequency[frequent]) if len(frequent) else 1
    warnings = []
    if share < LEAST_KNOWN:
        warnings.append(
            f"The encoder knows only {share:.0%} of the words used, so it says little about their meaning. "
            f"For a language other than English, use the backbone {MULTILINGUAL_BACKBONE}."
        )
    if len(corpus) < 1000:
        warnings.append(f"With {len(corpus):,} distinct texts, only strong features can be found and judged.")
    for warning in warnings:
        log.warning(warning)
        yield warning
