"""The paper's claims, each as the quantities that it says are positive."""

from itertools import pairwise
from typing import NamedTuple

from benchmarks.pages import published
from benchmarks.pages.published import SHIFTED, TASKS
from benchmarks.pages.verdicts import mean_interval, variance_ratio, verdict
from benchmarks.scores import Scores, minus
from ctl_lightning.study.report.intervals import Interval

CHANCE = 50.0


class Part(NamedTuple):
    what: str
    interval: Interval
    published: float | None = None
    is_ratio: bool = False

    @property
    def verdict(self) -> str:
        return verdict(self.interval, self.published, no_effect=1.0 if self.is_ratio else 0.0)


def claims(scores: Scores) -> dict[str, list[Part]]:
    def beats(task: str, method: str, over: str) -> Part:
        interval = mean_interval(scores.gain(task, method, SHIFTED, over))
        return Part(f"{task}: {method} minus {over}", interval, published.gain(task, method, over))

    def below_chance(task: str) -> Part:
        shortfall = {seed: CHANCE - f1 for seed, f1 in scores.f1(task, "CTLPhi", SHIFTED).items()}
        return Part(
            f"{task}: chance (50) minus CTLPhi",
            mean_interval(shortfall),
            CHANCE - published.shifted(task, "CTLPhi"),
        )

    levels = [
        beats("amazon", "CTL", "SFT")._replace(what="amazon, level 1: CTL minus SFT"),
        *(
            Part(
                f"amazon, level {n}: CTL minus SFT",
                mean_interval(scores.gain(f"amazon level {n}", "CTL", SHIFTED)),
            )
            for n in (2, 3)
        ),
    ]
    narrowing = minus(*(scores.gain(f"amazon {size}", "CTL", SHIFTED) for size in ("80%", "140%")))
    ratio = variance_ratio(*(scores.f1("amazon", f"CTL K={k}", SHIFTED) for k in (1, 20)))
    return {
        "CTL beats SFT under shift": [beats(task, "CTL", "SFT") for task in TASKS],
        "CTL beats SWA and WISE": [beats("source", "CTL", rival) for rival in ("SWA", "WISE")],
        "CTL > CTL-C > CTL-N > CTL-Phi": [
            beats(task, *pair) for pair in pairwise(("CTL", "CTLC", "CTLN", "CTLPhi")) for task in TASKS
        ],
        "Phi carries the shortcut": [below_chance(task) for task in TASKS],
        "The gain holds at each spurious level": levels,
        "The gain narrows with more data": [
            Part("amazon: gain at 80% of the training size minus gain at 140%", mean_interval(narrowing))
        ],
        "A larger K lowers the variance": [
            Part("amazon: variance at K = 1 over that at K = 20", ratio, is_ratio=True)
        ],
    }
