"""The tables of docs/papers.md."""

from benchmarks.pages import published
from benchmarks.pages.claims import Part, claims
from benchmarks.pages.published import ID, SHIFTED, TASKS
from benchmarks.pages.verdicts import MISSING, mean_interval, overall, verdict
from benchmarks.pages.wording import against, estimate, markdown_table, score
from benchmarks.scores import BySeed, Scores, mean_by_seed
from ctl_lightning.study.report.intervals import Interval


def verdict_table(scores: Scores) -> str:
    def cells(part: Part) -> list[str]:
        paper = "" if part.published is None else f"{part.published:+.1f}"
        return [part.what, paper, estimate(part.interval, scores, part.is_ratio), part.verdict]

    rows = []
    for claim, parts in claims(scores).items():
        rows.append([f"**{claim}**", "", "", f"**{overall(part.verdict for part in parts)}**"])
        rows += map(cells, parts)
    return markdown_table(["claim", "in the paper", "ours", "verdict"], rows)


def context(scores: Scores) -> str:
    gains = {
        "CTL minus SFT, mean of the three tasks": _gain_over_tasks(scores, "CTL"),
        "the same on the training split: how much closer CTL fits it": _gain_over_tasks(
            scores, "CTL", "train"
        ),
        "CTL minus CTLC, mean of the three tasks: what the front-door adjustment adds": _gain_over_tasks(
            scores, "CTL", over="CTLC"
        ),
        **{f"source: {rival} minus SFT": scores.gain("source", rival, SHIFTED) for rival in ("SWA", "WISE")},
    }
    rows = [(what, estimate(mean_interval(gain), scores)) for what, gain in gains.items()]
    return markdown_table(["difference", "ours"], rows)


def paper_table(scores: Scores) -> str:
    rows = [
        [
            task,
            method,
            score(scores.f1(task, method, ID), scores),
            f"{theirs[published.SPLITS.index(ID)]:.1f}",
            score(scores.f1(task, method, SHIFTED), scores, spread=True),
            f"{published.shifted(task, method):.1f}",
        ]
        for task, table in published.TABLES.items()
        for method, theirs in table.items()
    ]
    header = [
        "task",
        "method",
        "cue holds: ours",
        "cue holds: paper",
        "cue reversed: ours",
        "cue reversed: paper",
    ]
    return markdown_table(header, rows)


def choices(scores: Scores) -> str:
    def gains(over: str, methods: list[str]) -> dict[str, Interval]:
        return {method: mean_interval(scores.gain("amazon", method, SHIFTED, over)) for method in methods}

    variants = [method for method in scores.suite.methods if method.startswith("CTL ")]
    over_sft = gains("SFT", [method for method in scores.suite.methods if method != "SFT"])
    over_ctl = gains("CTL", variants)
    rows = []
    for method in _plain_first(list(scores.suite.methods)):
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
    table = markdown_table(
        ["variant", "mean epoch kept", "cue holds", "cue reversed", "minus SFT", "minus CTL"], rows
    )
    return f"{table}\n\n{against('SFT', over_sft, 'row')} {against('plain CTL', over_ctl, 'choice')}"


def depth(scores: Scores) -> str:
    rows = []
    for task in scores.distinct("data"):
        for method in _plain_first(list(scores.suite.methods)):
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
    return markdown_table(
        ["task and method", "mean epoch kept", "cue holds", "cue reversed", "minus SFT", "CTL beats SFT"],
        rows,
    )


def published_gain_of_swa() -> str:
    return f"{published.shifted('source', 'SWA') - published.shifted('source', 'SFT'):+.1f}"


def _gain_over_tasks(scores: Scores, method: str, split: str = SHIFTED, over: str = "SFT") -> BySeed:
    return mean_by_seed([scores.gain(task, method, split, over) for task in TASKS])


def _plain_first(methods: list[str]) -> list[str]:
    return sorted(methods, key=lambda method: method not in ("SFT", "CTL"))
