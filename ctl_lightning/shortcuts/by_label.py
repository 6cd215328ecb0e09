"""The audit and the plan for any examples. Where a text has several labels, each is set against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ctl_lightning.core.console import progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, has_several_labels, label_counts, names_of
from ctl_lightning.shortcuts import plan as one_plan
from ctl_lightning.shortcuts import search as one_search
from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.finding import Finding, quoted, without
from ctl_lightning.shortcuts.leak_planning import around, survey_with_leaks
from ctl_lightning.shortcuts.patterns import HIDDEN_GROUP
from ctl_lightning.shortcuts.plan import Plan, Policy
from ctl_lightning.shortcuts.search import Survey

MOST_LABELS = 100


def check_labels(examples: Sequence[Example]) -> None:
    if not has_several_labels(examples):
        one_search.check_labels(examples)
        return
    names = _varying(examples)
    require(names, "Every text has the same labels. An audit needs a label that some have and others lack.")
    require(
        len(names) <= MOST_LABELS,
        f"There are {len(names):,} labels, and with several for a text the audit's limit is {MOST_LABELS}. Audit "
        "some of them. To train without an audit, use SFT, or give Deconfound a list in shortcuts.",
    )


def search(examples: Sequence[Example], encoder: Encoder) -> Survey:
    check_labels(examples)
    return survey_with_leaks(examples, partial(_search_words, encoder=encoder))


def _search_words(examples: Sequence[Example], encoder: Encoder) -> Survey:
    if not has_several_labels(examples):
        return one_search.search(examples, encoder)
    parts = {
        name: one_search.search(_against_the_rest(examples, name), encoder)
        for name in progress(_varying(examples), desc="Labels")
    }
    findings = sorted((f for part in parts.values() for f in part.findings), key=lambda f: -f.z)
    first, warnings = next(iter(parts.values())), [w for part in parts.values() for w in part.warnings]
    findings, warnings = _sparing_evidence(findings, parts), list(dict.fromkeys(warnings))
    return replace(first, findings=findings, labels=list(parts), warnings=warnings, parts=parts)


def make_plan(
    examples: Sequence[Example], policy: Policy, survey: Survey | None, others: Sequence[Example] = ()
) -> Plan:
    """All labels read the same text, so what is erased for one is erased for all. Each has its own offset."""
    if policy.listed and policy.erases:
        policy = replace(policy, listed=[*around(policy.listed, examples), *policy.listed])
    if not has_several_labels(examples):
        return one_plan.make_plan(examples, policy, survey, others)
    # The rest of a label falls into kinds by its other labels, which would pass for hidden groups.
    policy = replace(policy, hidden_groups=policy.hidden_groups and HIDDEN_GROUP in (policy.listed or ()))
    plans = {
        name: one_plan.make_plan(
            _against_the_rest(examples, name), policy, survey, _against_the_rest(others, name)
        )
        for name in _varying(examples)
    }
    require(plans, "Every text has the same labels, so there is nothing to learn. Check the label column.")
    names = sorted(label_counts(examples))
    offsets = np.full((len(examples) + len(others), len(names), 2), np.log(0.5))
    findings = []
    for name, plan in plans.items():
        offsets[:, names.index(name)] = plan.offsets[:, :: 1 if without(name) < name else -1]
        findings += [finding for finding in plan.findings if finding.label in (name, without(name))]
    return replace(
        next(iter(plans.values())),
        adjusted_for=list(dict.fromkeys(name for plan in plans.values() for name in plan.adjusted_for)),
        offsets=offsets,
        findings=sorted(findings, key=Finding.rank),
        warnings=list(dict.fromkeys(warning for plan in plans.values() for warning in plan.warnings)),
    )


def _varying(examples: Sequence[Example]) -> list[str]:
    return sorted(name for name, count in label_counts(examples).items() if count < len(examples))


def _against_the_rest(examples: Sequence[Example], name: str) -> list[Example]:
    return [e._replace(label=name if name in names_of(e.label) else without(name)) for e in examples]


def _sparing_evidence(findings: list[Finding], names: dict[str, Survey]) -> list[Finding]:
    """A word that seems arbitrary against one label may be what tells another."""
    tells = {f.line: f.label for f in reversed(findings) if f.verdict == "content" and f.label in names}
    return [
        replace(f, action="none", doubt=f"It is evidence for the label {quoted([tells[f.line]])}.")
        if f.action == "erase" and f.line in tells
        else f
        for f in findings
    ]
