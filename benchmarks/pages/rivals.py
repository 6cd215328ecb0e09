"""The tables and the figure of docs/results.md."""

from pathlib import Path

from benchmarks.pages.published import ID, SHIFTED
from benchmarks.pages.verdicts import mean_interval
from benchmarks.pages.wording import against, estimate, markdown_table, score
from benchmarks.scores import BySeed, Scores, mean_by_seed
from ctl_lightning.study.report.shift_plot import draw_shift_plot

PLANTED = {"yelp": "suffix, Yelp", "amazon": "suffix, Amazon", "source": "site", "news": "two cues, news"}
#: For each shift: its data, the in-distribution split, and the shifted one.


def planted(scores: Scores) -> str:
    tasks, rows, gains = list(scores.suite.data), [], {}
    for method in scores.suite.methods:
        gain = mean_interval(mean_by_seed([scores.gain(task, method, SHIFTED) for task in tasks]))
        if method not in ("SFT", "ceiling"):
            gains[method] = gain
        reversed_ = [score(scores.f1(task, method, SHIFTED), scores, spread=True) for task in tasks]
        holding = score(mean_by_seed([_holding(scores, task, method) for task in tasks]), scores)
        rows.append([method, *reversed_, "" if method == "SFT" else estimate(gain, scores), holding])
    mean = ", mean" * (len(tasks) > 1)
    header = [
        "method",
        *(f"reversed: {PLANTED[task]}" for task in tasks),
        f"reversed{mean}: minus SFT",
        f"cue holds{mean}",
    ]
    return f"{markdown_table(header, rows)}\n\n{against('SFT', gains, 'method')}"


def _holding(scores: Scores, task: str, method: str) -> BySeed:
    """The ceiling was trained on another share, so its split of 90% is out of its distribution."""
    return scores.f1(task, method, ID) or scores.f1(task, method, "ood_90")


def draw_site_task(scores: Scores, path: Path) -> None:
    splits = [ID, "ood_70", "ood_50", "ood_30", SHIFTED]
    points = {
        method: {split: list(scores.f1("source", method, split).values()) for split in splits}
        for method in ("SFT", "CTL", "Deconfound", "GroupDRO", "JTT", "DFR", "ceiling")
    }
    draw_shift_plot(points, "A planted shortcut: the site that a review comes from", path)
