"""Statistics over seeds."""

from collections.abc import Collection, Mapping
from math import nan, sqrt
from statistics import fmean, stdev
from typing import NamedTuple

from scipy.special import stdtrit

CONFIDENCE = 0.95


class Interval(NamedTuple):
    """A mean difference over `n` pairs. It has no bounds under two pairs, and with none the mean is NaN."""

    mean: float
    low: float | None
    high: float | None
    n: int

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def paired_interval(a: Mapping[int, float], b: Mapping[int, float]) -> Interval:
    """The mean of `a` minus `b` over the seeds that both have, with its 95% t interval."""
    differences = [a[seed] - b[seed] for seed in a if seed in b]
    n = len(differences)
    mean = fmean(differences) if differences else nan
    if n < 2:
        return Interval(mean, None, None, n)
    margin = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2)) * stdev(differences) / sqrt(n)
    return Interval(mean, mean - margin, mean + margin, n)


def mean_and_sd(scores: Collection[float]) -> tuple[float | None, float | None]:
    """The sample standard deviation needs two scores, and the mean one."""
    return fmean(scores) if scores else None, stdev(scores) if len(scores) > 1 else None
