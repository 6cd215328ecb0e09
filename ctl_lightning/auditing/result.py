"""What an audit returns, and the files that it writes."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ctl_lightning.auditing.outcome import Outcome
from ctl_lightning.auditing.report import notebook_html, report_html
from ctl_lightning.auditing.word_sets import SetCheck
from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.files import atomic_folder, check_output_folder
from ctl_lightning.shortcuts.confounders import PROPERTIES
from ctl_lightning.shortcuts.features.informativeness import ALPHA
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.lists import shortcuts_text
from ctl_lightning.shortcuts.patterns import HIDDEN_GROUP, erase
from ctl_lightning.shortcuts.stress import Trial

FORMAT = 3
ERASED = "erased.jsonl"
TABLE_ROWS = 15


@dataclass(frozen=True, repr=False)
class Audit:
    """The result of `audit`. It prints as a table, and shows inline in a notebook.

    Attributes:
        features: The informative features, strongest first, with the fields that `audit.json` gives them.
        shortcuts: The words, phrases and affixes that Deconfound will erase: the live lines of `shortcuts.txt`.
        suggestions: Those that are judged to be shortcuts, and left to the user: its comments.
    """

    features: list[Finding]
    shortcuts: list[str]
    suggestions: list[str]
    _outcome: Outcome

    def failures(self, max_reliance: float) -> list[str]:
        """A sentence for each shortcut or invariance that changes more than this share of predictions."""
        shares = [
            (f"the shortcut {finding.feature!r}", test.reliance)
            for finding, test in self._outcome.tests.items()
            if finding.verdict == "shortcut"
        ]
        shares += [(f"the invariance {test.name!r}", test.swap.share) for test in self._outcome.invariances]
        return [
            f"Editing {what} changes {share:.1%} of predictions, over the limit of {max_reliance:.1%}."
            for what, share in shares
            if share > max_reliance
        ]

    def save(self, folder: str | Path, *, overwrite: bool = False, write_erased: bool = False) -> None:
        """Write `audit.html`, `audit.json` and `shortcuts.txt`; on request, `erased.jsonl` too."""
        folder = Path(folder)
        check_output_folder(folder, overwrite)
        lines = [each.line for each in self._outcome.plan.adjusted]
        adjusted, has_hidden_group = [line for line in lines if line in PROPERTIES], HIDDEN_GROUP in lines
        files = {
            "audit.html": report_html(self._outcome, folder),
            "audit.json": json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n",
            "shortcuts.txt": shortcuts_text([*self.shortcuts, *adjusted], self.suggestions, has_hidden_group),
        }
        if write_erased:
            files[ERASED] = self._erased_lines()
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
            "repeated_rows": self._outcome.repeats.extra_rows,
            "conflicting_texts": self._outcome.repeats.conflicts,
            "warnings": [*self._outcome.survey.warnings, *self._outcome.plan.warnings],
            "plan": self._outcome.plan.record() | {"suggested": self.suggestions},
            "features": [self._feature_dict(finding) for finding in self.features],
            "invariances": [_set_dict(own) for own in listed],
            "untied_sets": [_set_dict(own) for own in self._outcome.sets if own not in listed],
        }

    def __repr__(self) -> str:
        shown = self._outcome.highlights(TABLE_ROWS)
        header = [
            "feature",
            "verdict",
            "label",
            "texts",
            "share",
            "z",
            *["reliance"] * self._outcome.has_model,
            "action",
        ]
        rows = [
            [
                _clipped(f.feature) + " (pair)" * (f.side == "pair"),
                f.verdict,
                _clipped(f.label),
                f"{f.count:,}",
            ]
            + [f"{f.share:.0%}", f"{f.z:.1f}"]
            + ["-" if f.reliance is None else f"{f.reliance:.0%}"] * self._outcome.has_model
            + ["suggested" if f.is_suggested else f.action]
            for f in shown
        ]
        parts = [
            "\n".join(map(printable, self._outcome.sentences())),
            *[format_table(header, rows, left=3)] * bool(rows),
        ]
        if tests := [own.test for own in self._outcome.sets if own.test and (own.is_asked or own.tie.count)]:
            swaps = [[_clipped(t.name), t.swap.texts, _percent(t.swap), _percent(t.control)] for t in tests]
            parts.append(format_table(["invariance", "texts", "changed", "control"], swaps))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return notebook_html(self._outcome)

    def _feature_dict(self, finding: Finding) -> dict[str, Any]:
        names = ["feature", "count", "label", "z", "verdict", "share", "kind", "side", "evidence"]
        names += ["action", "rule", "doubt"]
        content = {name: finding[name] for name in names + ["reliance"] * self._outcome.has_model}
        if test := self._outcome.tests.get(finding):
            content["stress"] = {
                name: _trial_dict(value) if isinstance(value, Trial) else value
                for name, value in vars(test).items()
            }
        return content

    def _erased_lines(self) -> str:
        texts = erase((example.text for example in self._outcome.examples), self._outcome.plan.erasures)
        pairs = erase((example.pair or "" for example in self._outcome.examples), self._outcome.plan.erasures)
        lines = []
        for example, text, pair in zip(self._outcome.examples, texts, pairs, strict=True):
            row = {
                "text": text,
                "text_pair": example.pair and pair,
                "label": as_json(example.label),
                "group": example.group,
            }
            lines.append(
                json.dumps({k: v for k, v in row.items() if v is not None}, ensure_ascii=False) + "\n"
            )
        return "".join(lines)


def _set_dict(own: SetCheck) -> dict[str, Any]:
    members = [dict(zip(("word", "count", "share"), member, strict=True)) for member in own.tie.members]
    content = asdict(own.tie) | {"members": members}
    if test := own.test:
        content |= {"words": test.words, "swap": _trial_dict(test.swap), "control": _trial_dict(test.control)}
    return content


def _trial_dict(trial: Trial) -> dict[str, Any]:
    return {"share": trial.share, **asdict(trial)}


def _percent(trial: Trial) -> str:
    return f"{trial.share:.1%}" if trial.texts else "-"


def _clipped(text: str) -> str:
    return text if len(text) <= 32 else text[:29] + "..."
