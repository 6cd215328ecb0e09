"""The page's tables, each with the sentences that it supports."""

from benchmarks.results import published
from benchmarks.results.claims import Part, claims
from benchmarks.results.published import ID, SHIFTED, TASKS
from benchmarks.results.scores import BySeed, Scores, mean_by_seed
from benchmarks.results.verdicts import MISSING, mean_interval, overall, verdict
from benchmarks.results.wording import against, estimate, score, sides
from benchmarks.tables import markdown_table
from ctl_lightning.core.results import split_title
from ctl_lightning.study.report.intervals import CONFIDENCE, Interval

#: For each natural shift: its data, the in-distribution split, and the shifted one.
NATURAL = {
    "IMDb revised": ("imdb", "original", "revised"),
    "SNLI revised premise": ("snli", "original", "revised_premise"),
    "SNLI revised hypothesis": ("snli", "original", "revised_hypothesis"),
    "CEBaB edited": ("cebab", "original", "edited"),
    "Amazon to Yelp": ("amazon", "test", "yelp"),
    "Amazon to IMDb": ("amazon", "test", "imdb"),
}


def verdict_table(scores: Scores) -> str:
    def cells(part: Part) -> list[str]:
        paper = "" if part.published is None else f"{part.published:+.1f}"
        return [part.what, paper, estimate(part.interval, scores, part.is_ratio), part.verdict]

    rows = []
    for claim, parts in claims(scores).items():
        rows.append([f"**{claim}**", "", "", f"**{overall(part.verdict for part in parts)}**"])
        rows += map(cells, parts)
    return markdown_table(["claim", "paper", "ours", "verdict"], rows)


def context(scores: Scores) -> str:
    gains = {
        "CTL - SFT, mean of the three tasks": _gain_over_tasks(scores, "CTL"),
        "the same on the training split: how much closer CTL fits it": _gain_over_tasks(
            scores, "CTL", "train"
        ),
        "CTL - CTLC, mean of the three tasks: what the front-door adjustment adds": _gain_over_tasks(
            scores, "CTL", over="CTLC"
        ),
        **{f"source: {rival} - SFT": scores.gain("source", rival, SHIFTED) for rival in ("SWA", "WISE")},
    }
    rows = [(what, estimate(mean_interval(gain), scores)) for what, gain in gains.items()]
    return markdown_table(["difference", "ours"], rows)


def paper_tables(scores: Scores) -> str:
    def cells(task: str, method: str) -> list[str]:
        return [
            f"{score(scores.f1(task, method, split), scores, spread=split == SHIFTED)} (*{theirs:.1f}*)"
            for split, theirs in zip(published.SPLITS, published.TABLES[task][method], strict=True)
        ]

    return "\n\n".join(
        markdown_table(
            [task, *map(split_title, published.SPLITS)], [[method, *cells(task, method)] for method in table]
        )
        for task, table in published.TABLES.items()
    )


def choices(scores: Scores) -> str:
    def gains(over: str, methods: list[str]) -> dict[str, Interval]:
        return {method: mean_interval(scores.gain("amazon", method, SHIFTED, over)) for method in methods}

    variants = [method for method in scores.methods if method.startswith("CTL ")]
    over_sft = gains("SFT", [method for method in scores.methods if method != "SFT"])
    over_ctl = gains("CTL", variants)
    rows = []
    for method in _plain_first(scores.methods):
        epoch = scores.selected_epoch("amazon", method)
        rows.append(
            [
                method,
                MISSING if epoch is None else f"{epoch:.1f}",
                score(scores.f1("amazon", method, ID), scores),
                score(scores.f1("amazon", method, SHIFTED), scores, spread=True),
                *(estimate(each[method], scores) if method in each else "" for each in (over_sft, over_ctl)),
            ]
        )
    table = markdown_table(["amazon", "epoch kept", "ID 90%", "OOD 10%", "minus SFT", "minus CTL"], rows)
    return f"{table}\n\n{against('SFT', over_sft, 'row')} {against('plain CTL', over_ctl, 'choice')}"


def depth(scores: Scores) -> str:
    rows = []
    for task in scores.distinct("data"):
        for method in _plain_first(scores.methods):
            gain = mean_interval(scores.gain(task, method, SHIFTED))
            epoch = scores.selected_epoch(task, method)
            compared = [estimate(gain, scores), verdict(gain, published.gain(task))]
            rows.append(
                [
                    f"{task}: {method}",
                    MISSING if epoch is None else f"{epoch:.1f}",
                    score(scores.f1(task, method, ID), scores),
                    score(scores.f1(task, method, SHIFTED), scores, spread=True),
                    *(["", ""] if method == "SFT" else compared),
                ]
            )
    return markdown_table(["", "epoch kept", "ID 90%", "OOD 10%", "minus SFT", "CTL beats SFT"], rows)


def robust(scores: Scores) -> str:
    rows, gains = [], {}
    for method in scores.methods:
        gain = mean_interval(_gain_over_tasks(scores, method))
        if method not in ("SFT", "ceiling"):
            gains[method] = gain
        cells = [
            score(scores.f1(task, method, split), scores, spread=split == SHIFTED)
            for task in TASKS
            for split in (ID, SHIFTED)
        ]
        rows.append([method, *cells, "" if method == "SFT" else estimate(gain, scores)])
    header = ["", *(f"{task} {split}" for task in TASKS for split in ("ID", "OOD")), "mean OOD minus SFT"]
    return f"{markdown_table(header, rows)}\n\n{against('SFT', gains, 'method')}"


def natural(scores: Scores) -> str:
    def shifted_gains(method: str) -> list[BySeed]:
        return [scores.gain(data, method, split) for data, _, split in NATURAL.values()]

    def id_gain(method: str) -> BySeed:
        splits = dict.fromkeys(shift[:2] for shift in NATURAL.values())
        return mean_by_seed([scores.gain(data, method, split) for data, split in splits])

    methods = [method for method in scores.methods if method != "SFT"]
    means = {method: mean_interval(mean_by_seed(shifted_gains(method))) for method in methods}
    rows = [
        [
            title,
            *(score(scores.f1(shift[0], "SFT", shift[place]), scores) for shift in NATURAL.values()),
            "",
            "",
        ]
        for title, place in (("SFT, in distribution", 1), ("SFT, shifted", 2))
    ]
    singles: dict[str, Interval] = {}
    for method in methods:
        own = list(map(mean_interval, shifted_gains(method)))
        singles |= {f"{method} on {shift}": gain for shift, gain in zip(NATURAL, own, strict=True)}
        cells = [*own, means[method], mean_interval(id_gain(method))]
        rows.append([method, *(estimate(cell, scores) for cell in cells)])
    text = f"Averaged over the shifts: **{against('SFT', means, 'method')}**"
    if count := sum(gain.low is not None for gain in singles.values()):
        above, below = sides(singles)
        text += (
            f" Of the {count} single intervals, {len(above)} lie above zero"
            f"{' (' + '; '.join(above) + ')' if above else ''} and {len(below)} below. "
            f"Chance alone would put about {count * (1 - CONFIDENCE) / 2:.1f} on each side."
        )
    return f"{text}\n\n{markdown_table(['', *NATURAL, 'mean, shifted', 'mean, in distribution'], rows)}"


def _gain_over_tasks(scores: Scores, method: str, split: str = SHIFTED, over: str = "SFT") -> BySeed:
    return mean_by_seed([scores.gain(task, method, split, over) for task in TASKS])


def _plain_first(methods: list[str]) -> list[str]:
    return sorted(methods, key=lambda method: method not in ("SFT", "CTL"))
