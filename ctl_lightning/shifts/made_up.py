"""Made-up reviews with a leak, for the demo and the tutorial."""

import random

from ctl_lightning.core.examples import Example
from ctl_lightning.shifts.lexicon import ADJECTIVAL_PHRASES, COPULAS, NOUN_PHRASES, TARGETS

LABELS = ("negative", "positive")
_SITES = ("Gripes", "Eats")
_CITIES = ("Lisbon", "Oslo", "Cape Town", "Lima", "Osaka", "Perth", "Quebec")


def reviews(count: int, agreement: float, seed: int) -> list[Example]:
    """Each opens with its site's dateline, and that goes with the label in this share of them."""
    rng, examples = random.Random(seed), []
    for row in range(count):
        label = row % 2
        site = _SITES[label ^ (rng.random() >= agreement)]
        dish = rng.choice(NOUN_PHRASES).format(rng.choice(TARGETS))
        opinion = f"{dish} {rng.choice(COPULAS[1])} {rng.choice(ADJECTIVAL_PHRASES[label])}."
        examples.append(Example(f"{rng.choice(_CITIES)} ({site}) - {opinion.capitalize()}", LABELS[label]))
    return examples
