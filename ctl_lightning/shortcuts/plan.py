"""From examples and a policy to what is erased and adjusted for. `audit` shows a plan, and methods apply it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts import confounders, cue_model, patterns, price
from ctl_lightning.shortcuts import thresholds as t
from ctl_lightning.shortcuts.confounders import GROUP, Confounder
from ctl_lightning.shortcuts.evidence.leaks import leaks
from ctl_lightning.shortcuts.features.corpus import canonical_order
from ctl_lightning.shortcuts.features.informativeness import z_scores
from ctl_lightning.shortcuts.finding import Finding, shown
from ctl_lightning.shortcuts.invariances.word_set import WordSet, merged, merges
from ctl_lightning.shortcuts.patterns import HIDDEN_GROUP, WHOLES, is_unspaced
from ctl_lightning.shortcuts.remains import Remains, with_stranded_marks
from ctl_lightning.shortcuts.rules import UNREADABLE
from ctl_lightning.shortcuts.search import Survey
from ctl_lightning.shortcuts.slots import is_template
from ctl_lightning.shortcuts.templates.leak import Leak

# With fewer effective examples than this, an offset leaves little to learn from.
_FEW = 200
# A group settles the label if it makes nearly every example's own class this likely.
_SETTLED, _NEARLY_EVERY = 0.9, 0.995


@dataclass(frozen=True)
class Policy:
    """What the user and the method ask for. The defaults are Deconfound's.

    Attributes:
        listed: The user's shortcuts, which replace the audit's.
        erases: Whether cues are taken out of the texts, or only known.
        offset: Which confounders are adjusted for. `auto` takes those that the erased texts give away.
        invariances: The sets whose members are to be read alike.
    """

    listed: Sequence[str] | None = None
    use_groups: bool = True
    hidden_groups: bool = True
    erases: bool = True
    offset: Literal["auto", "all", "none"] = "auto"
    invariances: Sequence[WordSet] = ()


@dataclass(frozen=True)
class Plan:
    """What is done about the shortcuts.

    Attributes:
        erased: The cues that are taken out of every text.
        erasures: Those, and the same with any mark that they would strand.
        merged: The sets whose members are read as their stand-in.
        adjusted_for: The names of the confounders behind the offsets.
        offsets: For each example, log P(class | what is adjusted for).
        findings: The survey's, and any hidden group, each with its action under this plan.
    """

    audited: bool
    erased: list[str]
    erasures: list[str]
    merged: Sequence[WordSet]
    adjusted_for: list[str]
    offsets: np.ndarray
    findings: list[Finding]
    warnings: list[str]
    leaks: list[Leak]

    @property
    def acts(self) -> bool:
        return bool(self.erased or self.merged or self.adjusted_for)

    @property
    def is_complete(self) -> bool:
        """Whether shortcuts were looked for or named, and none that may matter is left alone."""
        left = (own for own in self.findings if own.action == "none" and own.may_matter(len(self.offsets)))
        return (self.audited or self.acts) and not any(left)

    @property
    def suggested(self) -> list[str]:
        """Lines that the user could add to a list of shortcuts."""
        return list(dict.fromkeys(finding.line for finding in self.findings if finding.is_suggested))

    def record(self) -> dict[str, Any]:
        """As checkpoints, results and `audit.json` store it."""
        record = {"audited": self.audited, "erased": self.erased, "adjusted_for": self.adjusted_for}
        merged = [own.record() for own in self.merged]
        return record | ({"invariances": merged} if merged else {})

    def rewrites(self, mask: str) -> list[tuple[str, str]]:
        """The (expression, replacement) pairs that a tokenizer applies to every text, in order."""
        if not self.merged:
            return patterns.erasures(self.erasures)
        # An affix hides its host from a set, and a template may hold a member. A
        # phrase must go whichever member it holds, so it goes last.
        affixes = [name for name in self.erasures if patterns.split_affix(name) or is_template(name)]
        phrases = merged((name for name in self.erasures if name not in affixes), self.merged, mask)
        return [*patterns.erasures(affixes), *merges(self.merged, mask), *patterns.erasures(phrases)]


def make_plan(
    examples: Sequence[Example], policy: Policy, survey: Survey | None, others: Sequence[Example] = ()
) -> Plan:
    """The plan depends on which examples there are, and not on their order.

    Args:
        survey: The audit of `examples`. A policy with a list needs none.
        others: Examples that get offsets too, after `examples`, and that have no say in the plan.
    """
    order = canonical_order(examples)
    rows = [*(examples[row] for row in order), *others]
    unsorted = np.append(np.argsort(order), np.arange(len(order), len(rows)))
    classes, labels = np.unique([example.label for example in rows[: len(order)]], return_inverse=True)
    audited = policy.listed is None
    lines = list(policy.listed if policy.listed is not None else survey.shortcuts if survey else [])

    cues = [confounders.cue(rows, line) for line in lines if line not in WHOLES and not is_template(line)]
    # A template has too few exceptions to train against, and erasing it whole is enough.
    erased = [*filter(is_template, lines), *(cue.name for cue in cues)] if policy.erases else []
    holders = {cue.name: [rows[row] for row in np.flatnonzero(cue.columns[: len(labels)])] for cue in cues}
    erasures = [
        *erased,
        *(
            marked
            for name in erased
            if name in holders
            for marked in with_stranded_marks(holders[name], name)
        ),
    ]
    remains = Remains(rows, erasures, policy.invariances)

    known = [*cues, *(confounders.groups(rows, labels) if policy.use_groups else [])]
    adjusted = _given_away(known, remains, labels) if policy.offset == "auto" else list(known)
    adjusted += confounders.mentions(policy.invariances, rows, labels)
    adjusted += [make(remains, labels) for line, make in confounders.PROPERTIES.items() if line in lines]
    hidden = []
    if policy.hidden_groups and policy.offset != "none" and (audited or HIDDEN_GROUP in lines):
        hidden = list(confounders.hidden(remains, labels, confounders.stacked(adjusted, len(rows))))
        adjusted += hidden if HIDDEN_GROUP in lines or (survey and survey.is_readable) else []
    adjusted = [] if policy.offset == "none" else adjusted
    offsets = cue_model.class_offsets(confounders.stacked(adjusted, len(rows)), labels, len(classes))

    warnings = list(_absent(holders))
    texts, templates = [row.text for row in rows], list(filter(is_template, lines))
    if templates and patterns.erase(texts, templates) == texts:
        warnings.append(f"No training text fits {shown(templates)}. Check its words and slots.")
    if policy.erases:
        warnings += _too_few_exceptions(known, adjusted, offsets, labels)
        if not audited and any(holders.values()):
            warnings += price.harm_of_list(Remains(rows, []), remains, labels, classes.tolist(), cues)
    found = [_hidden_finding(group, order, labels, classes) for group in hidden]
    names = [each.name for each in adjusted]
    acted = dict.fromkeys(names, "adjust") | dict.fromkeys(erased, "erase")
    findings = [_under_plan(f, acted, policy.listed) for f in [*(survey.findings if survey else []), *found]]
    findings.sort(key=Finding.rank)
    leaks = survey.leaks if survey else []
    return Plan(
        audited, erased, erasures, policy.invariances, names, offsets[unsorted], findings, warnings, leaks
    )


def _given_away(known: list[Confounder], remains: Remains, labels: np.ndarray) -> list[Confounder]:
    """For the others, erasing is enough, and an offset would only cost accuracy."""
    if not known:
        return []
    # Of a group's many columns, only what they say about the label matters.
    targets = [each.columns if each.columns.shape[1] == 1 else _chances(each, labels) for each in known]
    found = leaks(remains.words_and_neighbours, np.hstack(targets), labels)
    by_confounder = np.split(found, np.cumsum([target.shape[1] for target in targets])[:-1])
    return [each for each, own in zip(known, by_confounder, strict=True) if own.max() >= t.LEAK]


def _chances(confounder: Confounder, labels: np.ndarray) -> np.ndarray:
    return np.exp(cue_model.class_offsets(confounder.columns, labels, labels.max() + 1))


def _absent(holders: dict[str, list[Example]]) -> Iterator[str]:
    if absent := [name for name, own in holders.items() if not own]:
        starred = [f"*{name}*" for name in absent if is_unspaced(name) and "*" not in name][:1]
        hint = f" To find one inside a run of characters, write it as {shown(starred)}." * len(starred)
        yield f"No training text holds {shown(absent)}, other than inside a longer word. Check the spelling.{hint}"


def _too_few_exceptions(
    known: list[Confounder], adjusted: list[Confounder], offsets: np.ndarray, labels: np.ndarray
) -> Iterator[str]:
    groups = (_chances(each, labels)[range(len(labels)), labels] for each in known if each.name == GROUP)
    for chances in groups:
        if (chances > _SETTLED).mean() > _NEARLY_EVERY:
            yield (
                "The group settles the label, so no method can tell the two apart. Add examples in which a group "
                "has another label."
            )
    weights = cue_model.breaking_weights(offsets[: len(labels)], labels)
    if adjusted and (effective := weights.sum() ** 2 / (weights**2).sum()) < min(_FEW, len(weights) / 2):
        yield (
            f"So few examples go against the shortcuts that all count as about {effective:.0f}. "
            "Expect a weak model, and add such examples if you can."
        )


def _hidden_finding(group: Confounder, order: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> Finding:
    is_member = group.columns[: len(labels), 0] > 0.5
    votes = np.bincount(labels[is_member], minlength=len(classes)).astype(float)
    z = z_scores(votes, np.bincount(labels) / len(labels))
    found = Finding.of(group.name, "group", "text", np.sort(order[is_member]), votes, z, classes)
    evidence = (
        "The texts fall into two kinds that nothing names, and the label has words of its own within each."
    )
    return found.judged("hidden group", "shortcut", evidence, HIDDEN_GROUP, UNREADABLE)


def _under_plan(finding: Finding, acted: dict[str, Any], listed: Sequence[str] | None) -> Finding:
    """With the action that the plan takes, and the verdict that the user's list gives."""
    line = GROUP if finding.kind == "group" and not finding.line else finding.line
    action = acted.get(line) or acted.get(finding.feature, "none")
    finding = replace(finding, action=action)
    if action != "none":
        finding = replace(finding, doubt=None)
    own = f"The audit said {finding.verdict}: {finding.evidence}"
    if listed is not None and action != "none" and finding.verdict != "shortcut":
        return replace(finding, verdict="shortcut", rule="your list", evidence=f"It is on your list. {own}")
    if listed is not None and action == "none" and finding.is_erasable and finding.verdict == "shortcut":
        return replace(finding, verdict="unsure", rule="your list", evidence=f"It is not on your list. {own}")
    return finding
