"""Real leaks, planted templates, and real sets that should be left alone."""

import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.cell import Cell, Counts
from benchmarks.field.corpora import SEED, f1, part, trained
from benchmarks.tasks import real, samples
from ctl_lightning import Example
from ctl_lightning.encoders.word_encoder import WordEncoder
from ctl_lightning.shortcuts import by_label, search
from ctl_lightning.shortcuts.patterns import erase
from ctl_lightning.shortcuts.templates.peeling import find_leaks

_NAMES = (
    "Ana Silva",
    "Wei Zhang",
    "Omar Haddad",
    "Jo Brown",
    "Lena Koch",
    "Ravi Rao",
    "Ida Berg",
    "Tom Reyes",
)
_CITIES = ("Lisbon", "Oslo", "Cape Town", "Lima", "Osaka", "Perth")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
#: Each with a place for the text, and for what tells the class. The search was not designed on
#: the byline, the disclaimer or the source line.
TEMPLATES = {
    "dateline": "{city} ({side} Wire) - {text}",
    "mail header": "From: {user}@example.com\nTo: {side}@example.com\nDate: {day}, {n} May 2021\n\n{text}",
    "signature": "{text}\n\nKind regards,\n{name}\n{side} Team | +1 555 01{n}",
    "ticket tag": "[Ticket #{n}{n} / {side}] {text}",
    "byline": "By {name}, {side} correspondent | {day} {n}:15\n{text}",
    "disclaimer": "{text}\n\nThis message was sent by the {side} desk of {city} and is confidential. "
    "If it is not meant for you, please delete it and tell the sender.",
    "markup": '<div class="{side}" id="p{n}"><p>{text}</p></div>',
    "source line": "{text} (Reporting by {name}; editing by the {side} desk)",
}


def cells(folder: Path) -> Iterator[Cell]:
    for corpus in ("isot", "newsgroups"):
        yield Cell(f"leak {corpus}", corpus, partial(_real_leak, folder, corpus))
    for kind in TEMPLATES:
        yield Cell(f"template {kind}", kind, partial(_planted, folder, kind))
    for name in real.SOURCES:
        yield Cell(f"untouched {name}", name, partial(_untouched, folder, name))


def _real_leak(folder: Path, corpus: str) -> Counts:
    (train, test), (bodies, test_bodies) = (
        [
            part(folder, corpus, domain, text_column=column)[:size]
            for domain, size in (("train", 1000), ("test", 300))
        ]
        for column in ("text", "body")
    )
    rng, leaks = (
        random.Random(SEED),
        [e.text[: max(e.text.find(b.text[:40]), 0)] for e, b in zip(test, test_bodies, strict=True)],
    )
    moved = [
        body._replace(
            text=rng.choice([leak for leak, e in zip(leaks, test, strict=True) if e.label != body.label])
            + body.text
        )
        for body in test_bodies
    ]
    ours, plain = (trained(train, size="small", shortcuts=own) for own in ("auto", "none"))
    encoder = WordEncoder()
    return {
        "templates": [own["template"] for own in ours.record.leaks],
        "with the leak": {"as is": f1(plain, test), "moved": f1(plain, moved)},
        "train": {"as is": f1(ours, test), "moved": f1(ours, moved)},
        "never had it": f1(trained(bodies, size="small"), test_bodies),
        "first finding": by_label.search(train, encoder).findings[0].kind,
        "seconds": {
            own.__module__.rpartition(".")[2]: _seconds(partial(own, train, WordEncoder()))
            for own in (search.search, by_label.search)
        },
    }


def _planted(folder: Path, kind: str) -> Counts:
    """In news of four classes, going with 90% of the labels."""
    rng, clean = random.Random(SEED), samples.draw(samples.load(folder, "ag_news"), 600, SEED)
    sides = dict(
        zip(sorted({e.label for e in clean}), ("North", "Harbour", "Central", "Valley"), strict=True)
    )

    def planted(example: Example) -> Example:
        side = sides[example.label] if rng.random() < 0.9 else rng.choice(list(sides.values()))
        name = rng.choice(_NAMES)
        slots = {
            "name": name,
            "user": name.split()[0].lower(),
            "city": rng.choice(_CITIES),
            "day": rng.choice(_DAYS),
            "n": rng.randrange(10, 29),
        }
        return example._replace(text=TEMPLATES[kind].format(text=example.text, side=side, **slots))

    examples = list(map(planted, clean))
    templates = find_leaks(examples)[1]
    left = erase([e.text for e in examples], templates)
    return {
        "templates": templates,
        "whole": sum(a.split() == e.text.split() for a, e in zip(left, clean, strict=True)) / len(clean),
    }


def _untouched(folder: Path, name: str) -> Counts:
    leaks, templates = find_leaks(real.training_set(folder, name))
    return {"templates": templates, "linear": leaks[0].linear if leaks else None}


def _seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return round(time.process_time() - start, 2)
