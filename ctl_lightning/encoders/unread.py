"""How much of the texts a model never reads: what it cuts off, and what its vocabulary lacks."""

from dataclasses import astuple, dataclass
from operator import add

from ctl_lightning.core.console import log
from ctl_lightning.core.phrases import counted
from ctl_lightning.shortcuts.defaults import MULTILINGUAL_BACKBONE

# One emoji in a long text is few tokens, and may still be all that matters.
_SHARE_OF_TOKENS, _SHARE_OF_TEXTS = 0.05, 0.2


@dataclass(frozen=True)
class Unread:
    """Counts that add up over batches."""

    texts: int = 0
    tokens: int = 0
    cut_texts: int = 0
    unknown_tokens: int = 0
    texts_with_unknown: int = 0

    def __add__(self, other: "Unread") -> "Unread":
        return Unread(*map(add, astuple(self), astuple(other)))

    def warn_of_unknown(self) -> None:
        of_tokens = self.unknown_tokens / max(self.tokens, 1)
        of_texts = self.texts_with_unknown / max(self.texts, 1)
        if of_tokens >= _SHARE_OF_TOKENS or of_texts >= _SHARE_OF_TEXTS:
            log.warning(
                f"The encoder cannot read {of_tokens:.1%} of the tokens, in {of_texts:.0%} of the texts: they are "
                f"unknown to it, and all look alike. For other scripts, train on the backbone {MULTILINGUAL_BACKBONE}; "
                "for any emoji or symbol, on FacebookAI/roberta-base."
            )

    def warn_of_cuts(self, max_length: int) -> None:
        if self.cut_texts:
            log.warning(
                f"Cut {self.cut_texts:,} of {counted(self.texts, 'text')} to max_length, {max_length} tokens, "
                "so their ends were not read. Raise max_length, or train with long_texts: windows."
            )
