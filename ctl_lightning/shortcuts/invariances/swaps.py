"""One member of a set in place of another, with the grammar kept."""

import random
from collections.abc import Sequence

import regex

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.features.function_words import is_function_word
from ctl_lightning.shortcuts.invariances.word_set import WordSet, article
from ctl_lightning.shortcuts.patterns import fold

_ARTICLE = regex.compile(r"(?i)(?<!\w)an?(?=\s+$)")
_NEXT_WORD = regex.compile(r"\s*(\w*)")
# Each pronoun's counterpart before a noun, and elsewhere.
_PRONOUNS = {"her": ("his", "him"), "his": ("her", "hers"), "him": ("her", "her"), "hers": ("his", "his")}


def swapped(example: Example, parts: Sequence[WordSet], rng: random.Random) -> Example:
    """In each part, one member that the example holds becomes one that it lacks, in both texts of a pair alike."""
    for part in parts:
        if present := sorted(part.members_in(example)):
            old = rng.choice(present)
            others = [word for word in part.words if fold(word) != old]
            absent = [word for word in others if fold(word) not in present] or others
            alike = [word for word in absent if word.endswith("s") == old.endswith("s")] or absent
            new = rng.choice(alike or [old])
            text, pair = (own and _put(own, part, old, new) for own in (example.text, example.pair))
            example = example._replace(text=text or "", pair=pair)
    return example


def _put(text: str, part: WordSet, old: str, new: str) -> str:
    for match in reversed(part.mentions(text)):
        if " ".join(fold(match[0]).split()) == old:
            before, after = text[: match.start()], text[match.end() :]
            if old in _PRONOUNS and _PRONOUNS.keys() <= {*map(fold, part.words)}:
                following = fold(_NEXT_WORD.findall(after)[0])
                new = _PRONOUNS[old][not following or (is_function_word(following) and following != "own")]
            text = with_article(before, old, new) + cased_like(match[0], new) + after
    return text


def with_article(before: str, old: str, new: str) -> str:
    """What stands before a word, with "a" or "an" to suit the word that replaces it."""
    if article(old) == article(new):
        return before
    return _ARTICLE.sub(lambda match: cased_like(match[0], article(new)), before)


def cased_like(model: str, word: str) -> str:
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word[:1].upper() + word[1:] if model[:1].isupper() else word
