"""Texts to token ids. The whole tokenizer fits in a checkpoint."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from tokenizers import Encoding
from tokenizers import Tokenizer as Backend

from ctl_lightning.training.batch import Tokens, WindowedTokens
from ctl_lightning.training.unread import Unread

_CHUNK = 2048
# Well above the usual four or five, so that an opening nearly always fills `max_length`.
_CHARACTERS_PER_TOKEN = 8
# An erased cue leaves a space: beside another, a line break, a bracket or a mark, or at an end of the text.
_GAPS = ((" {2,}", " "), (r"(?<=[\n\r\t(\[]) | (?=[\n\r\t)\].,!?;:])", ""), (r"\A | \z", ""))


class Tokenizer:
    """A `tokenizers` pipeline, with what transformers keeps beside it.

    Args:
        definition: The contents of a `tokenizer.json`.
        special_tokens: Such as `{"pad_token": "[PAD]"}`.
        uses_token_types: Whether the encoder takes `token_type_ids`.
    """

    def __init__(self, definition: str, special_tokens: dict[str, str], uses_token_types: bool) -> None:
        self.backend = Backend.from_str(definition)
        self.backend.no_padding()
        self.backend.no_truncation()
        self.special_tokens = special_tokens
        self.uses_token_types = uses_token_types
        self._definition = self.backend.to_str()
        self._erases = json.dumps(_GAPS[-1][0]) in self._definition

    @classmethod
    def from_transformers(cls, tokenizer: Any, uses_token_types: bool) -> "Tokenizer":
        special = {
            role: token for role, token in tokenizer.special_tokens_map.items() if isinstance(token, str)
        }
        return cls(tokenizer.backend_tokenizer.to_str(), special, uses_token_types)

    def state(self) -> dict[str, Any]:
        """The arguments that make this tokenizer again."""
        return {
            "definition": self._definition,
            "special_tokens": self.special_tokens,
            "uses_token_types": self.uses_token_types,
        }

    def erase(self, erasures: Sequence[tuple[str, str]]) -> None:
        """Apply (expression, replacement) pairs to every text first, in place of any earlier ones.

        They join the normalizer, so they travel with checkpoints and exports.
        """
        if not (erasures or self._erases):
            return
        definition = json.loads(self._definition)
        own = definition["normalizer"]["normalizers"][-1] if self._erases else definition["normalizer"]
        # Byte-level vocabularies spell spaces, so the gap that a cue leaves would give it away.
        steps = [
            {"type": "Replace", "pattern": {"Regex": old}, "content": new} for old, new in [*erasures, *_GAPS]
        ]
        last = own or {"type": "Sequence", "normalizers": []}
        definition["normalizer"] = {"type": "Sequence", "normalizers": [*steps, last]} if erasures else own
        if erasures:
            for token in definition["added_tokens"]:  # one that a rewrite puts in must be found afterwards
                token["normalized"] |= any(token["content"] == new for _, new in erasures)
            _mend_added_tokens(definition)
        self.backend = Backend.from_str(json.dumps(definition))
        self._definition, self._erases = self.backend.to_str(), bool(erasures)

    def prepend(self, prefix: str) -> None:
        """Put the prefix's tokens before every text and window. They join the special tokens, and travel as they do."""
        definition, added = (
            json.loads(self._definition),
            self._untruncated(prefix.strip(), add_special_tokens=False),
        )
        special = dict(zip(added.tokens, added.ids, strict=True))
        templates: dict[str, list[Any]] = {}
        for name, pair in {"single": None, "pair": "a"}.items():
            sample, parts = self._untruncated("a", pair), templates.setdefault(name, [])
            for token, number, type_id, text in zip(
                sample.tokens, sample.ids, sample.type_ids, sample.sequence_ids, strict=True
            ):
                if text is None:
                    special[token] = number
                    parts.append({"SpecialToken": {"id": token, "type_id": type_id}})
                elif (part := {"Sequence": {"id": "AB"[text], "type_id": type_id}}) not in parts:
                    parts += [
                        {"SpecialToken": {"id": own, "type_id": type_id}} for own in added.tokens if not text
                    ]
                    parts.append(part)
        tokens = {
            token: {"id": token, "ids": [number], "tokens": [token]} for token, number in special.items()
        }
        definition["post_processor"] = {"type": "TemplateProcessing", **templates, "special_tokens": tokens}
        self.backend = Backend.from_str(json.dumps(definition))
        self._definition = self.backend.to_str()

    def erases_wholly(self, texts: Sequence[str]) -> list[bool]:
        """For each text, whether it has something to read, and erasing leaves nothing of it."""
        if not self._erases:
            return [False] * len(texts)
        normalize = self.backend.normalizer.normalize_str
        return [
            bool(text.strip()) and not normalize(_valid_unicode(text)).strip(" \t\r\n\u2581")
            for text in texts
        ]

    def shortest_length(self, pairs: bool) -> int:
        """The least `max_length` that leaves room for a token of each text."""
        return int(self.backend.num_special_tokens_to_add(pairs)) + 1 + pairs

    def __call__(self, texts: Sequence[str], pairs: Sequence[str] | None, max_length: int) -> Tokens:
        return Tokens(*self._arrays(self._encode(texts, pairs, max_length), pairs is not None))

    def in_windows(self, texts: Sequence[str], pairs: Sequence[str] | None, length: int) -> WindowedTokens:
        """Whole texts, as overlapping windows. A pair's second text is in each, cut to half of the room."""
        room = self.room(length, pairs is not None)
        seconds = None if pairs is None else [self._cut(pair, room // 2) for pair in pairs]
        counts: list[int] = []

        def windows() -> Iterator[list[Encoding]]:
            self.backend.enable_truncation(
                length, stride=self.overlap(length, bool(pairs)), strategy="only_first"
            )
            for start in range(0, len(texts), _CHUNK):
                chunk: list[Any] = [_valid_unicode(text) for text in texts[start : start + _CHUNK]]
                chunk = chunk if seconds is None else list(zip(chunk, seconds[start:], strict=False))
                for encoding in self.backend.encode_batch_fast(chunk):
                    counts.append(len(own := [encoding, *encoding.overflowing]))
                    yield own

        arrays = self._arrays(windows(), pairs is not None)
        return WindowedTokens(*arrays, np.array(counts, dtype=np.int64))

    def read_up_to(self, text: str, pair: str | None, max_length: int) -> list[int]:
        """How many characters of the text, and of any second, fit in `max_length` tokens."""
        sides = [_valid_unicode(own) for own in (text, pair) if own is not None]
        second = None if pair is None else sides[1]
        whole = self._untruncated(text, second)
        self.backend.enable_truncation(max_length)
        kept = Counter(self.backend.encode(sides[0], second).sequence_ids)
        ends = []
        for side, own in enumerate(sides):
            offsets = [
                span for span, owner in zip(whole.offsets, whole.sequence_ids, strict=True) if owner == side
            ]
            ends.append(
                len(own) if kept[side] == len(offsets) else len(own[: offsets[kept[side]][0]].rstrip())
            )
        return ends

    def room(self, length: int, pairs: bool) -> int:
        """How many of `length` tokens are the texts' own."""
        return length - int(self.backend.num_special_tokens_to_add(pairs))

    def overlap(self, length: int, pairs: bool) -> int:
        """The tokens that two windows share, so that a phrase at the edge of one is whole in the other."""
        return self.room(length, pairs) // 8

    def count_unread(
        self,
        texts: Sequence[str],
        pairs: Sequence[str] | None,
        tokens: Tokens,
        max_length: int,
        unread: Unread,
    ) -> None:
        """Add to `unread` what `tokens`, which this tokenizer made of the texts, leave out."""
        is_cut = not isinstance(tokens, WindowedTokens)
        full = np.flatnonzero((tokens.lengths == max_length) & is_cut).tolist()
        seconds = None if pairs is None else [pairs[row] for row in full]
        unread.cut_texts += int(
            (self([texts[row] for row in full], seconds, max_length + 1).lengths > max_length).sum()
        )
        unknown = tokens.occurrences(self.backend.token_to_id(self.special_tokens.get("unk_token", "")))
        unread.texts += len(texts)
        unread.tokens += int(tokens.lengths.sum()) - len(texts) * self.backend.num_special_tokens_to_add(
            pairs is not None
        )
        unread.unknown_tokens += int(unknown.sum())
        unread.texts_with_unknown += int(np.count_nonzero(unknown))

    def _untruncated(self, text: str, pair: str | None = None, add_special_tokens: bool = True) -> Encoding:
        self.backend.no_truncation()
        return self.backend.encode(_valid_unicode(text), pair, add_special_tokens=add_special_tokens)

    def _cut(self, text: str, tokens: int) -> str:
        offsets = self._untruncated(text, add_special_tokens=False).offsets
        return _valid_unicode(text if len(offsets) <= tokens else text[: offsets[tokens][0]].rstrip())

    def _arrays(
        self, chunks: Iterator[list[Encoding]], pairs: bool
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, int]:
        ids, types, lengths = [], [], []
        for encodings in chunks:
            lengths += [len(encoding) for encoding in encodings]
            ids.append(np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32))
            if self.uses_token_types and pairs:
                types.append(np.fromiter(chain.from_iterable(each.type_ids for each in encodings), np.int8))
        return (
            np.concatenate(ids) if ids else np.zeros(0, np.int32),
            np.concatenate(types) if types else None,
            np.array(lengths, dtype=np.int64),
            self.backend.token_to_id(self.special_tokens.get("pad_token", "")) or 0,
        )

    def _encode(
        self, texts: Sequence[str], pairs: Sequence[str] | None, max_length: int
    ) -> Iterator[list[Encoding]]:
        self.backend.enable_truncation(max_length)
        for start in range(0, len(texts), _CHUNK):
            chunk = [_valid_unicode(text) for text in texts[start : start + _CHUNK]]
            if pairs is None:
                # An opening may end inside a phrase that is to be erased.
                yield (
                    self.backend.encode_batch_fast(chunk)
                    if self._erases
                    else self._encode_openings(chunk, max_length)
                )
            else:
                seconds = map(_valid_unicode, pairs[start : start + _CHUNK])
                yield self.backend.encode_batch_fast(list(zip(chunk, seconds, strict=True)))

    def _encode_openings(self, texts: list[str], max_length: int) -> list[Encoding]:
        """`tokenizers` reads a whole text before it truncates, so try the first words alone."""
        openings = [_opening(text, _CHARACTERS_PER_TOKEN * max_length) for text in texts]
        encodings = self.backend.encode_batch_fast(openings)
        return [
            self.backend.encode(text) if len(encoding) < max_length and len(opening) < len(text) else encoding
            for text, opening, encoding in zip(texts, openings, encodings, strict=True)
        ]


def _mend_added_tokens(definition: dict[str, Any]) -> None:
    """An added token is matched in its normalized spelling, and an empty one would match between all characters."""
    erasing: dict[str, Any] = definition | {"added_tokens": []}
    normalize = Backend.from_str(json.dumps(erasing)).normalizer.normalize_str
    vocabulary = definition["model"]["vocab"]
    spelled = set(vocabulary if isinstance(vocabulary, dict) else (piece for piece, _ in vocabulary))
    for token in list(definition["added_tokens"]):
        if not token["normalized"] or normalize(token["content"]).strip(" \u2581"):
            continue
        if token["content"].isspace():  # ModernBERT's runs of spaces
            token["normalized"] = False
        elif token["content"] in spelled:  # the cue itself, which must reach the normalizer
            definition["added_tokens"].remove(token)
        else:  # likewise, but the later tokens must keep their ids
            token |= {"content": f"<erased {token['id']}>", "normalized": False}


def _opening(text: str, characters: int) -> str:
    """Whole words only, so that its tokens are the text's first tokens."""
    end = text.find(" ", characters)
    return text if end < 0 else text[:end].rstrip()


def _valid_unicode(text: str) -> str:
    """JSON can hold half an emoji, a lone surrogate, which `tokenizers` refuses."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode("utf-8")
