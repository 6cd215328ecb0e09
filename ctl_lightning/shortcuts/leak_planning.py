"""The templates' part in an audit and in a plan."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ctl_lightning.core.examples import Example, label_counts
from ctl_lightning.shortcuts import slots
from ctl_lightning.shortcuts.finding import Finding
from ctl_lightning.shortcuts.patterns import TOKEN, WHOLES, erase, holds, is_word, part_of
from ctl_lightning.shortcuts.search import Survey
from ctl_lightning.shortcuts.templates.leak import Leak
from ctl_lightning.shortcuts.templates.peeling import find_leaks

_SAMPLE = 500


def survey_with_leaks(examples: Sequence[Example], search: Callable[[Sequence[Example]], Survey]) -> Survey:
    """The words are judged in what the templates leave."""
    leaks, templates = find_leaks(examples)
    texts = [example.text for example in examples]
    if templates and all(map(_is_phrase, templates)):
        # A phrase that is erased wherever it stands needs no template.
        survey = search(examples)
        if not any(_leave_a_trace(texts, own, survey.shortcuts) for own in templates):
            return replace(survey, leaks=leaks)
    survey = search(
        [e._replace(text=text) for e, text in zip(examples, erase(texts, templates), strict=True)]
    )
    findings = [*_findings(examples, leaks, templates), *survey.findings]
    return replace(survey, findings=findings, leaks=leaks, templates=templates)


def around(listed: Sequence[str], examples: Sequence[Example]) -> list[str]:
    """The leaks that a user's list erases only a part of, so that what is left would still give the label away."""
    cues = [name for name in listed if name not in WHOLES]
    if not cues or any(map(slots.is_template, cues)):
        return []
    templates, texts = find_leaks(examples)[1], [example.text for example in examples[:_SAMPLE]]
    for template in templates:
        parts = [part for text in texts if (part := part_of(text, template))]
        is_touched = parts and np.any([holds(parts, cue) for cue in cues], axis=0).mean() > 0.5
        if is_touched and _leave_a_trace(texts, template, cues):
            return templates
    return []


def _is_phrase(template: str) -> bool:
    return not any(slot in template for slot in (slots.NAME, slots.TEXT, slots.LINES, slots.HEADER))


def _leave_a_trace(texts: Sequence[str], template: str, names: Sequence[str]) -> bool:
    """A single mark is erased with its cue."""
    parts = [part for text in texts[:_SAMPLE] if (part := part_of(text, template))]
    left = [TOKEN.findall(part) for part in erase(parts, names)]
    return not left or sum(len(own) > 1 or any(map(is_word, own)) for own in left) > 0.2 * len(left)


def _findings(examples: Sequence[Example], leaks: list[Leak], templates: list[str]) -> Iterator[Finding]:
    texts, sizes = [example.text for example in examples], label_counts(examples)
    order = templates or [leak.template for leak in leaks]
    for leak in leaks:
        rows = np.flatnonzero(holds(erase(texts, order[: order.index(leak.template)]), leak.template))
        counts = label_counts(examples[row] for row in rows.tolist())
        if not counts:
            continue
        label = max(sorted(counts), key=lambda name: counts[name] / (sizes[name] + 10))
        share, prior = counts[label] / len(rows), sizes[label] / len(examples)
        z = float((share - prior) / np.sqrt(max(prior * (1 - prior), 1e-9) / len(rows)))
        found = Finding(
            leak.template, "template", len(rows), label, share, z, "text", rows, action=leak.action
        )
        evidence = f"It stands in the same place in many texts, and alone it is right on {leak.accuracy:.0%}."
        doubt = None if templates else "The rest of the texts does not tell the label."
        yield found.judged("template", "shortcut", evidence, leak.template, doubt)
