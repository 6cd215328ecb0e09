"""What a feature's name means: how texts are cut into tokens, and the expression that finds the name.

A name is a word or a phrase (`sent from my phone`), a glued suffix (`*xxxxx`) or a glued prefix (`zq*`).
`<number>` stands for any run of digits. A name that begins with `<start>` or `<break>`, or ends with `<end>`, is a
template, and may hold any of the `slots`. Double quotes make a name literal (`"*sponsored*"`).

A word or phrase is never found inside another word: not in `non-toxic`, `3.10` or `東京都`. In scripts that
are written without spaces, stars on both sides (`*京都*`) lift that.

The expressions use only what both `regex` and the Oniguruma engine of `tokenizers` understand, and they
ignore case, so a tokenizer's normalizer can erase exactly what the audit counted.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import regex

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.shortcuts import slots
from ctl_lightning.shortcuts.slots import NUMBER

# Names in a list that stand for no text.
LENGTH, CAPITALS, HIDDEN_GROUP = WHOLES = ("<length>", "<capitals>", "<hidden group>")

# Scripts that are written without spaces give one token a character, so their words are found as phrases.
_SCRIPTS = (r"\p{Han}", r"\p{Hiragana}", r"\p{Katakana}" + "\u30fc", r"\p{Thai}")
LETTER = rf"[^\W_{''.join(_SCRIPTS)}]"
_APOSTROPHE = "['\u2019]"
_JOINER = "[-\u2010\u2011_.@'\u2019]"
_NO_ENTITY = r"(?!\w{2,8};)"
_WORD = rf"{LETTER}+(?:(?:{_JOINER}|&{_NO_ENTITY}|(?<=\d)[,:/](?=\d)){LETTER}+)*"
# The places inside a `_WORD`: between letters, and on either side of what joins them.
_INSIDE = (
    rf"(?<={LETTER})(?:{_JOINER}|&{_NO_ENTITY})?{LETTER}|(?<={LETTER}{_JOINER}){LETTER}"
    rf"|(?<={LETTER}&){_NO_ENTITY}{LETTER}|(?<=\d)[,:/]\d|(?<=\d[,:/])\d"
)
_BOUNDARY = f"(?!{_INSIDE})"
# With no spaces to go by, a word is taken to end only where the script changes.
_SCRIPT_BOUNDARY = f"(?!{'|'.join(f'(?<=[{script}])[{script}]' for script in _SCRIPTS)})"
_SPECIAL = frozenset(r"\.^$*+?()[]{}|")

TOKEN = regex.compile(rf"{_WORD}|\S")
_NAME_PIECE = regex.compile(rf"{NUMBER}|{LETTER}+(?:{_APOSTROPHE}{LETTER}+)*|\S")
_TEMPLATE_PIECE = regex.compile(rf"{'|'.join(slots.EXPRESSIONS)}|{TOKEN.pattern}")
_SPACE, _MOST_SLOTS = r"\s{0,20}?", 8
_WHOLE_WORD = regex.compile(_WORD)
_UNSPACED = regex.compile(f"[{''.join(_SCRIPTS)}]")
# Hardly a word has five Chinese characters, so these are a phrase wherever they stand.
_LONGER_THAN_A_WORD = regex.compile(r"(?:\p{Han}\P{Han}*){5}")


def fold(text: str) -> str:
    """The text as features are counted in it. Its length is kept, so offsets hold for the original."""
    return text.replace("\u0130", "i").lower().replace("\u2019", "'")


def tokenize(text: str) -> list[str]:
    return TOKEN.findall(fold(text))


def is_word(token: str) -> bool:
    return _WHOLE_WORD.fullmatch(token) is not None


def split_affix(name: str) -> tuple[str, str] | None:
    """(prefix, suffix), one of them empty, if the name is that of a glued affix."""
    if name.startswith("*") and is_word(name[1:]):
        return "", name[1:]
    if name.endswith("*") and is_word(name[:-1]):
        return name[:-1], ""
    return None


def is_unspaced(text: str) -> bool:
    return _UNSPACED.search(text) is not None


def phrase_name(phrase: str) -> str:
    """The name of a literal phrase: itself, in quotes where it would read as something else."""
    is_comment = phrase == "#" or phrase.startswith("# ")
    return (
        f'"{phrase}"'
        if literal(phrase) != phrase or is_comment or phrase in WHOLES or slots.is_template(phrase)
        else phrase
    )


def literal(name: str) -> str:
    """The characters that a name stands for, with no quotes and no stars."""
    return name[1:-1] if _is_quoted(name) or _is_starred(name) else "".join(split_affix(name) or (name,))


@lru_cache(maxsize=4096)
def expression(name: str) -> str:
    """The regular expression for one name. For an affix it matches the affix alone, not its host."""
    if slots.is_template(name):
        return _template_expression(name)
    if affix := split_affix(fold(name)):
        prefix, suffix = map(escaped, affix)
        if prefix:
            return rf"(?i:{_BOUNDARY}{prefix}(?={LETTER}))"
        # "the" takes a suffix also in "over-the-top".
        return rf"(?i:(?<={LETTER}){suffix}(?!{LETTER}))"
    pieces = list(_NAME_PIECE.finditer(fold(literal(name))))
    if not pieces:
        raise UserError(f"The shortcut {name!r} is blank. Give a word, a phrase or an affix such as *xxxxx.")
    gaps = ["", *map(_gap, pieces, pieces[1:])]
    body = "".join(
        gap + (r"\d+" if piece[0] == NUMBER else escaped(piece[0]))
        for gap, piece in zip(gaps, pieces, strict=True)
    )
    keeps_to_words = is_unspaced(name) and not (_is_starred(name) or _LONGER_THAN_A_WORD.search(name))
    boundary = _BOUNDARY + _SCRIPT_BOUNDARY * keeps_to_words
    return f"(?i:{boundary}{body}{boundary})"


def erasures(names: Iterable[str]) -> list[tuple[str, str]]:
    """(expression, replacement) pairs that erase the names when applied in order.

    Templates go first, as they are listed, since one may lie inside another. Then the longest name goes first.

    A phrase leaves a space, so that its neighbours do not fuse; an affix leaves its host whole.
    """
    names = list(dict.fromkeys(names))
    templates = list(filter(slots.is_template, names))
    ordered = templates + sorted(set(names) - set(templates), key=lambda name: (-len(literal(name)), name))
    return [(expression(name), "" if split_affix(name) else " ") for name in ordered]


def erase(texts: Iterable[str], names: Iterable[str]) -> list[str]:
    """The texts with the names erased. A text that held none comes back unchanged."""
    steps = [(regex.compile(pattern), replacement) for pattern, replacement in erasures(names)]

    def erased(text: str) -> str:
        result = text
        for pattern, replacement in steps:
            result = pattern.sub(replacement, result)
        return text if result == text else regex.sub(" {2,}", " ", result).strip()

    return [erased(text) for text in texts]


def holds(texts: Sequence[str], name: str) -> np.ndarray:
    """For each text, whether it holds the name."""
    search = regex.compile(expression(name)).search
    # Looking for a plain substring first is many times faster.
    needle = max(tokenize(literal(name).replace(NUMBER, " ")), key=len, default="")
    needle = needle if needle.isascii() and not slots.is_template(name) else ""
    return np.array([needle in fold(text) and search(text) is not None for text in texts], dtype=bool)


def spans(text: str, name: str) -> list[tuple[int, int]]:
    return [match.span() for match in regex.finditer(expression(name), text)]


def part_of(text: str, name: str) -> str:
    """What the name covers of the text."""
    return " ".join(text[start:end] for start, end in spans(text, name))


def _template_expression(name: str) -> str:
    pieces = _TEMPLATE_PIECE.findall(fold(name))
    open_slots = [piece in (slots.NAME, slots.TEXT, slots.LINES) for piece in pieces]
    require(
        sum(open_slots) <= _MOST_SLOTS
        and not any(map(all, pairwise(open_slots)))
        and len(pieces) > 1 + sum(open_slots),
        f"The template {name!r} needs fixed words or marks between its slots, and at most {_MOST_SLOTS} slots.",
    )
    parts = [slots.EXPRESSIONS.get(piece) or f"{_BOUNDARY}{escaped(piece)}{_BOUNDARY}" for piece in pieces]
    # Once a slot has reached what follows it, it is not tried again. So slots do not multiply each other's cost.
    stretches, stretch = [], list[str]()
    for part, is_open in zip(parts, open_slots, strict=True):
        if is_open:
            stretches.append(stretch)
            stretch = []
        stretch.append(part)
    body = _SPACE.join(f"(?>{_SPACE.join(own)})" for own in [*stretches, stretch] if own)
    return r"\A" * (pieces[0] == slots.START) + f"(?i:{body})"  # or the engine would try every position


def _gap(left: regex.Match[str], right: regex.Match[str]) -> str:
    if not all(piece[0] == NUMBER or is_word(piece[0]) for piece in (left, right)):
        return r"\s*"
    return r"\s+" if left.end() < right.start() else ""


def _is_starred(name: str) -> bool:
    return len(name) > 2 and name[0] == name[-1] == "*" and is_unspaced(name)


def _is_quoted(name: str) -> bool:
    return len(name) > 2 and name[0] == name[-1] == '"'


def escaped(token: str) -> str:
    # Neither engine lets a plain "i" match the Turkish capital that `fold` turns into one.
    spelled = {"'": _APOSTROPHE, "i": "[i\u0130]"}
    return "".join(spelled.get(char, "\\" * (char in _SPECIAL) + char) for char in token)
