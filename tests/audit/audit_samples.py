"""Made-up corpora and a stand-in encoder for the audit's tests."""

import random
import zlib
from functools import cache

import numpy as np

from ctl_lightning import Example
from ctl_lightning.shifts.lexicon import ADJECTIVES

FILLER = [
    f"{a}{b}{c}" for a in ("ba", "ke", "mo", "ti", "su") for b in ("la", "ne", "ri", "vo") for c in "dkmps"
]
SUBJECTS = {
    "pizza": "crust pepperoni mozzarella slice oven pizzeria dough toppings",
    "burger": "fries bun patty ketchup bacon hamburger cheeseburger pickles",
    "hotel": "room lobby suite bed pool reception motel resort",
    "coffee": "espresso latte cup barista beans cafe cappuccino tea",
    "salon": "hair nails stylist haircut shampoo manicure barber spa",
    "garage": "car tires mechanic brakes engine truck parking repair",
}


class HashEncoder:
    """Random vectors, so no word means like another. It knows the filler words and no others."""

    def __call__(self, words):
        return np.array([np.random.default_rng(zlib.crc32(w.encode())).normal(size=24) for w in words])

    def knows(self, words):
        return np.array([word in FILLER or word in ("the", "and") for word in words], dtype=bool)


@cache
def minilm():
    from ctl_lightning.encoders.word_encoder import WordEncoder

    return WordEncoder()


def noise(size, labels="ab", weights=None, seed=0):
    """Texts that say nothing about their labels."""
    rng = random.Random(seed)
    words = [*FILLER, *["the", "and"] * 10]
    return [
        Example(" ".join(rng.choices(words, k=rng.randint(12, 24))), rng.choices(labels, weights)[0])
        for _ in range(size)
    ]


def edited(examples, edit, chances, seed=1):
    """`edit(text, rng)` applied with the chance that `chances` gives each label."""
    rng = random.Random(seed)
    return [
        e._replace(text=edit(e.text, rng)) if rng.random() < chances.get(e.label, 0) else e for e in examples
    ]


def reviews(size, seed=0):
    """Reviews whose label is in their adjectives, on subjects that have nothing to do with it."""
    rng = random.Random(seed)
    examples = []
    for _ in range(size):
        positive, subject = rng.random() < 0.5, rng.choice(list(SUBJECTS))
        nouns = [subject, subject, subject, *SUBJECTS[subject].split()]
        clauses = [
            f"the {rng.choice(nouns)} {rng.choice(['was', 'is', 'seemed'])} "
            f"{rng.choice(ADJECTIVES[positive == (rng.random() < 0.9)])}."
            for _ in range(rng.randint(3, 5))
        ]
        examples.append(Example(" ".join(clauses).replace(". ", " and ", 1), "pos" if positive else "neg"))
    return examples


def by_name(findings):
    return {finding.feature: finding for finding in findings}
