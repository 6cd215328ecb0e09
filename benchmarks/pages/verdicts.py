"""The rule that turns an interval into a verdict."""

from collections.abc import Iterable
from math import inf, nan, sqrt
from statistics import covariance, variance

from scipy.special import stdtrit

from benchmarks.scores import BySeed
from ctl_lightning.study.report.intervals import CONFIDENCE, Interval, paired_interval

HOLDS, FAILS, UNTOLD, MISSING = "holds", "fails", "cannot be told at this size", "missing"


def mean_interval(values: BySeed) -> Interval:
    return paired_interval(values, dict.fromkeys(values, 0.0))


def variance_ratio(a: BySeed, b: BySeed) -> Interval:
    """var(a) / var(b) over the shared seeds, with the Pitman-Morgan interval for paired samples."""
    x, y = [a[seed] for seed in a if seed in b], [b[seed] for seed in a if seed in b]
    n = len(x)
    if n < 2 or not (variance(x) or variance(y)):
        return Interval(nan, None, None, n)
    ratio = variance(x) / variance(y) if variance(y) else inf
    if n < 3 or ratio in (0, inf):
        return Interval(ratio, None, None, n)
    unexplained = max(1 - covariance(x, y) ** 2 / (variance(x) * variance(y)), 0)
    k = 1 + 2 * unexplained * float(stdtrit(n - 2, (1 + CONFIDENCE) / 2)) ** 2 / (n - 2)
    factor = k + sqrt(k**2 - 1)
    return Interval(ratio, ratio / factor, ratio * factor, n)


def verdict(interval: Interval, published: float | None = None, no_effect: float = 0.0) -> str:
    """On the claim that a quantity is above `no_effect`, where the paper found it to be `published`."""
    if not interval.n:
        return MISSING
    if interval.low is None or interval.high is None:
        return UNTOLD
    is_smaller = published is not None and interval.high < published
    if interval.low > no_effect:
        return f"{HOLDS}: smaller than published" if is_smaller else HOLDS
    if interval.high < no_effect:
        return f"{FAILS}: reversed"
    return f"{FAILS}: published effect ruled out" if is_smaller else UNTOLD


def overall(verdicts: Iterable[str]) -> str:
    """A claim is as weak as its weakest part."""
    found = {each.partition(":")[0] for each in verdicts}
    return next(word for word in (FAILS, MISSING, UNTOLD, HOLDS) if word in found)
