"""A pretrained encoder as the audit wants it: a vector for each word."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch.nn.functional import normalize

from ctl_lightning.encoders.pretrained import load_encoder, load_tokenizer
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE

_BATCH = 256
_MOST_PIECES = 32


class WordEncoder:
    """Embeds each word once, alone. The weights load on first use, and the global random state is kept."""

    def __init__(self, backbone: str = DEFAULT_BACKBONE) -> None:
        self.backbone = backbone
        tokenizer = load_tokenizer(backbone)
        is_cased = tokenizer.tokenize("A") != tokenizer.tokenize("a")
        self._cases = (str, str.capitalize, str.upper) if is_cased else (str,)
        self._unknown = [tokenizer.unk_token_id]
        self._tokenizer = tokenizer.backend_tokenizer  # Several times faster on a whole vocabulary.
        self._word_start = self._tokenizer.token_to_id("\u2581")
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MOST_PIECES)
        self._vectors: dict[str, np.ndarray] = {}

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        new = sorted(set(words) - self._vectors.keys())
        by_length = defaultdict(list)  # Batches of one length need no padding.
        for word, pieces in zip(new, self._fewest_pieces(new, add_special_tokens=True), strict=True):
            by_length[len(pieces)].append((word, pieces))
        for group in by_length.values():
            for start in range(0, len(group), _BATCH):
                names, batch = zip(*group[start : start + _BATCH], strict=True)
                self._vectors.update(zip(names, self._embed(torch.tensor(batch)), strict=True))
        return np.array([self._vectors[word] for word in words])

    def knows(self, words: Sequence[str]) -> np.ndarray:
        spelled = self._fewest_pieces(words, add_special_tokens=False)
        # SentencePiece sets a word's start apart in scripts that have no spaces.
        spelled = [[piece for piece in pieces if piece != self._word_start] for pieces in spelled]
        return np.array([len(pieces) == 1 and pieces != self._unknown for pieces in spelled], dtype=bool)

    def words_by_nearness(self, words: Sequence[str]) -> list[str]:
        spelled = (self._tokenizer.decode([number]) for number in range(self._tokenizer.get_vocab_size()))
        known = sorted(
            {word for token in spelled if len(word := token.strip().lower()) > 2 and word.isalpha()}
        )
        if not (known := np.array(known)[self.knows(known)].tolist() if known else []):
            return []
        # The input layer alone, which costs nothing.
        table = self._model.get_input_embeddings().weight.detach()
        vectors = table[[pieces[-1] for pieces in self._fewest_pieces(known, add_special_tokens=False)]]
        centre = vectors.mean(dim=0)
        own = torch.stack(
            [table[pieces].mean(dim=0) for pieces in self._fewest_pieces(words, False) if pieces]
        )
        nearness = (normalize(vectors - centre) @ normalize(own - centre).T).topk(min(3, len(own))).values
        return [known[i] for i in nearness.mean(dim=1).argsort(descending=True, stable=True).tolist()]

    @cached_property
    def _model(self) -> Any:
        with torch.random.fork_rng(devices=[]):
            return load_encoder(self.backbone)[0].eval()

    def _fewest_pieces(self, words: Sequence[str], add_special_tokens: bool) -> list[list[int]]:
        """Words come lower-cased, and a cased vocabulary has names and German nouns only with a capital."""
        # Byte-level vocabularies spell a word's start as a space.
        spellings = ([f" {case(word)}" for word in words] for case in self._cases)
        encoded = [
            self._tokenizer.encode_batch_fast(s, add_special_tokens=add_special_tokens) for s in spellings
        ]
        return [min((choice.ids for choice in choices), key=len) for choices in zip(*encoded, strict=True)]

    def _embed(self, pieces: torch.Tensor) -> np.ndarray:
        """The output layer's mean beside the input layer's: each finds synonyms that the other misses."""
        model = self._model
        with torch.inference_mode():
            outputs = model(input_ids=pieces).last_hidden_state.mean(dim=1)
            inputs = model.get_input_embeddings()(pieces[:, 1:-1]).sum(dim=1)
        return torch.cat([normalize(outputs), normalize(inputs)], dim=1).numpy()
