"""Texts that occur more than once, case and spacing aside, and the labels of their copies."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ctl_lightning.core.examples import Example
from ctl_lightning.core.splitting import text_key


def find_repeats(examples: Sequence[Example]) -> list[tuple[Example, Counter[str]]]:
    """Each such text with the counts of its labels, the most repeated first."""
    copies: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        copies[text_key(example)].append(example)
    repeated = sorted((same for same in copies.values() if len(same) > 1), key=len, reverse=True)
    return [(same[0], Counter(example.label for example in same)) for same in repeated]
