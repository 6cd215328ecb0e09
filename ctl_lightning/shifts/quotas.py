"""Drawing disjoint splits in which a cue agrees with an exact share of each label."""

import math
import random
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

from ctl_lightning.core.errors import require

Item = TypeVar("Item")

CLEAN = "clean"
_TEST_SEED = "test"


@dataclass(frozen=True)
class Design:
    """The sizes and correlations of one simulated task."""

    train_per_class: int = 5000
    test_per_class: int = 2000
    val_fraction: float = 0.2
    train_correlation: float = 0.9
    test_correlations: Sequence[float] = (0.9, 0.7, 0.5, 0.3, 0.1)

    def __post_init__(self) -> None:
        for correlation in (self.train_correlation, *self.test_correlations):
            require(
                0 <= correlation <= 1,
                f"A correlation is the share of labels that the cue agrees with: give 0 to 1, not {correlation}.",
            )
        require(self.test_per_class >= 1, f"test_per_class must be 1 or more, not {self.test_per_class}.")
        require(0 < self.val_fraction < 1, f"val_fraction must lie between 0 and 1, not {self.val_fraction}.")
        require(
            0 < self.val_per_class < self.train_per_class,
            f"train_per_class={self.train_per_class} with val_fraction={self.val_fraction} leaves the "
            "training or the validation split empty. Raise train_per_class.",
        )

    @property
    def val_per_class(self) -> int:
        return quota(self.train_per_class, self.val_fraction)

    def test_splits(self) -> dict[str, float]:
        """Each test split's correlation, by name. The in-distribution split is always there, and first."""
        shifted = {f"ood_{_percent(c)}": c for c in self.test_correlations if c != self.train_correlation}
        return {f"id_{_percent(self.train_correlation)}": self.train_correlation, **shifted}


class Order(NamedTuple):
    """A request for `size` items of one pool, to be given one label and one cue."""

    pool: Hashable
    label: str
    cue: str
    size: int


class Drawn(NamedTuple, Generic[Item]):
    item: Item
    order: Order


def quota(total: int, share: float) -> int:
    """`share` of `total`, to the nearest whole number, free of floating-point error."""
    return math.floor(total * Fraction(share).limit_denominator(10**9) + Fraction(1, 2))


def cue_orders(labels: Sequence[str], cues: Sequence[str], per_class: int, correlation: float) -> list[Order]:
    """For each label: its own cue at `correlation`, and the other cues evenly on the rest."""
    orders = []
    for own, label in enumerate(labels):
        agreeing = quota(per_class, correlation)
        others = [*cues[own + 1 :], *cues[:own]]
        each, left_over = divmod(per_class - agreeing, len(others))
        orders.append(Order(label, label, cues[own], agreeing))
        orders += [Order(label, label, cue, each + (place < left_over)) for place, cue in enumerate(others)]
    return orders


def draw_splits(
    pools: Mapping[Hashable, Sequence[Item]],
    orders: Callable[[int, float], list[Order]],
    design: Design,
    seed: int,
    describe: Callable[[Hashable], str],
    with_clean: bool = True,
) -> dict[str, list[Drawn[Item]]]:
    """Fill every split from `pools`, given the `orders` for a class size and a correlation.

    Test splits take the front of one fixed shuffle of each pool, so they depend neither on the seed nor on
    the training size. Training and validation items come from the rest, by the seed.
    """
    tests = design.test_splits() | ({CLEAN: 0.5} if with_clean else {})
    test_orders = {name: orders(design.test_per_class, correlation) for name, correlation in tests.items()}
    fit_orders = {
        "train": orders(design.train_per_class - design.val_per_class, design.train_correlation),
        "val": orders(design.val_per_class, design.train_correlation),
    }
    reserved: Counter[Hashable] = Counter()
    for split_orders in test_orders.values():
        reserved |= _demand(split_orders)
    wanted = _demand([*fit_orders["train"], *fit_orders["val"]])

    test_pools, fit_pools = {}, {}
    for key, pool in pools.items():
        needed = reserved[key] + wanted[key]
        require(
            len(pool) >= needed,
            f"Too few {describe(key)}: {needed} needed, {len(pool)} found. "
            "Lower train_per_class or test_per_class, or use a larger corpus.",
        )
        places = _fixed_order(len(pool), f"{_TEST_SEED} {key}")
        for_fitting = random.Random(f"{seed} {key}").sample(places[reserved[key] :], wanted[key])
        test_pools[key] = [pool[place] for place in places[: reserved[key]]]
        fit_pools[key] = [pool[place] for place in for_fitting]

    splits = {name: _shuffled(_take(fit_pools, each), f"{seed} {name}") for name, each in fit_orders.items()}
    for name, each in test_orders.items():
        splits[name] = _shuffled(_take(dict(test_pools), each), _TEST_SEED)
    return splits


def _take(pools: dict[Hashable, list[Item]], orders: Iterable[Order]) -> list[Drawn[Item]]:
    """Serve the orders from the front of the pools, leaving the rest in `pools`."""
    drawn = []
    for order in orders:
        pool = pools[order.pool]
        drawn += [Drawn(item, order) for item in pool[: order.size]]
        pools[order.pool] = pool[order.size :]
    return drawn


def _demand(orders: Iterable[Order]) -> Counter[Hashable]:
    demand: Counter[Hashable] = Counter()
    for order in orders:
        demand[order.pool] += order.size
    return demand


@lru_cache(maxsize=8)
def _fixed_order(size: int, seed: str) -> tuple[int, ...]:
    return tuple(_shuffled(range(size), seed))


def _shuffled(items: Sequence[Item], seed: str) -> list[Item]:
    shuffled = list(items)
    random.Random(seed).shuffle(shuffled)
    return shuffled


def _percent(correlation: float) -> str:
    return f"{correlation * 100:g}"
