"""The tables of what invariances and counterfactuals gain. Rates and macro-F1 are in points."""

from collections.abc import Callable
from statistics import fmean

from benchmarks.pages.wording import markdown_table, mean_and_sd
from benchmarks.scores import Record, Scores

Measure = Callable[[Record], float]


def identity(scores: Scores) -> str:
    columns: dict[str, Measure] = {
        "false alarms, worst group": lambda r: (
            1 - min(own["ok"] for own in r["recall"]["hatecheck"].values())
        ),
        "recall": lambda r: fmean(own["toxic"] for own in r["recall"]["hatecheck"].values()),
        "AUC": lambda r: r["auc"]["hatecheck"],
        "macro-F1, own held-out texts": lambda r: r["f1"]["test"],
    }
    return _table(scores, list(scores.suite.data), columns)


def gender(scores: Scores) -> str:
    columns: dict[str, Measure] = {
        "accuracy, worst group": lambda r: min(
            cell for own in r["recall"]["own"].values() for cell in own.values()
        ),
        "macro-F1": lambda r: r["f1"]["own"],
    }
    return _table(scores, ["bios"], columns)


def counterfactuals(scores: Scores) -> str:
    columns: dict[str, Measure] = {
        "macro-F1, revised": lambda r: r["f1"]["revised"],
        "macro-F1, originals": lambda r: r["f1"]["own"],
    }
    return _table(scores, ["kindle", "imdbsent"], columns)


def _table(scores: Scores, corpora: list[str], columns: dict[str, Measure]) -> str:
    rows = [
        [data, method, *(mean_and_sd(map(own, scores.fits(data, method))) for own in columns.values())]
        for data in corpora
        for method in scores.suite.methods
        if scores.fits(data, method)
    ]
    return markdown_table(["trained on", "method", *columns], rows)
