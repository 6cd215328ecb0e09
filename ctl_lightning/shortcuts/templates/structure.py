"""Finding what stands at the same end of many texts, or on lines of its own. It reads their structure, and no labels.

A seed is a run of tokens that keeps to one end, or that begins a line. It grows for as long as the texts that hold
it agree, and across slots where they agree again after one. It is a template if it then ends where a line, a field
or a sentence does.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import regex

from ctl_lightning.shortcuts.patterns import TOKEN, fold, is_word
from ctl_lightning.shortcuts.slots import BREAK, END, LINES, NAME, NUMBER, START, TEXT

_ADDRESS = regex.compile(r"(?:https?://|www\.)\S*\w|[@#]\p{L}\w*|[\w.+-]{1,64}+@[\w.-]*\w")
_TOKEN = regex.compile(rf"{_ADDRESS.pattern}|{TOKEN.pattern}")
_CHUNK = regex.compile(r"\n\s*|\S+")
_LINE = regex.compile(r"\n[ \t]*+(\S{1,20})")
_MOST_LINES, _MOST_HOLDERS = 100, 100
_REACH = 500  # characters from either end
_WINDOW, _SEED_WIDTH, _SEEDS = 30, 2, 10
_LEAST_HOLDERS, _LEAST_SHARE = 10, 0.02
# A seed is so many times denser at its end than elsewhere.
_KEEPS_TO_END = 5
_AGREEMENT, _LONGEST_SLOT, _LONGEST_NAME = 0.9, 8, 16
# More words than this that differ between texts are prose, however small its vocabulary.
_MOST_VARYING = 3
_FENCES = {BREAK, *"|[]()<>{}\u2014\u2013"}
_STOPS = set(".!?\u3002")


class Token(NamedTuple):
    """`is_filler` tells a name, number, address or mark from a word of prose."""

    shape: str
    is_filler: bool


def _tokens_of(text: str) -> list[Token]:
    ends = text if len(text) <= 2 * _REACH else f"{text[:_REACH]} {text[-_REACH:]}"
    return [token for chunk in _CHUNK.findall(ends) for token in _tokens_in(chunk)]


@lru_cache(maxsize=2**16)
def _tokens_in(chunk: str) -> list[Token]:
    if chunk[0] == "\n":
        return [Token(BREAK, True)]
    tokens = []
    for word in _TOKEN.findall(chunk):
        if _ADDRESS.fullmatch(word):
            tokens.append(Token(NAME, True))
        elif any(map(str.isdigit, word)):
            tokens.append(Token(NUMBER, True))
        else:
            tokens.append(Token(fold(word), not word[0].isalpha() or word[0].isupper()))
    return tokens


def templates_in(texts: Sequence[str]) -> Iterator[str]:
    """Their names, at each end from the commonest on."""
    tokens = [*map(_tokens_of, texts)]
    for is_start in (True, False):
        inwards = [own if is_start else own[::-1] for own in tokens]
        covered: set[tuple[int, int]] = set()
        for places in _seeds(inwards):
            if len(covered.intersection(places.items())) > len(places) / 2:
                continue
            holders, starts = [inwards[row] for row in places], list(places.values())
            inner, ends = _grown(holders, starts, 1)
            outer, firsts = _grown(holders, [start - 1 for start in starts], -1)
            covered |= {
                (row, at) for row, a, b in zip(places, firsts, ends, strict=True) for at in range(a, b)
            }
            chain = [*reversed(outer), *inner]
            rests = [own[: first + 1] for own, first in zip(holders, firsts, strict=True)]
            is_capital = (
                np.mean([own[end - 1].is_filler for own, end in zip(holders, ends, strict=True)])
                >= _AGREEMENT
            )
            if name := _name(chain, rests, is_start, bool(is_capital)):
                yield name
            # In short texts, a slot may have crossed the writer's own words to a template at the other end.
            if TEXT in inner[1:]:
                short = chain[: len(chain) - inner[::-1].index(TEXT) - 1]
                if name := _name(short, rests, is_start, False):
                    yield name


def inner_templates_in(texts: Sequence[str]) -> Iterator[str]:
    """Those with people's own words on both sides. Each covers at least one whole line."""
    openings: dict[str, dict[int, str]] = {}
    for row, text in enumerate(texts):
        for line in islice(_LINE.finditer(text), _MOST_LINES):
            rest = text[line.start() : line.start() + 2 * _REACH]
            openings.setdefault(regex.sub(r"\d+", "0", line[1]), {}).setdefault(row, rest)
    for holders in sorted(openings.values(), key=len, reverse=True)[: 2 * _SEEDS]:
        if len(holders) < max(_LEAST_HOLDERS, _LEAST_SHARE * len(texts)):
            return
        some = [*map(_tokens_of, list(holders.values())[:: 1 + len(holders) // _MOST_HOLDERS])]
        chain, _ = _grown(some, [0] * len(some), 1)
        while chain and chain[-1] not in {*_FENCES, ":"}:
            chain.pop()
        if chain.count(BREAK) >= 2 and sum(map(is_word, chain)) >= 2:
            yield " ".join(chain)


def _seeds(texts: Sequence[list[Token]]) -> Iterator[dict[int, int]]:
    """Each as its place in every text that holds it."""
    near: dict[tuple[str, ...], dict[int, int]] = {}
    far: Counter[tuple[str, ...]] = Counter()
    sizes = [min(_WINDOW, len(own) // 2) for own in texts]
    for row, (own, size) in enumerate(zip(texts, sizes, strict=True)):
        shapes = [token.shape for token in own[: 6 * _WINDOW]]
        runs = list(zip(*(shapes[start:] for start in range(_SEED_WIDTH)), strict=False))
        for place, run in enumerate(runs[:size]):
            near.setdefault(run, {}).setdefault(row, place)
        far.update(set(runs[size:]))
    room = sum(min(len(own), 6 * _WINDOW) for own in texts) / max(sum(sizes), 1) - 1
    least = max(_LEAST_HOLDERS, _LEAST_SHARE * len(texts))
    kept = [
        run for run, own in near.items() if len(own) >= max(least, _KEEPS_TO_END * far[run] / max(room, 1))
    ]
    kept.sort(key=lambda run: (-len(near[run]), run))
    return (near[run] for run in kept[: _SEEDS * _WINDOW])


def _grown(texts: list[list[Token]], places: list[int], step: int) -> tuple[list[str], list[int]]:
    """What the texts agree on from those places, and where in each that ends."""
    chain: list[str] = []
    while True:
        ahead = [
            own[place::step][: _LONGEST_SLOT + 1] if place >= 0 else []
            for own, place in zip(texts, places, strict=True)
        ]
        shape, count = Counter(own[0].shape if own else "" for own in ahead).most_common(1)[0]
        if count < _AGREEMENT * len(texts):
            slot, shape = _slot(ahead)
            chain += [slot] * bool(shape)
        if not shape:
            return chain, places
        chain.append(shape)
        skips = [next((at + 1 for at, token in enumerate(own) if token.shape == shape), 0) for own in ahead]
        places = [place + step * skip for place, skip in zip(places, skips, strict=True)]


def _slot(ahead: list[list[Token]]) -> tuple[str, str]:
    """Its kind, and the token after it. Prose is crossed only to a fence, or to a word that nearly all texts have."""
    reached: dict[str, Counter[str]] = {NAME: Counter(), TEXT: Counter()}
    nearness: Counter[str] = Counter()
    for own in ahead:
        shapes = [token.shape for token in own]
        line = shapes[: shapes.index(BREAK) + 1] if BREAK in shapes else shapes
        fillers = next((at for at, token in enumerate(own) if not token.is_filler), len(own))
        reached[NAME].update(set(line[: fillers + 1]))
        reached[TEXT].update(set(line) - _STOPS - {","})
        nearness.update({shape: len(own) - line.index(shape) for shape in line})
    for slot, counts in reached.items():
        agreed = sorted(shape for shape, count in counts.items() if count >= _AGREEMENT * len(ahead))
        if agreed:
            return slot, max(agreed, key=nearness.__getitem__)
    return "", ""


def _name(chain: list[str], rests: list[list[Token]], is_start: bool, is_capital: bool) -> str | None:
    """`chain` runs inwards, and `rests` are what lies between it and each text's end."""
    words = sum(is_word(shape) for shape in chain)
    is_fenced = not is_word(chain[-1])
    if not is_start and chain[-1] in _STOPS:  # it ends the text's own last sentence
        chain = chain[:-1]
    fixed = [shape for shape in chain if shape not in {NAME, TEXT, BREAK, *_STOPS}]
    if len(fixed) < 2 - (BREAK in chain) or not (is_fenced or (is_capital and not is_start and words >= 3)):
        return None
    outer = _outer_slot(rests, is_distinct=words >= 1)
    if outer is None:
        return None
    if len(chain) > _LONGEST_NAME and words >= _LONGEST_NAME / 2:
        chain, outer = chain[-_LONGEST_NAME // 2 :], [LINES]
    pieces: list[str] = []
    for piece in (*outer, *chain):
        if pieces and {piece, pieces[-1]} <= {NAME, TEXT, LINES}:
            pieces[-1] = min(piece, pieces[-1], key=[LINES, TEXT, NAME].index)
        else:
            pieces.append(piece)
    return " ".join([START, *pieces] if is_start else [*reversed(pieces), END])


def _outer_slot(rests: list[list[Token]], is_distinct: bool) -> list[str] | None:
    """None if that is the writers' own prose."""
    if np.mean([not own for own in rests]) >= 0.97:
        return []
    counts = Counter(shape for own in rests for shape in {token.shape for token in own})
    shares = np.array([counts[token.shape] for own in rests for token in own if not token.is_filler]) / len(
        rests
    )
    rare, varying = ((shares < most).sum() / len(rests) for most in (0.15, _AGREEMENT))
    if rare > (1.5 if is_distinct else 0.2) or varying > _MOST_VARYING:
        return None
    if counts[BREAK] > 0.05 * len(rests):
        return [LINES] if is_distinct else None
    return [TEXT if is_distinct else NAME]
