"""Scores, intervals and settings as the page shows them."""

from collections.abc import Iterable, Sequence
from math import isfinite
from statistics import fmean, stdev

from benchmarks.pages.verdicts import MISSING
from benchmarks.scores import BySeed, Scores
from ctl_lightning.study.report import intervals
from ctl_lightning.study.report.intervals import Interval


def score(values: BySeed, scores: Scores, spread: bool = False) -> str:
    if not values:
        return MISSING
    sd = f" ± {stdev(values.values()):.1f}" if spread and len(values) > 1 else ""
    return f"{fmean(values.values()):.1f}{sd}{_if_short(len(values), scores)}"


def estimate(interval: Interval, scores: Scores, is_ratio: bool = False) -> str:
    if not interval.n:
        return MISSING
    form = ".2f" if is_ratio else "+z.1f"
    mean = f"{interval.mean:{form}}" if isfinite(interval.mean) else "undefined"
    bounds = "" if interval.low is None else f" [{interval.low:{form}}, {interval.high:{form}}]"
    return f"{mean}{bounds}{_if_short(interval.n, scores)}"


def mean_and_sd(fractions: Iterable[float], signed: bool = False) -> str:
    mean, sd = intervals.mean_and_sd([100 * fraction for fraction in fractions])
    return f"{mean:{'+z' if signed else ''}.1f}" + ("" if sd is None else f" ± {sd:.1f}")


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def setting(scores: Scores) -> str:
    """The command, and what its records say they were measured with."""
    command = f"python -m benchmarks run {scores.name}"
    if not scores.records:
        return f"`{command}` has no results here."
    precisions = scores.distinct("precision")
    if len(precisions) == 1 and precisions != ["32-true"]:
        command += f" --precision {precisions[0]}"
    epochs = scores.suite.trainer["max_epochs"]
    sentences = [
        f"Measured by `{command}`: {listed([f'`{backbone}`' for backbone in scores.distinct('backbone')])}, "
        f"{'one epoch' if epochs == 1 else f'up to {epochs} epochs'}, "
        f"seeds {', '.join(map(str, scores.distinct('seed')))}, on {'; '.join(scores.distinct('hardware'))}."
    ]
    if len(precisions) > 1:
        mixed = [r for r in scores.records if r["precision"] == "bf16-mixed"]
        sentences.append(
            f"{len(mixed)} of the {len(scores.records)} fits, all of {listed(sorted({r['method'] for r in mixed}))}, "
            "had `--precision bf16-mixed`; the others ran in float32, on another CPU."
        )
    for commit in scores.distinct("commit"):
        others = list(dict.fromkeys(r["method"] for r in scores.records if r.get("commit") != commit))
        sentences.append(f"All{' but ' * bool(others)}{listed(others)} ran at commit {commit}.")
    return " ".join(sentences)


def listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sides(intervals: dict[str, Interval]) -> tuple[list[str], list[str]]:
    """The names whose interval lies above zero, and those whose interval lies below."""
    told = {name: interval.mean for name, interval in intervals.items() if interval.excludes_zero}
    return [name for name in told if told[name] > 0], [name for name in told if told[name] < 0]


def against(baseline: str, intervals: dict[str, Interval], kind: str) -> str:
    """Which of the named differences from `baseline` are gains and which are losses."""
    unknown = sum(interval.low is None for interval in intervals.values())
    if unknown == len(intervals):
        return f"No {kind} has enough results to be compared with {baseline}."
    above, below = sides(intervals)
    sentences = [
        f"Better than {baseline}: {listed(above)}." if above else f"No {kind} is shown to beat {baseline}."
    ]
    if below:
        sentences.append(f"Worse: {listed(below)}.")
    if unknown:
        sentences.append(f"Results are missing for {unknown} of the {len(intervals)}.")
    return " ".join(sentences)


def _if_short(count: int, scores: Scores) -> str:
    return f" ({count} of {len(scores.suite.seeds)} seeds)" if count < len(scores.suite.seeds) else ""
