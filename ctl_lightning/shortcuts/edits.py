"""Small changes to a text, each about one feature, and the harmless changes that they are compared with."""

import random
from collections.abc import Sequence

import regex

from ctl_lightning.shortcuts.patterns import (
    TOKEN,
    erase,
    expression,
    is_word,
    literal,
    part_of,
    spans,
    split_affix,
)
from ctl_lightning.shortcuts.slots import START

_CHUNK = regex.compile(r"\S+")


def remove(text: str, name: str) -> str:
    return erase([text], [name])[0]


def swap(text: str, name: str, replacement: str) -> str:
    """Put `replacement` wherever the name is, keeping an initial capital."""

    def spelled(match: regex.Match[str]) -> str:
        return replacement[:1].upper() + replacement[1:] if match[0][0].isupper() else replacement

    return regex.sub(expression(name), spelled, text)


def with_templates_moved(
    texts: Sequence[str], labels: Sequence[object], templates: Sequence[str]
) -> list[str]:
    """Each text with the templates of a text of another label, in place of its own."""
    rng, moved = random.Random(0), erase(texts, templates)
    others = {label: [row for row, own in enumerate(labels) if own != label] for label in set(labels)}
    donors = [texts[rng.choice(others[label] or [row])] for row, label in enumerate(labels)]
    for inner, name in reversed(list(enumerate(templates))):
        for row, donor in enumerate(erase(donors, templates[:inner])):
            if part := part_of(donor, name):
                moved[row] = f"{part} {moved[row]}" if name.startswith(START) else f"{moved[row]} {part}"
    return moved


def spelling(donor: str, name: str) -> str:
    """The name as a text that holds it writes it: with real digits, and without an affix's star."""
    found = spans(donor, name)
    return donor[slice(*found[0])] if found else literal(name)


def insert(text: str, name: str, donor: str, rng: random.Random, stand_in: str | None = None) -> str:
    """Put the name into `text` the way `donor` has it: glued to the same words, or as far along.

    With `stand_in`, that goes in instead.
    """
    found = spans(donor, name) or [(0, 0)]
    added = stand_in or spelling(donor, name)
    if not (affix := split_affix(name)):
        before, after = len(donor[: found[0][0]].split()), len(donor[found[0][1] :].split())
        chunks = text.split()
        chunks.insert(round(len(chunks) * before / max(before + after, 1)), added)
        return " ".join(chunks)
    words = [match for match in TOKEN.finditer(text) if is_word(match[0])]
    bare_donor = {match[0].lower() for match in TOKEN.finditer(donor) if spans(match[0], name)}
    hosts = {remove(word, name) for word in bare_donor}
    chosen = [match for match in words if match[0].lower() in hosts] or rng.sample(words, min(1, len(words)))
    for match in reversed(chosen):
        at = match.start() if affix[0] else match.end()
        text = text[:at] + added + text[at:]
    return text


def remove_others(text: str, name: str, rng: random.Random, spared: Sequence[str] = ()) -> str:
    """The control for `remove`: drop as many words at random, outside it and the `spared` names."""
    chunks = list(_CHUNK.finditer(text))

    def outside(names: Sequence[str]) -> list[regex.Match[str]]:
        kept = [span for kept_name in names for span in spans(text, kept_name)]
        return [c for c in chunks if not any(start < c.end() and c.start() < end for start, end in kept)]

    others = outside([name, *spared])
    size = min(len(chunks) - len(outside([name])), max(len(others) - 1, 0))
    dropped = {chunk.start() for chunk in rng.sample(others, size)}
    return " ".join(chunk[0] for chunk in chunks if chunk.start() not in dropped)


def ordinary_words(texts: Sequence[str], informative: set[str], rng: random.Random) -> list[str]:
    """Words of the texts that predict no label, as often as they occur, for the control of `insert`."""
    sample = rng.sample(texts, min(len(texts), 200))
    words = [word for text in sample for word in text.lower().split() if is_word(word)]
    return [word for word in words if word not in informative] or words
