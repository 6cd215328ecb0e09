"""The audit as HTML: one self-contained page, and a short table for notebooks."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from ctl_lightning.auditing import plot
from ctl_lightning.auditing.advice import training_command
from ctl_lightning.auditing.outcome import Outcome
from ctl_lightning.core.examples import Example, names_of
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.patterns import spans

CARDS = 4
UNSURE_CARDS = 3
TABLE_ROWS = 30
NOTEBOOK_ROWS = 20
CONTEXT = 70

# A text as runs of characters, each marked or not. The template escapes them.
Runs = list[tuple[str, bool]]


@dataclass(frozen=True)
class Excerpt:
    label: str
    runs: Runs


def report_html(audit: Outcome, folder: Path) -> str:
    survey, features = audit.survey, audit.findings
    return _render(
        "report.html.jinja",
        audit,
        source=audit.origin.file and Path(audit.origin.file).name,
        cards=CARDS,
        unsure=audit.worth_a_look[:UNSURE_CARDS],
        plan=audit.plan,
        strongest=features[:TABLE_ROWS],
        weaker=features[TABLE_ROWS:],
        excerpts=lambda finding: _excerpts(audit.examples, finding),
        difference=_difference,
        panels=plot.panels(survey, features),
        plot=plot,
        priors=survey.priors,
        survey=survey,
        tests=audit.tests,
        invariances=audit.invariances,
        repeats=audit.repeats,
        backbone=audit.backbone,
        command=training_command(audit.origin, folder, audit.backbone),
    )


def notebook_html(audit: Outcome) -> str:
    return _render(
        "notebook.html.jinja",
        audit,
        rows=audit.highlights(NOTEBOOK_ROWS),
        invariances=audit.invariances,
    )


def _render(template: str, audit: Outcome, **context: Any) -> str:
    common = {
        "summary": audit,
        "has_model": audit.has_model,
        "has_pairs": any(example.pair for example in audit.examples),
    }
    return _environment().get_template(template).render(**common, **context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"percent": _percent, "thousands": "{:,}".format}
    return environment


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def _excerpts(examples: list[Example], finding: Finding) -> list[Excerpt]:
    """Two texts that follow the feature's label, and one that does not."""
    holders = [examples[row] for row in finding.rows[:2000]]
    chosen = [e for e in holders if finding.goes_with(e.label)][:2] + [
        e for e in holders if not finding.goes_with(e.label)
    ][:1]
    texts = [example.text if finding.side == "text" else example.pair or "" for example in chosen]
    return [
        Excerpt(
            ", ".join(names_of(example.label)) or "(none)",
            _around(text, spans(text, finding.line) if finding.is_erasable else []),
        )
        for example, text in zip(chosen, texts, strict=True)
    ]


def _difference(text: str, other: str) -> Runs:
    """`text`, with the words that `other` lacks marked."""
    words = text.split()
    starts = [0]
    for word in words:
        starts.append(starts[-1] + len(word) + 1)
    changes = SequenceMatcher(None, words, other.split(), autojunk=False).get_opcodes()
    marks = [(starts[a], max(starts[b] - 1, starts[a])) for kind, a, b, _, _ in changes if kind != "equal"]
    return _around(" ".join(words), marks)


def _around(text: str, marks: list[tuple[int, int]]) -> Runs:
    """The stretch of text around the first mark, cut at spaces."""
    first, last = marks[0] if marks else (0, CONTEXT)
    start, end = max(first - CONTEXT, 0), last + CONTEXT
    if start:
        start = max(text.find(" ", start, first) + 1, start)
    if end < len(text) and " " in text[last:end]:
        end = text.rindex(" ", last, end)
    runs: Runs = [("\u2026" * bool(start), False)]
    for mark_start, mark_end in marks:
        if start <= mark_start < mark_end <= end:
            runs += [(text[start:mark_start], False), (text[mark_start:mark_end], True)]
            start = mark_end
    return [*runs, (text[start:end] + "\u2026" * (end < len(text)), False)]
