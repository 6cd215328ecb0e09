"""The audit as HTML: one self-contained page, and a short table for notebooks."""

import shlex
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from ctl_lightning.auditing import plot
from ctl_lightning.auditing.outcome import Outcome
from ctl_lightning.core.examples import Example, names_of
from ctl_lightning.core.pages import page
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.patterns import spans

CONTEXT = 70

# A text as runs of characters, each marked or not. The template escapes them.
Runs = list[tuple[str, bool]]


def report_html(audit: Outcome, folder: Path) -> str:
    """The page that is to lie in `folder`."""
    panels, command = plot.panels(audit.survey, audit.findings), _training_command(audit, folder)
    return _render("report", audit, panels=panels, command=command)


def notebook_html(audit: Outcome) -> str:
    """The sentences and the first features."""
    return _render("notebook", audit)


def _render(template: str, audit: Outcome, **context: Any) -> str:
    tools = {"excerpts": partial(_excerpts, audit.examples), "difference": _difference, "plot": plot}
    return "".join(page(f"auditing/{template}", **vars(audit), summary=audit, **tools, **context))


def _training_command(audit: Outcome, folder: Path) -> str:
    """With the columns that the audit was given."""
    columns = [part for name, column in audit.columns.items() for part in (f"--{name}", column)]
    options = ["--shortcuts", str(folder / "shortcuts.txt"), "--output", "runs/first"]
    return shlex.join(["ctl-lightning", "train", str(audit.file or "YOUR_FILE"), *columns, *options])


def _excerpts(examples: list[Example], finding: Finding) -> Iterator[tuple[str, Runs]]:
    """Two texts that follow the feature's label, and one that does not, each after its label."""
    holders = [examples[row] for row in finding.rows[:2000]]
    along = [example for example in holders if finding.goes_with(example.label)]
    against = [example for example in holders if not finding.goes_with(example.label)]
    for example in along[:2] + against[:1]:
        text = getattr(example, finding.side) or ""
        marks = spans(text, finding.line) if finding.is_erasable else []
        yield ", ".join(names_of(example.label)) or "(none)", _around(text, marks)


def _difference(text: str, other: str) -> Runs:
    """`text`, with the words that `other` lacks marked."""
    words = text.split()
    starts = [0, *accumulate(len(word) + 1 for word in words)]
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
