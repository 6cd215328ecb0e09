"""A set of interchangeable words, and the expressions that find and merge its members.

Like those of `patterns`, they run both in `regex` and in a tokenizer's normalizer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any

import regex

from ctl_lightning.core.examples import Example
from ctl_lightning.shortcuts.patterns import LETTER, escaped, fold

#: A stand-in that means the tokenizer's mask token: "some word stood here".
MASK = "<mask>"
# They add nothing to a group's name: "gay people" says what "gays" does.
_PEOPLE = "people person persons folk folks individual individuals"
_KINDS_OF_PEOPLE = f"""{_PEOPLE} man men woman women guy guys lady ladies boy boys girl girls kid kids child children
baby babies teen teens youth youths adult adults family families friend friends neighbor neighbors neighbour
neighbours community communities couple couples parent parents mother mothers father fathers sibling siblings brother
brothers sister sisters partner student students worker workers citizen citizens voter voters population race races"""
_PRONOUNS = "i you he she we they who"
# A capitalised word other than It, This, That, What and their like.
_NAME = r"(?-i:\b(?:[^\P{Lu}TW]\p{Ll}|[TW][a-gi-z])\p{Ll}{1,20})"
_COPULA = r"(?:\s(?:am|is|are|was|were)|\s?" + escaped("'") + "(?:m|s|re))"
_LONGEST_HASHTAG = 60
_LETTERS = regex.compile(f"{LETTER}+")
_GLUE = regex.compile(r"#|\b(?i:anti|non)")
_EDGE = f"(?!(?<={LETTER}){LETTER})"


@dataclass(frozen=True)
class WordSet:
    """Words and phrases that should be interchangeable, in any case.

    Attributes:
        name: That of the built-in set which it is, or is a part of; otherwise its own, or its first words.
        stand_in: What a model reads in place of each member.
        of_people: Members that count only where they describe people, as "black" does not in "black coffee".
        unlike: Words that are near the members, and must not be added.
        exact: Whether nothing is to be added.
        mention_counts: Whether holding some member may tell the label. Which member it is never may.
        near: The members that the encoder added for their meaning.
        forms: Those that it added as plurals or singulars.
    """

    name: str
    words: tuple[str, ...]
    stand_in: str
    of_people: tuple[str, ...] = ()
    unlike: tuple[str, ...] = ()
    exact: bool = False
    mention_counts: bool = False
    near: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()

    @property
    def members(self) -> tuple[str, ...]:
        return (*self.words, *self.of_people)

    @cached_property
    def expression(self) -> str:
        """A member counts beside a hyphen or an apostrophe too, as in "anti-Muslim" and "she's"."""
        always = any_of(self.words)
        if not self.of_people:
            return f"(?i:{always})"
        return f"(?i:{always}|{_glued(self)}|{_describing(self.of_people, always)})"

    def mentions(self, text: str) -> list[regex.Match[str]]:
        return list(self._compiled.finditer(text))

    def members_in(self, example: Example) -> set[str]:
        texts = [text for text in (example.text, example.pair) if text and self._may_be_in(text)]
        return {" ".join(fold(match[0]).split()) for text in texts for match in self.mentions(text)}

    def record(self) -> dict[str, Any]:
        """As checkpoints and results store it."""
        lists = {key: list(getattr(self, key)) for key in ("words", "of_people", "near")}
        return {"name": self.name, "stand_in": self.stand_in, "mention_counts": self.mention_counts, **lists}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "WordSet":
        fields: dict[str, Any] = {
            key: tuple(own) if isinstance(own, list) else own for key, own in record.items()
        }
        return cls(**fields)

    def _may_be_in(self, text: str) -> bool:
        """Many times quicker than the expression."""
        if "" in self._openings or _GLUE.search(text):
            return True
        return not self._openings.isdisjoint(_runs_of_letters(text))

    @cached_property
    def _openings(self) -> frozenset[str]:
        return frozenset(next(iter(_runs_of_letters(word)), "") for word in self.members)

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.expression)


def merges(sets: Sequence[WordSet], mask: str = MASK) -> list[tuple[str, str]]:
    """(expression, replacement) pairs that, applied in order, leave nothing to tell a set's members apart."""
    sets = _with_shared_stand_ins([replace(own, stand_in=own.stand_in.replace(MASK, mask)) for own in sets])
    # One set's phrase may hold another's word, as "New York" does "York".
    longest_first = sorted(sets, key=lambda own: -max(len(word.split()) for word in own.words))
    steps = [(f"(?i:{any_of(own.words)})", own.stand_in) for own in longest_first]
    # From here on, members are their stand-ins, so a context cannot depend on which one stood there.
    for own in (own for own in sets if own.of_people):
        word = any_of([own.stand_in])
        steps.append((f"(?i:{_glued(own)})", f" {own.stand_in} "))
        steps.append((f"(?i:{_describing(own.of_people, word, own.stand_in)})", own.stand_in))
        steps.append((f"(?i:{word}(?:[ -](?:{word}|{any_of(_PEOPLE.split())}))+)", own.stand_in))
    for stand_in in dict.fromkeys(own.stand_in for own in sets if _start_differently(own.members)):
        steps.append((rf"(?i:{any_of(['a', 'an'])}(?=\s+{any_of([stand_in])}))", article(stand_in)))
    return steps


