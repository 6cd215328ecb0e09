"""What an audit learns of sets of interchangeable words: the user's, and each built-in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from ctl_lightning.core.console import log, progress
from ctl_lightning.core.examples import Example
from ctl_lightning.core.phrases import counted
from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.finding import quoted
from ctl_lightning.shortcuts.invariances.growth import inflected
from ctl_lightning.shortcuts.invariances.reading import BUILT_IN, built_in
from ctl_lightning.shortcuts.invariances.ties import Tie, tie_of
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.stress import InvarianceTest, StressTester


@dataclass(frozen=True)
class SetCheck:
    """Only a set that was asked for can fail an audit. `test` needs a model."""

    tie: Tie
    test: InvarianceTest | None
    is_asked: bool
    is_built_in: bool

    @property
    def flag(self) -> str:
        return f"--invariances {self.tie.name}"

    def sentence(self) -> str:
        tie = self.tie
        word, texts, share = tie.members[0] if tie.members else (None, tie.count, tie.share)
        holders = f"the {counted(texts, 'text')} with {quoted([word]) if word else 'one of them'}"
        swaps = (
            f" Swapping them changes {self.test.swap.share:.0%} of the model's predictions."
            if self.test
            else ""
        )
        return (
            f"The words of the set {quoted([tie.name])} are tied to the label: {share:.0%} of {holders} are "
            f"{quoted([tie.label])}, against {tie.prior:.0%} of all.{swaps} "
            f"If the label should not depend on them, train with {self.flag}."
        )


def check_sets(
    asked: Sequence[WordSet], examples: Sequence[Example], encoder: Encoder, tester: StressTester | None
) -> list[SetCheck]:
    """Those that were asked for come first, in their order."""
    name_of = {part: name for name in BUILT_IN for part in built_in(name)}
    checks = []
    every = [*asked, *(part for part in name_of if part not in asked)]
    wholes = [list(parts) for _, parts in groupby(every, key=lambda part: name_of.get(part, part))]
    for parts in progress(wholes, desc="invariances"):
        is_asked, is_built_in = parts[0] in asked, parts[0] in name_of
        parts = [inflected(part, encoder) if is_built_in and not part.exact else part for part in parts]
        tie = tie_of(parts, examples)
        if is_asked and not tie.count:
            log.warning(f"No text holds any word of {quoted([tie.name])}, so that invariance was not tested.")
        checks.append(SetCheck(tie, tester.invariance(parts) if tester else None, is_asked, is_built_in))
    return checks
