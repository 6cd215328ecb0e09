"""Stratified, seeded splits that keep the copies of a text on one side."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.examples import Example


def hold_out(examples: Sequence[Example], fraction: float, seed: int) -> tuple[list[Example], list[Example]]:
    """(kept, held out): `fraction` of each class, with every class on both sides, in the original order."""
    require(0 <= fraction < 1, f"The share to hold out must be at least 0 and below 1, not {fraction}.")
    if fraction == 0:
        return list(examples), []
    keys = [text_key(example) for example in examples]
    copies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, example in zip(keys, examples, strict=True):
        copies[key][example.label] += 1
    held = _choose_texts(copies, Counter(example.label for example in examples), fraction, seed)
    return (
        [example for key, example in zip(keys, examples, strict=True) if key not in held],
        [example for key, example in zip(keys, examples, strict=True) if key in held],
    )


def count_shared(examples: Iterable[Example], others: Iterable[Example]) -> int:
    """How many of `examples` repeat a text of `others`."""
    known = {text_key(example) for example in others}
    return sum(text_key(example) in known for example in examples)


def text_key(example: Example) -> str:
    """Equal for texts that an uncased tokenizer cannot tell apart."""
    return "\n".join(" ".join(text.casefold().split()) for text in (example.text, example.pair or ""))


def _choose_texts(
    copies: dict[str, Counter[str]], sizes: Counter[str], fraction: float, seed: int
) -> set[str]:
    quotas = {label: min(max(round(fraction * size), 1), size - 1) for label, size in sizes.items()}
    order = sorted(copies)  # so that the order of the file's rows does not matter
    random.Random(seed).shuffle(order)
    held: set[str] = set()
    taken: Counter[str] = Counter()
    for key in order:
        if all(taken[label] + count <= quotas[label] for label, count in copies[key].items()):
            held.add(key)
            taken.update(copies[key])

    # A class whose every text has more copies than its quota goes over the quota.
    too_small = []
    for label in sorted(sizes):
        if taken[label]:
            continue
        spare = [
            key
            for key in order
            if label in copies[key]
            and all(taken[other] + count < sizes[other] for other, count in copies[key].items())
        ]
        if not spare:
            too_small.append(label)
            continue
        key = min(spare, key=lambda key: copies[key].total())
        held.add(key)
        taken.update(copies[key])
    if too_small:
        raise _too_small(too_small, sizes)
    return held


def _too_small(labels: list[str], sizes: Counter[str]) -> UserError:
    named = ", ".join(f"{label!r} ({sizes[label]} row{'s' * (sizes[label] > 1)})" for label in labels[:5])
    more = f" and {len(labels) - 5} more" if len(labels) > 5 else ""
    subject = f"Class {named} is" if len(labels) == 1 else f"Classes {named}{more} are"
    return UserError(
        f"{subject} too small to split: each side needs a text of its own from every class. "
        "Add examples, correct the label, or remove those rows."
    )
