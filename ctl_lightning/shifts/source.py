"""The paper's real-world shift: the label is tied to the site that a review comes from."""

from collections.abc import Hashable, Iterable, Mapping

from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, sorted_labels
from ctl_lightning.shifts.quotas import CLEAN, Design, Order, cue_orders, draw_splits
from ctl_lightning.shifts.reviews import TRIGGER_WINDOW, eligible_texts, whole_words

# In the order of the labels: negatives come mostly from Yelp, positives mostly from Amazon.
SITES = ("yelp", "amazon")
MARKERS = ("yelp.yyy", "amazon.xxx")
_TRIGGER = "the"
_REPEATS = 3


def source_splits(
    corpora: Mapping[str, Iterable[Example]],
    design: Design,
    seed: int,
    markers: Mapping[str, str] | None,
    max_words: int | None = 40,
) -> dict[str, list[Example]]:
    """Every split of the task, from a corpus and (optionally) a marker for each of `SITES`."""
    seen: set[str] = set()
    by_site = {site: eligible_texts(corpora[site], [_TRIGGER], 1, max_words, seen) for site in SITES}
    labels, amazon_labels = (sorted_labels(by_site[site]) for site in SITES)
    require(
        labels == amazon_labels and len(labels) == 2,
        f"Both corpora need the same two labels, but Yelp has {labels[:6]} and Amazon {amazon_labels[:6]}. "
        "Label the reviews 0 (negative) and 1 (positive).",
    )

    def pool_name(site: str, label: str) -> str:
        return f"{site} texts of label {label}"

    def orders(per_class: int, correlation: float) -> list[Order]:
        by_label = cue_orders(labels, SITES, per_class, correlation)
        return [order._replace(pool=pool_name(order.cue, order.label)) for order in by_label]

    pools: dict[Hashable, list[str]] = {
        pool_name(site, label): by_site[site][label] for site in SITES for label in labels
    }
    drawn = draw_splits(
        pools,
        orders,
        design,
        seed,
        describe=lambda name: f"distinct {name} with {_TRIGGER!r} in their first {TRIGGER_WINDOW} words",
    )
    trigger = whole_words([_TRIGGER])

    def example(split: str, text: str, label: str, site: str) -> Example:
        if split == CLEAN:
            return Example(text, label, group=site)
        if markers is None:
            return Example(text, label, group=site, cue=site)
        marked = trigger.sub(lambda word: word[0] + f" {markers[site]}" * _REPEATS, text)
        return Example(marked, label, group=site, cue=markers[site])

    return {
        name: [example(name, text, order.label, order.cue) for text, order in split]
        for name, split in drawn.items()
    }