def merged(texts: Iterable[str], sets: Sequence[WordSet], mask: str = MASK) -> list[str]:
    """The texts as a tokenizer that merges the sets reads them."""
    result = list(texts)
    for expression, stand_in in merges(sets, mask):
        pattern = regex.compile(expression)
        result = [pattern.sub(stand_in.replace("\\", r"\\"), text) for text in result]
    return result


def article(word: str) -> str:
    return "an" if fold(word)[:1] in "aeiou" else "a"


def other_number(word: str) -> list[str]:
    """What its plural or its singular may be, by the rules of English."""
    if len(word) < 3 or not (word.isascii() and word[-1].isalpha()):
        return []
    if word.endswith("man"):
        return [f"{word[:-3]}men", f"{word}s"]
    if word.endswith("y") and word[-2] not in "aeiou":
        return [f"{word[:-1]}ies"]
    if word.endswith("s") and not word.endswith("ss"):
        return [word[:-1]] * (len(word) > 3)
    return [word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")]


def _with_shared_stand_ins(sets: Sequence[WordSet]) -> list[WordSet]:
    """Sets that share a word, or of which one holds the other's stand-in, are one set."""
    result: list[WordSet] = []
    for own in sets:
        spelled = {*map(fold, (*own.members, own.stand_in))}
        joined = [o.stand_in for o in result if not spelled.isdisjoint(map(fold, (*o.members, o.stand_in)))]
        stand_in = next(iter(joined), own.stand_in)
        result = [replace(o, stand_in=stand_in) if o.stand_in in joined else o for o in result]
        result.append(replace(own, stand_in=stand_in))
    return result


@lru_cache(maxsize=1)  # One text goes to several sets in a row.
def _runs_of_letters(text: str) -> list[str]:
    return _LETTERS.findall(fold(text))


def _start_differently(words: Sequence[str]) -> bool:
    """If so, "an" would tell "an Asian" from "a Muslim"."""
    return len({*map(article, words)}) > 1


def _describing(words: Sequence[str], member: str, stand_in: str = "they") -> str:
    """The words before people, as in "black and white families", or said of people, as in "Anna is black"."""
    some, people = any_of(words), any_of(_KINDS_OF_PEOPLE.split())
    before = rf"{some}(?=(?:(?:\s+(?:and|or)\s+|[\s,-]+){some}){{0,3}}[\s-]+(?:{people}|{member}))"
    nouns = "|".join(f"{_PRONOUNS} {_KINDS_OF_PEOPLE}".split())
    subject = rf"(?:\b(?:{nouns})|{_NAME}|{''.join(map(escaped, fold(stand_in)))})"
    return rf"{before}|(?={some})(?<=(?:{subject}{_COPULA}|\bbeing)\s(?:not\s)?(?:an?\s)?){some}"


def _glued(own: WordSet) -> str:
    """Members in a hashtag, as in "#refugeeswelcome" and "#GayPride", or after a prefix, as in "antimuslim"."""
    # A short word is often part of another, as in "#romance", so capitals must set it apart.
    long = _tree(sorted({fold(word) for word in own.words if len(word) + word.endswith("s") > 4}))
    capitalised = rf"(?-i:(?=\p{{Lu}}\p{{Ll}})){_tree(sorted({*map(fold, own.members)}))}(?-i:(?!\p{{Ll}}))"
    in_hashtag = rf"(?:{long}|{capitalised})(?<=#\w{{1,{_LONGEST_HASHTAG}}})"
    return rf"{in_hashtag}|(?<=\banti|\bnon){long}{_EDGE}"


def any_of(words: Iterable[str]) -> str:
    """Whole words, longest first. In scripts without spaces they may stand anywhere."""
    return f"{_EDGE}{_tree(sorted({fold(word) for word in words}))}{_EDGE}"


def _tree(words: Sequence[str]) -> str:
    """Sorted words that share their beginnings, since a plain list of a thousand is slow to search for."""
    branches = [
        (r"[\s-]+" if first == " " else escaped(first)) + _tree([word[1:] for word in own])
        for first, own in groupby(filter(None, words), key=lambda word: word[0])
    ]
    if len(branches) <= 1 and not (branches and "" in words):
        return "".join(branches)
    return f"(?:{'|'.join(branches)})" + "?" * ("" in words)
