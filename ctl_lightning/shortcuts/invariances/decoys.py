"""Putting a set's stand-in into training texts of every label, so that a model meets it where it means nothing.

The offset evens out the texts that name a group, but cannot supply the kinds that are missing: short, harmless ones.
"""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex

from ctl_lightning.core.examples import Example, label_counts, names_of
from ctl_lightning.shortcuts.features.function_words import is_function_word
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.patterns import LETTER, fold

# Decoys are added until this share of the texts holds a member. More would cost recall.
_HOLDING = 0.35
# In a label that is short of mentions, this share of them is cut to the decoy's sentence.
_CUT = 0.5
# A word stays if the other texts that hold it raise its text's label's log-odds by this much.
_TELLS = 0.5
# Later characters may lie past `max_length`.
_OPENING = 250
_WORD = regex.compile(rf"\b{LETTER}{{3,}}\b(?!['\u2019])")
_SENTENCE_END = regex.compile(r"(?<=[.!?])\s+")


def with_decoys(examples: Sequence[Example], sets: Sequence[WordSet], seed: int) -> list[Example]:
    """A member replaces one word that does not tell the text's label. Pairs are left as they are."""
    result, sets = list(examples), [own for own in sets if not own.mention_counts]
    if not sets or any(example.pair is not None for example in examples):
        return result
    rng, sizes = random.Random(seed), label_counts(examples)
    bags = [set(_WORD.findall(fold(example.text))) for example in examples]
    texts = Counter(word for bag in bags for word in bag)
    votes = Counter(
        (w, n) for e, bag in zip(examples, bags, strict=True) for n in names_of(e.label) for w in bag
    )

    def tells(word: str, label: str) -> bool:
        prior, own = sizes[label] / len(examples), votes[word, label] - 1
        return (own + 2 * prior) * (1 - prior) > np.exp(_TELLS) * prior * (
            texts[word] - 1 - own + 2 * (1 - prior)
        )

    holders = [[bool(own.members_in(example)) for own in sets] for example in examples]
    rare = [_labels_short_of(examples, own) for own in np.array(holders).T]
    held = np.any(holders, axis=1)
    given = (_HOLDING - held.mean()) / max(1 - held.mean(), 1e-9)
    for row, example in enumerate(examples):
        chosen = rng.randrange(len(sets))
        if held[row] or rng.random() >= given:
            continue
        words = (word for word in _WORD.finditer(example.text) if word.start() < _OPENING)
        free = [
            word
            for word in words
            if not is_function_word(folded := fold(word[0]))
            and not any(tells(folded, n) for n in names_of(example.label))
        ]
        if free:
            word = rng.choice(free)
            before, after = example.text[: word.start()], example.text[word.end() :]
            if example.label in rare[chosen] and rng.random() < _CUT:
                before, after = _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]
            result[row] = example._replace(text=before + sets[chosen].words[0] + after)
    return result


def _labels_short_of(examples: Sequence[Example], held: np.ndarray) -> set[str]:
    """The labels whose texts hold a member less often than all do, as the harmless ones in moderation."""
    labels = np.array([example.label for example in examples])
    return {str(label) for label in np.unique(labels) if held[labels == label].mean() < held.mean()}
