"""Stratified, seeded splits that keep the copies of a text on one side."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, label_counts, names_of


def hold_out(examples: Sequence[Example], fraction: float, seed: int) -> tuple[list[Example], list[Example]]:
    """(kept, held out): `fraction` of each class, in the original order. A class too small to split is kept.

    A text with several labels counts as its rarest.
    """
    require(0 <= fraction < 1, f"The share to hold out must be at least 0 and below 1, not {fraction}.")
    if fraction == 0:
        return list(examples), []
    keys, sizes = [text_key(example) for example in examples], label_counts(examples)
    classes = [min(names_of(example.label), key=sizes.__getitem__, default="") for example in examples]
    copies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for key, label in zip(keys, classes, strict=True):
        copies[key][label] += 1
    held = _choose_texts(copies, Counter(classes), fraction, seed)
    rows = list(zip(keys, examples, strict=True))
    known = label_counts(example for key, example in rows if key not in held).keys()
    held -= {key for key, example in rows if not known >= set(names_of(example.label))}
    return [e for key, e in rows if key not in held], [e for key, e in rows if key in held]


def folds_of(examples: Sequence[Example], count: int = 5) -> list[int]:
    """For cross-validation, each example's fold. Classes are dealt evenly, and a text's copies stay together."""
    keys, sizes = [text_key(example) for example in examples], label_counts(examples)
    classes = [min(names_of(example.label), key=sizes.__getitem__, default="") for example in examples]
    class_of = dict(zip(keys, classes, strict=True))
    fold_of = {key: place % count for place, key in enumerate(sorted(class_of, key=class_of.__getitem__))}
    return [fold_of[key] for key in keys]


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
            continue
        key = min(spare, key=lambda key: copies[key].total())
        held.add(key)
        taken.update(copies[key])
    return held
