"""Texts to token ids. The whole tokenizer fits in a checkpoint."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from threading import Lock
from typing import Any

import numpy as np
from tokenizers import Encoding
from tokenizers import Tokenizer as Backend

from ctl_lightning.encoders import definitions
from ctl_lightning.encoders.tokens import Tokens, WindowedTokens
from ctl_lightning.encoders.unread import Unread

_CHUNK = 2048
# Well above the usual four or five, so that an opening nearly always fills `max_length`.
_CHARACTERS_PER_TOKEN = 8
# A backend takes the length as a setting and not as an argument, so threads must take turns.
_TURNS = Lock()


class Tokenizer:
    """A `tokenizers` pipeline, with what transformers keeps beside it. It does not change once made.

    Args:
        definition: The contents of a `tokenizer.json`.
        special_tokens: Such as `{"pad_token": "[PAD]"}`.
        uses_token_types: Whether the encoder takes `token_type_ids`.
    """

    def __init__(self, definition: str, special_tokens: dict[str, str], uses_token_types: bool) -> None:
        self._backend = backend = Backend.from_str(definition)
        backend.no_padding()
        backend.no_truncation()
        self.definition: str = backend.to_str()
        self.special_tokens, self.uses_token_types = special_tokens, uses_token_types
        self.erases = definitions.erases(self.definition)
        self.vocabulary_size: int = backend.get_vocab_size()
        self._normalizer = backend.normalizer
        self._added = {pairs: backend.num_special_tokens_to_add(pairs) for pairs in (False, True)}
        self._pad_id = backend.token_to_id(special_tokens.get("pad_token", "")) or 0
        self._unknown_id = backend.token_to_id(special_tokens.get("unk_token", ""))

    @classmethod
    def from_transformers(cls, tokenizer: Any, uses_token_types: bool) -> "Tokenizer":
        special = {
            role: token for role, token in tokenizer.special_tokens_map.items() if isinstance(token, str)
        }
        return cls(tokenizer.backend_tokenizer.to_str(), special, uses_token_types)

    def state(self) -> dict[str, Any]:
        """The arguments that make this tokenizer again."""
        return {name: getattr(self, name) for name in ("definition", "special_tokens", "uses_token_types")}

    def erasing(self, erasures: Sequence[tuple[str, str]]) -> "Tokenizer":
        """One that first applies these (expression, replacement) pairs, and no earlier ones."""
        if not (erasures or self.erases):
            return self
        return self._defined_by(definitions.with_erasures(self.definition, erasures))

    def with_prefix(self, prefix: str) -> "Tokenizer":
        return self._defined_by(definitions.with_prefix(self.definition, prefix))

    def with_hypothesis(self, hypothesis: str) -> "Tokenizer":
        return self._defined_by(definitions.with_hypothesis(self.definition, hypothesis))

    def erases_wholly(self, texts: Sequence[str]) -> list[bool]:
        """For each text, whether it has something to read, and erasing leaves nothing of it."""
        if not self.erases:
            return [False] * len(texts)
        normalize = self._normalizer.normalize_str
        return [bool(text.strip()) and not normalize(text).strip(" \t\r\n\u2581") for text in texts]

    def __call__(self, texts: Sequence[str], pairs: Sequence[str] | None, max_length: int) -> Tokens:
        """Each text's first `max_length` tokens."""
        cut = 0

        def chunks() -> Iterator[list[Encoding]]:
            nonlocal cut
            for chunk in _chunks(texts, pairs):
                # An opening may end inside a phrase that is to be erased.
                if pairs is None and not self.erases:
                    encodings = self._encoded_openings(chunk, max_length)
                else:
                    encodings = self._encoded(chunk, max_length)
                cut += sum(len(own) == max_length and bool(own.overflowing) for own in encodings)
                yield encodings

        tokens = Tokens(*self._arrays(chunks(), pairs is not None))
        tokens.cut = cut
        return tokens

    def in_windows(self, texts: Sequence[str], pairs: Sequence[str] | None, length: int) -> WindowedTokens:
        """Whole texts, as overlapping windows. Of a pair, each window of one meets each of the other."""
        overlap, counts = self.overlap(length, pairs is not None), list[int]()

        def windows() -> Iterator[list[Encoding]]:
            for chunk in _chunks(texts, pairs):
                by_text = [[first, *first.overflowing] for first in self._encoded(chunk, length, overlap)]
                counts.extend(map(len, by_text))
                yield list(chain.from_iterable(by_text))

        arrays = self._arrays(windows(), pairs is not None)
        return WindowedTokens(*arrays, np.array(counts, dtype=np.int64))

    def read_up_to(self, text: str, pair: str | None, max_length: int) -> list[int]:
        """How many characters of the text, and of any second, fit in `max_length` tokens."""
        with _TURNS:
            self._backend.no_truncation()
            whole = self._backend.encode(text, pair)
            self._backend.enable_truncation(max_length)
            kept = Counter(self._backend.encode(text, pair).sequence_ids)
        ends = []
        for side, own in enumerate(each for each in (text, pair) if each is not None):
            spans = [span for span, at in zip(whole.offsets, whole.sequence_ids, strict=True) if at == side]
            if kept[side] < len(spans):
                own = own[: spans[kept[side]][0]].rstrip()
            ends.append(len(own))
        return ends

    def opening(self, text: str, tokens: int) -> str:
        """The text up to so many tokens of its own."""
        return text[: self.read_up_to(text, None, tokens + self._added[False])[0]]

    def shortest_length(self, pairs: bool) -> int:
        """The least `max_length` that leaves room for a token of each text."""
        return int(self._added[pairs]) + 1 + pairs

    def overlap(self, length: int, pairs: bool) -> int:
        """The tokens that two windows share, so that a phrase at the edge of one is whole in the other."""
        return int(length - self._added[pairs]) // 8

    def unread_in(self, tokens: Tokens, pairs: bool) -> Unread:
        """What `tokens`, which this tokenizer made, leave out of their texts."""
        unknown, texts = tokens.occurrences(self._unknown_id), len(tokens.lengths)
        own = int(tokens.lengths.sum()) - texts * self._added[pairs]
        return Unread(texts, own, tokens.cut, int(unknown.sum()), int(np.count_nonzero(unknown)))

    def _defined_by(self, definition: str) -> "Tokenizer":
        return Tokenizer(definition, self.special_tokens, self.uses_token_types)

    def _encoded(self, inputs: list[Any], length: int, overlap: int = 0) -> list[Encoding]:
        with _TURNS:
            self._backend.enable_truncation(length, stride=overlap)
            return list(self._backend.encode_batch_fast(inputs))

    def _encoded_openings(self, texts: list[str], max_length: int) -> list[Encoding]:
        """`tokenizers` reads a whole text before it truncates, so try the first words alone."""
        ends = [text.find(" ", _CHARACTERS_PER_TOKEN * max_length) for text in texts]
        openings = [text if end < 0 else text[:end].rstrip() for text, end in zip(texts, ends, strict=True)]
        encodings = self._encoded(openings, max_length)
        for row, end in enumerate(ends):
            if end >= 0 and not encodings[row].overflowing:
                (encodings[row],) = self._encoded([texts[row]], max_length)
        return encodings

    def _arrays(
        self, chunks: Iterator[list[Encoding]], pairs: bool
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, int]:
        ids, types, lengths = [np.zeros(0, np.int32)], [], []
        for encodings in chunks:
            lengths += [len(encoding) for encoding in encodings]
            ids.append(np.fromiter(chain.from_iterable(each.ids for each in encodings), np.int32))
            if self.uses_token_types and pairs:
                types.append(np.fromiter(chain.from_iterable(each.type_ids for each in encodings), np.int8))
        all_types = np.concatenate(types) if types else None
        return np.concatenate(ids), all_types, np.array(lengths, dtype=np.int64), self._pad_id


def _chunks(texts: Sequence[str], pairs: Sequence[str] | None) -> Iterator[list[Any]]:
    inputs: list[Any] = list(texts) if pairs is None else list(zip(texts, pairs, strict=True))
    return (inputs[start : start + _CHUNK] for start in range(0, len(inputs), _CHUNK))
