"""The words behind an answer, by removing each in turn (Li et al. 2016). It needs only a method's answers."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import regex
from scipy.special import logsumexp

from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.core.examples import as_json
from ctl_lightning.core.phrases import listed
from ctl_lightning.deploy.explanation import Explanation, Word
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.model import Model
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.tables.cells import as_text

#: A text of more distinct words is explained in as many stretches.
MOST_REMOVALS = 400
# Each removal reads the text again. So a long one gets fewer, within this many characters in all.
_MOST_CHARACTERS, _LEAST_REMOVALS = 600_000, 4
# A combining mark belongs to its letter.
_WORD = regex.compile(rf"(?:{patterns.TOKEN.pattern})\p{{M}}*")


class _Piece(NamedTuple):
    """Pieces of one `key` are removed together. Removing a host takes its affix too: `cut` is what goes."""

    side: int
    span: tuple[int, int]
    cut: tuple[int, int]
    key: str
    treatment: str | None


@dataclass
class Explainer:
    """Explains `label`, or else each text's answer."""

    model: Model
    batch_size: int = 64
    label: str | None = None

    def __post_init__(self) -> None:
        labels = self.model.labels
        require(
            self.label is None or self.label in labels,
            f"The model has no label {self.label!r}.{did_you_mean(self.label or '', labels)} It has {listed(labels)}.",
        )
        plan = self.model.record.known_shortcuts.plan
        self._erased, self._sets = (
            plan.get("erased", []),
            [*map(WordSet.from_record, plan.get("invariances", ()))],
        )

    def __call__(
        self, text: str, pair: str | None = None, group: str | None = None, truth: str | None = None
    ) -> Explanation:
        text, pair = as_text(text), pair and as_text(pair)
        model, sides = self.model, [text] if pair is None else [text, pair]
        read, first = [*map(len, sides)], model.members[0]
        if not first.reads_windows:
            read = first.tokenizer.read_up_to(text, pair, first.max_length)
        pieces = [piece for side, own in enumerate(sides) for piece in self._pieces(side, own, read[side])]
        pieces = _fewer_keys(
            pieces, min(max(_MOST_CHARACTERS // (1 + sum(read)), _LEAST_REMOVALS), MOST_REMOVALS)
        )
        # What the encoder never sees can only move an adapted model.
        keys = list(
            dict.fromkeys(p.key for p in pieces if p.treatment in (None, "merged") or self._is_read_anew(p))
        )
        cuts = [[piece for piece in pieces if piece.key == key] for key in (None, *keys)]

        def variants(ends: Sequence[int]) -> Texts:
            firsts, *seconds = (
                [_without(own[: ends[side]], [p.cut for p in cut if p.side == side]) for cut in cuts]
                for side, own in enumerate(sides)
            )
            return Texts(firsts, seconds[0] if seconds else None, [group] * len(cuts))

        # Without their unread ends, or a removal would let another word in.
        outputs = model.read(variants(read), self.batch_size)
        if model.adaptation:  # it finds its shortcuts in the whole text
            outputs = replace(outputs, texts=variants([*map(len, sides)]))
        probabilities = model.probabilities(outputs)[:1]
        ranked = np.argsort(-(probabilities + model.task.decide(probabilities))[0], kind="stable").tolist()
        label = ranked[0] if self.label is None else model.labels.index(self.label)
        odds = self._log_odds(model.adjusted(outputs).numpy(), label)
        effects = dict(zip(keys, (odds[0] - odds[1:]).tolist(), strict=True))
        words = [
            Word(
                sides[p.side][slice(*p.span)],
                *p.span,
                ("text", "pair")[p.side],
                effects.get(p.key, 0.0),
                p.treatment,
            )
            for p in pieces
        ]
        answer = as_json(model.task.answers(probabilities)[0])
        explained, second = ((model.labels[own], float(probabilities[0, own])) for own in (label, ranked[1]))
        return Explanation(text, pair, answer, *explained, words, *second, truth or None)

    def _is_read_anew(self, piece: _Piece) -> bool:
        return piece.treatment == "erased" and self.model.adaptation is not None

    def _log_odds(self, logits: np.ndarray, label: int) -> np.ndarray:
        if self.model.task.has_several:
            return logits[:, label]
        return logits[:, label] - logsumexp(np.delete(logits, label, axis=1), axis=1)

    def _pieces(self, side: int, text: str, read: int) -> Iterator[_Piece]:
        """The erased and merged stretches, and the words of the rest, in order."""
        found = [(span, name, "erased") for name in self._erased for span in patterns.spans(text, name)]
        found += [(m.span(), patterns.fold(m[0]), "merged") for own in self._sets for m in own.mentions(text)]
        marked: list[tuple[tuple[int, int], str, str | None]] = []
        for span, key, treatment in sorted(found, key=lambda own: (own[0][0], -own[0][1])):
            if not marked or span[0] >= marked[-1][0][1]:
                marked.append((span, f"{treatment} {key}", treatment))
        wholes = [match.span() for match in _WORD.finditer(text, 0, read)]
        starts, place = [start for start, _ in wholes], 0
        for span, key, how in [*marked, ((len(text), len(text)), "", None)]:
            for word in _WORD.finditer(text, place, max(min(span[0], read), place)):
                whole = wholes[bisect_right(starts, word.start()) - 1]
                yield _Piece(side, word.span(), whole, f"{side} {patterns.fold(word[0])}", None)
            if (start := max(place, read)) < span[0] and (rest := text[start : span[0]]).strip():
                unread = (start + len(rest) - len(rest.lstrip()), start + len(rest.rstrip()))
                yield _Piece(side, unread, unread, "", "unread")
            if how:
                yield _Piece(side, span, span, key, "unread" if how == "merged" and span[0] >= read else how)
            place = span[1]


def _fewer_keys(pieces: list[_Piece], most: int) -> list[_Piece]:
    if len({piece.key for piece in pieces}) <= most:
        return pieces
    step = math.ceil(len(pieces) / most)
    return [
        own if own.treatment else own._replace(key=str(place // step)) for place, own in enumerate(pieces)
    ]


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """A word goes with the space before it, since some vocabularies spell a double space."""
    kept, place = [], 0
    for start, end in sorted(set(spans)):
        if start > 0 and not text[end : end + 1].isalnum():
            start -= text[start - 1] == " "
        else:
            end += text[end : end + 1] == " "
        kept.append(text[place : max(start, place)])
        place = max(end, place)
    return "".join([*kept, text[place:]])
