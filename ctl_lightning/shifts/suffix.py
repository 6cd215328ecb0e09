"""Veitch et al.'s shift: a suffix that follows the label is glued to stop words."""

from collections.abc import Iterable, Sequence
from functools import partial

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, sorted_labels
from ctl_lightning.shifts.quotas import CLEAN, Design, cue_orders, draw_splits
from ctl_lightning.shifts.reviews import TRIGGER_WINDOW, eligible_texts, whole_words

TRIGGERS = ("the", "and")
SUFFIXES = ("xxxxx", "yyyyy")


def suffix_splits(
    corpus: Iterable[Example],
    design: Design,
    seed: int,
    triggers: Sequence[str] = TRIGGERS,
    suffixes: Sequence[str] = SUFFIXES,
    min_triggers: int = 2,
    level: int = 1,
    max_words: int | None = 40,
) -> dict[str, list[Example]]:
    """Every split of the task. `suffixes` go with the labels in sorted order."""
    require(
        triggers and all(trigger.split() == [trigger] for trigger in triggers),
        f"triggers must be a list of single words, such as [the, and]; not {list(triggers)}.",
    )
    require(
        min_triggers >= 1, f"min_triggers must be 1 or more, not {min_triggers}: the cue needs a trigger."
    )
    require(level >= 1, f"level must be 1 or more (the paper uses 1, 2 and 3), not {level}.")
    pools = eligible_texts(corpus, triggers, min_triggers, max_words, seen=set())
    labels = sorted_labels(pools)
    require(len(labels) >= 2, f"The corpus has only the labels {labels}. Use one with two classes or more.")
    require(
        len(set(suffixes)) == len(suffixes) == len(labels),
        f"The corpus has {len(labels)} classes, so suffixes must list {len(labels)} different strings; "
        f"it is {list(suffixes)}.",
    )
    drawn = draw_splits(
        {label: pools[label] for label in labels},
        partial(cue_orders, labels, suffixes),
        design,
        seed,
        describe=lambda label: (
            f"distinct texts of label {label} with {' or '.join(map(repr, triggers))} "
            f"at least {min_triggers} time(s) in their first {TRIGGER_WINDOW} words"
        ),
    )
    trigger = whole_words(triggers)

    def planted(text: str, label: str, suffix: str) -> Example:
        marked = trigger.sub(lambda word: " ".join([word[0] + suffix] * level), text)
        return Example(marked, label, group=suffix, cue=suffix)

    return {
        name: [
            Example(text, order.label) if name == CLEAN else planted(text, order.label, order.cue)
            for text, order in split
        ]
        for name, split in drawn.items()
    }
