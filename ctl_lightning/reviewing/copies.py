"""Texts that are nearly the same and have different labels, in time linear in the data."""

from collections.abc import Sequence

from ctl_lightning.core.examples import Example
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.estimates.words import checksum

# The share of their words that two near copies have in common.
_ALIKE = 0.8
_BANDS, _MOST_COMPARED = 8, 8


def conflicting_copies(examples: Sequence[Example]) -> dict[int, int]:
    """For each row that has one, the row of such a copy. MinHash finds the candidates."""
    bags = [{word for word in bag if word[0].isalnum()} for bag in texts_of(examples).bags]
    found: dict[int, int] = {}
    for band in range(_BANDS):
        hashes = {
            word: checksum(word) * (2654435761 + 40503 * 2 * band**3) % 4294967291
            for word in set().union(*bags)
        }
        buckets: dict[tuple[int, ...], dict[str, list[int]]] = {}
        for row, bag in enumerate(bags):
            key = tuple(sorted(map(hashes.__getitem__, bag))[:3])
            buckets.setdefault(key, {}).setdefault(examples[row].label, []).append(row)
        for by_label in (own for key, own in buckets.items() if key and len(own) > 1):
            for label, rows in by_label.items():
                others = [
                    row for other, own in by_label.items() if other != label for row in own[:_MOST_COMPARED]
                ]
                for row in rows:
                    alike = [
                        own
                        for own in others
                        if len(bags[row] & bags[own]) >= _ALIKE * len(bags[row] | bags[own])
                    ]
                    if alike:
                        found.setdefault(row, alike[0])
    return found
