"""What an audit returns, and the files that it writes."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ctl_lightning.auditing.outcome import Outcome
from ctl_lightning.auditing.report import notebook_html, report_html
from ctl_lightning.auditing.word_sets import SetCheck
from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.files import atomic_folder, check_output_folder
from ctl_lightning.shortcuts.confounders import HIDDEN, PROPERTIES
from ctl_lightning.shortcuts.features.informativeness import ALPHA
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.lists import shortcuts_text
from ctl_lightning.shortcuts.remains import Remains
from ctl_lightning.shortcuts.stress import Trial

FORMAT = 4
ERASED = "erased.jsonl"
TABLE_ROWS = 15
_FIELDS = "feature count label z verdict share kind side evidence action rule doubt".split()  # noqa: SIM905


class Audit:
    """The result of `audit`. It prints as a table, and shows inline in a notebook.

    Attributes:
        features: The informative features, strongest first, with the fields that `audit.json` gives them.
        shortcuts: The words, phrases and affixes that Deconfound will erase: the live lines of `shortcuts.txt`.
        suggestions: Those that are judged to be shortcuts, and left to the user: its comments.
    """

    def __init__(self, outcome: Outcome) -> None:
        self._outcome, self.features = outcome, outcome.findings
        self.shortcuts, self.suggestions = outcome.plan.erased, outcome.plan.suggested

    def failures(self, max_reliance: float) -> list[str]:
        """A sentence for each possible shortcut or invariance that may change more than this share of predictions."""
        trials = {
            f"the {'possible ' * (finding.verdict == 'unsure')}shortcut {finding.feature!r}": test.worst
            for finding, test in self._outcome.tests.items()
            if finding.may_matter(len(self._outcome.examples))
        }
        trials |= {f"the invariance {test.name!r}": test.swap for test in self._outcome.invariances}
        return [_failure(what, own, max_reliance) for what, own in trials.items() if own.high > max_reliance]

    def save(self, folder: str | Path, *, overwrite: bool = False, write_erased: bool = False) -> None:
        """Write `audit.html`, `audit.json` and `shortcuts.txt`; on request, `erased.jsonl` too."""
        folder = Path(folder)
        check_output_folder(folder, overwrite)
        names = self._outcome.plan.adjusted_for
        adjusted = [name for name in names if name in PROPERTIES]
        has_hidden_group = any(name.startswith(HIDDEN) for name in names)
        files = {
            "audit.html": report_html(self._outcome, folder),
            "audit.json": json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n",
            "shortcuts.txt": shortcuts_text([*self.shortcuts, *adjusted], self.suggestions, has_hidden_group),
        }
        if write_erased:
            files[ERASED] = "".join(self._erased_lines())
        with atomic_folder(folder) as scratch:
            for name, text in files.items():
                (scratch / name).write_text(text, encoding="utf-8")

    def to_dict(self) -> dict[str, Any]:
        """The content of `audit.json`."""
        significance = self._outcome.survey.significance
        listed = [own for own in self._outcome.sets if own.is_asked]
        listed += [own for own in self._outcome.tied if not own.is_asked]
        return {
            "format": FORMAT,
            "rows": len(self._outcome.examples),
            "priors": self._outcome.survey.priors,
            "backbone": self._outcome.backbone,
            "alpha": ALPHA,
            "features_tested": significance.features,
            "critical_z": significance.critical_z,
            "repeated_rows": self._outcome.repeated_rows,
            "conflicting_texts": len(self._outcome.conflicts),
            "warnings": [*self._outcome.survey.warnings, *self._outcome.plan.warnings],
            "plan": self._outcome.plan.record() | {"suggested": self.suggestions},
            "leaks": [
                asdict(leak) | {"model": self._outcome.scores_with_leaks or None}
                for leak in self._outcome.survey.leaks
            ],
            "features": [self._feature_dict(finding) for finding in self.features],
            "invariances": [_set_dict(own) for own in listed],
            "untied_sets": [_set_dict(own) for own in self._outcome.sets if own not in listed],
        }

    def __repr__(self) -> str:
        parts = ["\n".join(map(printable, self._outcome.sentences()))]
        rows = [self._row(finding) for finding in self._outcome.highlights(TABLE_ROWS)]
        if rows:
            parts.append(format_table(list(rows[0]), [list(row.values()) for row in rows], left=3))
        if tests := [own.test for own in self._outcome.sets if own.test and (own.is_asked or own.tie.count)]:
            swaps = [[_clipped(t.name), t.swap.texts, _percent(t.swap), _percent(t.control)] for t in tests]
            parts.append(format_table(["invariance", "texts", "changed", "control"], swaps))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return notebook_html(self._outcome)

    def _row(self, f: Finding) -> dict[str, str]:
        name = _clipped(f.feature) + " (pair)" * (f.side == "pair")
        row = {"feature": name, "verdict": f.verdict, "label": _clipped(f.label), "texts": f"{f.count:,}"}
        row |= {"share": f"{f.share:.0%}", "z": f"{f.z:.1f}"}
        if self._outcome.has_model:
            row["reliance"] = "-" if f.reliance is None else f"{f.reliance:.0%}"
        return row | {"action": "suggested" if f.is_suggested else f.action}

    def _feature_dict(self, finding: Finding) -> dict[str, Any]:
        content = {name: finding[name] for name in _FIELDS + ["reliance"] * self._outcome.has_model}
        if finding in self._outcome.tests:
            content["stress"] = asdict(self._outcome.tests[finding])
        return content

    def _erased_lines(self) -> Iterator[str]:
        examples = self._outcome.examples
        sides = Remains(examples, self._outcome.plan.erasures).texts
        for example, *texts in zip(examples, *sides, strict=True):
            row = dict(zip(("text", "text_pair"), texts, strict=False)) | {"label": as_json(example.label)}
            if example.group is not None:
                row["group"] = example.group
            yield json.dumps(row, ensure_ascii=False) + "\n"


def _failure(what: str, trial: Trial, limit: float) -> str:
    if not trial.texts:
        return f"No text holds {what}, so nothing tested it. Audit texts that hold it."
    found = f"Editing {what} changes {trial.share:.1%} of predictions"
    if trial.share > limit:
        return f"{found}, over the limit of {limit:.1%}."
    return (
        f"{found}; but on {trial.texts:,} texts that may be up to {trial.high:.1%}, over the limit of {limit:.1%}. "
        "Audit more texts that hold it, or raise --stress_texts."
    )


def _set_dict(own: SetCheck) -> dict[str, Any]:
    members = [dict(zip(("word", "count", "share"), member, strict=True)) for member in own.tie.members]
    content = asdict(own.tie) | {"members": members}
    if own.test:
        content |= asdict(own.test)
    return content


def _percent(trial: Trial) -> str:
    return f"{trial.share:.1%}" if trial.texts else "-"


def _clipped(text: str) -> str:
    return text if len(text) <= 32 else text[:29] + "..."
