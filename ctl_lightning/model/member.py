"""One encoder of a model, with its way of reading texts and its head."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.tokenizer import Tokenizer
from ctl_lightning.encoders.tokens import Graph, Inputs, Tap, Tokens
from ctl_lightning.encoders.windows import mean_by_text, over_windows
from ctl_lightning.estimates.words import Texts
from ctl_lightning.model.heads import Wrapped, as_read_by

# With more, a batch's states fall out of a CPU's cache.
_TOKENS_A_THREAD = 768
_LARGEST_EXPONENT = 30.0
# The strongest of many windows is high by chance alone, so their number counts against it by this much.
_CHANCE = 0.25


@dataclass(frozen=True, eq=False)
class Member:
    """From texts to logits and vectors.

    Attributes:
        max_length: Texts are cut to this many tokens, or read in windows of so many.
        is_sentence_encoder: Whether the encoder was trained to give a text's vector, and is read that way.
        text_prefix: What the tokenizer puts before every text.
        place: How the names of its weights begin in the checkpoint.
        pair_length: If set, a pair's second text is first cut to this many tokens.
        focus: If set, for each label how much more a window weighs for each unit of its logit.
        is_softmax: Whether only the differences between its logits count.
    """

    tokenizer: Tokenizer
    encoder: Encoder
    max_length: int
    reads_windows: bool = False
    is_sentence_encoder: bool = False
    text_prefix: str = ""
    head: nn.Module = field(default_factory=nn.Identity)
    place: str = ""
    pair_length: int | None = None
    focus: list[float] | None = None
    is_softmax: bool = False

    @property
    def device(self) -> torch.device:
        return next(self.encoder.parameters()).device

    @property
    def batch_independent(self) -> bool:
        """Whether a text's logits are the same in any batch."""
        return not isinstance(self.head, Wrapped) or bool(self.head.method.batch_independent)

    def with_max_length(self, wanted: int, pairs: bool) -> "Member":
        shortest, most = self.tokenizer.shortest_length(pairs), self.encoder.max_positions
        require(wanted >= shortest, f"max_length={wanted} leaves no room for text. Give {shortest} or more.")
        if wanted > most:
            log.warning(f"max_length={wanted} is more than the encoder takes; using {most}.")
        return replace(self, max_length=min(wanted, most))

    def tokens_of(self, texts: Texts) -> Tokens:
        pairs = texts.pairs
        if pairs and self.pair_length:
            pairs = [self.tokenizer.opening(pair, self.pair_length) for pair in pairs]
        if self.reads_windows:
            return self.tokenizer.in_windows(texts.texts, pairs, self.max_length)
        return self.tokenizer(texts.texts, pairs, self.max_length)

    def read(self, tokens: Tokens, batch_size: int, graph: Graph | None = None) -> Tensor:
        """`encode` for all the texts, in batches of like length. The rows come back in order, on the CPU."""
        device, most = self.device, None
        if graph:  # it shares a batch out among the cores, so short texts must be many
            batch_size, most = 16 * batch_size, 256 * batch_size
        elif device.type == "cpu" and self.batch_independent:
            most = _TOKENS_A_THREAD * torch.get_num_threads()
        batches = tokens.batches_by_length(np.arange(len(tokens.lengths)), batch_size, most)
        found = torch.cat([self.encode(tokens.inputs(rows).to(device), graph) for rows in batches])
        return found.cpu()[np.argsort(np.concatenate(batches))]

    def encode(self, inputs: Inputs, graph: Graph | None = None) -> Tensor:
        """Each text's logits, and beside them its vector as the head reads it. `parted` takes them apart."""
        if not inputs.later:
            return self.encode_windows(inputs, graph)
        by_window = over_windows(partial(self.encode_windows, graph=graph), inputs)
        return self.joined(*by_window, len(inputs["input_ids"]))

    def encode_windows(self, inputs: Inputs, graph: Graph | None = None) -> Tensor:
        """The same, with each row taken for a text."""
        inputs.tap = tap = Tap(self.encoder, graph)
        if isinstance(self.head, Wrapped):
            logits = self.head(inputs)
        else:
            logits = self.head(self.encoder(inputs).pooled)
        if tap.pooled is None:  # a method's own `forward` need not run the encoder
            tap.pooled = self.encoder(inputs).pooled
        return torch.cat([logits.float(), as_read_by(self.head, tap.pooled.float())], dim=1)

    def parted(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        size = self.encoder.hidden_size
        return encoded[:, :-size], encoded[:, -size:]

    def joined(self, encoded: Tensor, owners: Tensor, sizes: Tensor, texts: int) -> Tensor:
        """The mean over each text's windows, weighted by their lengths."""
        means = mean_by_text(encoded, owners, sizes, texts)
        if not self.focus:
            return means
        logits, focus = self.parted(encoded)[0], encoded.new_tensor(self.focus)
        logits = logits - self.is_softmax * logits.mean(1, keepdim=True)
        weights = sizes * (focus * logits).clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT).exp()
        counts = logits.new_zeros(texts).scatter_add(0, owners, torch.ones_like(logits[:, 0])).clamp(min=1)
        logits = mean_by_text(logits, owners, weights, texts) - _CHANCE * focus.sign() * counts.log()[:, None]
        return torch.cat([logits, self.parted(means)[1]], dim=1)
