"""The tables and the figure of docs/results.md."""

from pathlib import Path
from statistics import fmean

from benchmarks.pages.published import ID, SHIFTED
from benchmarks.pages.verdicts import mean_interval
from benchmarks.pages.wording import against, estimate, markdown_table, score, sides
from benchmarks.scores import BySeed, Scores, mean_by_seed, minus
from ctl_lightning.study.report.intervals import CONFIDENCE, Interval
from ctl_lightning.study.report.shift_plot import draw_shift_plot

PLANTED = {"yelp": "suffix, Yelp", "amazon": "suffix, Amazon", "source": "site", "news": "two cues, news"}
#: For each shift: its data, the in-distribution split, and the shifted one.
REVISED = {
    "IMDb revised": ("imdb", "original", "revised"),
    "SNLI revised premise": ("snli", "original", "revised_premise"),
    "SNLI revised hypothesis": ("snli", "original", "revised_hypothesis"),
    "CEBaB edited": ("cebab", "original", "edited"),
    "Amazon to Yelp": ("amazon", "test", "yelp"),
    "Amazon to IMDb": ("amazon", "test", "imdb"),
}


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


def mean_f1(scores: Scores, method: str) -> str:
    """With the cue reversed, over a suite's tasks and seeds."""
    return score(mean_by_seed([scores.f1(task, method, SHIFTED) for task in scores.suite.data]), scores)


def _holding(scores: Scores, task: str, method: str) -> BySeed:
    """The ceiling was trained on another share, so its split of 90% is out of its distribution."""
    return scores.f1(task, method, ID) or scores.f1(task, method, "ood_90")


def revised(scores: Scores) -> str:
    def id_gain(method: str) -> BySeed:
        splits = dict.fromkeys(shift[:2] for shift in REVISED.values())
        return mean_by_seed([scores.gain(data, method, split) for data, split in splits])

    methods = [method for method in scores.suite.methods if method != "SFT"]
    means = {method: mean_interval(mean_by_seed(_revised_gains(scores, method))) for method in methods}
    rows = [
        [
            title,
            *(score(scores.f1(shift[0], "SFT", shift[place]), scores) for shift in REVISED.values()),
            "",
            "",
        ]
        for title, place in (("SFT's score, unshifted", 1), ("SFT's score, shifted", 2))
    ]
    singles: dict[str, Interval] = {}
    for method in methods:
        own = list(map(mean_interval, _revised_gains(scores, method)))
        singles |= {f"{method} on {shift}": gain for shift, gain in zip(REVISED, own, strict=True)}
        cells = [*own, means[method], mean_interval(id_gain(method))]
        rows.append([f"{method} minus SFT", *(estimate(cell, scores) for cell in cells)])
    text = f"Averaged over the shifts: **{against('SFT', means, 'method')}**"
    if count := sum(gain.low is not None for gain in singles.values()):
        above, below = sides(singles)
        text += (
            f" Of the {count} single intervals, {len(above)} lie above zero"
            f"{' (' + '; '.join(above) + ')' if above else ''} and {len(below)} below. "
            f"Chance alone would put about {count * (1 - CONFIDENCE) / 2:.1f} on each side."
        )
    return f"{markdown_table(['method', *REVISED, 'mean, shifted', 'mean, unshifted'], rows)}\n\n{text}"


def headline(scores: Scores) -> list[str]:
    """SFT's and Deconfound's macro-F1 with the cue reversed, and their difference while it holds."""
    holding = [
        mean_by_seed([_holding(scores, task, m) for task in scores.suite.data]) for m in ("Deconfound", "SFT")
    ]
    return [mean_f1(scores, "SFT"), mean_f1(scores, "Deconfound"), f"{fmean(minus(*holding).values()):+z.1f}"]


def _revised_gains(scores: Scores, method: str) -> list[BySeed]:
    return [scores.gain(data, method, split) for data, _, split in REVISED.values()]


def tuning(scores: Scores, method: str, measure: str, scale: float = 1) -> str:
    """A validation score of each setting, on each task."""
    settings: dict[str, dict[str, float]] = {}
    for record in (record for record in scores.records if record["method"].startswith(method)):
        name = ", ".join(f"`{key}` {value:g}" for key, value in record["grid"].items())
        settings.setdefault(name, {})[record["data"]] = scale * record["validation"][measure]
    form = ".3f" if scale == 1 else ".1f"
    rows = [
        [name, *(f"{v:{form}}" for v in (*own.values(), fmean(own.values())))]
        for name, own in settings.items()
    ]
    return markdown_table([method, *next(iter(settings.values()), {}), "mean"], rows)


def draw_site_task(scores: Scores, path: Path) -> None:
    splits = [ID, "ood_70", "ood_50", "ood_30", SHIFTED]
    points = {
        method: {split: list(scores.f1("source", method, split).values()) for split in splits}
        for method in ("SFT", "CTL", "Deconfound", "GroupDRO", "JTT", "DFR", "ceiling")
    }
    draw_shift_plot(points, "A planted shortcut: the site that a review comes from", path)
