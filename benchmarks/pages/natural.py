"""The tables of docs/natural.md. Rates and macro-F1 are in points."""

from collections.abc import Callable, Sequence
from statistics import fmean

from benchmarks.pages.wording import listed, markdown_table, score
from benchmarks.scores import BySeed, Record, Scores, minus
from ctl_lightning.shortcuts.invariances.reading import built_in

SHORT_LIST = "Deconfound short list"
Measure = Callable[[Record], float]


def f1(split: str) -> Measure:
    return lambda record: record["f1"][split]


def auc(record: Record) -> float:
    return record["auc"]["hatecheck"]


def worst_false_alarms(record: Record) -> float:
    return 1 - min(group["ok"] for group in record["recall"]["hatecheck"].values())


def recall(record: Record) -> float:
    """Every group has equally many toxic texts."""
    return fmean(group["toxic"] for group in record["recall"]["hatecheck"].values())


def worst_group(record: Record) -> float:
    return min(cell for group in record["recall"]["own"].values() for cell in group.values())


def terms_off_the_list(scores: Scores) -> list[str]:
    """Those that Dixon et al.'s templates have."""
    (kept,) = scores.suite.methods[SHORT_LIST].init_args["invariances"]
    tested = {term for record in scores.records for term in record.get("recall", {}).get("dixon", ())}
    return sorted(tested & {*built_in("identity")[0].members} - {*kept})


def on_terms(scores: Scores, label: str) -> Measure:
    """For harmless texts, the false alarms; for toxic ones, the recall."""
    terms = terms_off_the_list(scores)
    return lambda record: abs((label == "ok") - fmean(record["recall"]["dixon"][t][label] for t in terms))


def points(scores: Scores, data: str, method: str, measure: Measure) -> BySeed:
    return {record["seed"]: 100 * measure(record) for record in scores.fits(data, method)}


def told(scores: Scores, data: str) -> str:
    """The first row of Deconfound that runs on the data."""
    return next(
        m for m in scores.suite.methods if m.startswith("Deconfound") and (data, m) in scores.suite.pairs
    )


def table(scores: Scores, data: str, columns: dict[str, Measure], methods: Sequence[str] = ()) -> str:
    usual = [m for m in scores.suite.methods if (data, m) in scores.suite.pairs and m != SHORT_LIST]
    rows = [
        [method, *(score(points(scores, data, method, own), scores, spread=True) for own in columns.values())]
        for method in methods or usual
    ]
    return markdown_table([f"trained on `{data}`", *columns], rows)


def identity_table(scores: Scores, data: str) -> str:
    columns = {
        "false alarms, worst group": worst_false_alarms,
        "recall": recall,
        "AUC": auc,
        "macro-F1": f1("hatecheck"),
        "macro-F1, own test set": f1("own"),
    }
    return table(scores, data, columns)


def mean(scores: Scores, data: str, method: str, measure: Measure) -> float:
    return fmean(points(scores, data, method, measure).values() or [float("nan")])


def gain(scores: Scores, data: str, measure: Measure, over: str = "SFT") -> float:
    ours, theirs = (points(scores, data, method, measure) for method in (told(scores, data), over))
    return fmean(minus(ours, theirs).values() or [float("nan")])


def targets(scores: Scores) -> str:
    rows: list[tuple[str, str, str, bool]] = []

    def by_gain(data: str, title: str, measure: Measure, least: float, over: str = "SFT") -> None:
        own = gain(scores, data, measure, over)
        rows.append((data, f"{title}, minus {over}: at least {least:+zg}", f"{own:+z.1f}", own >= least))

    for data in ("wikitoxic", "stormfront"):
        alarms, area = (mean(scores, data, told(scores, data), own) for own in (worst_false_alarms, auc))
        more = gain(scores, data, auc)
        rows.append((data, "false alarms in the worst group: at most 10", f"{alarms:.1f}", alarms <= 10))
        rows.append(
            (data, "AUC: at least 92, or 10 over SFT", f"{area:.1f}, {more:+z.1f}", area >= 92 or more >= 10)
        )
        by_gain(data, "macro-F1 on HateCheck", f1("hatecheck"), 0)
        by_gain(data, "macro-F1 on its own test set", f1("own"), -1.5)
    ours, sft = (mean(scores, "wikitoxic", method, on_terms(scores, "ok")) for method in (SHORT_LIST, "SFT"))
    rows.append(
        (
            "wikitoxic",
            "false alarms off the list, over SFT's: at most 0.5",
            f"{ours / sft:.2f}",
            ours <= sft / 2,
        )
    )
    worst = mean(scores, "bios", told(scores, "bios"), worst_group)
    rows.append(("bios", "worst group: at least 88", f"{worst:.1f}", worst >= 88))
    for rival in ("DFR", "GroupDRO"):
        by_gain("bios", "worst group", worst_group, 0, rival)
    by_gain("bios", "macro-F1", f1("own"), -3)
    for data, least in (("kindle", 15), ("imdbsent", 6)):
        by_gain(data, "macro-F1 on the revised sentences", f1("revised"), least)
        by_gain(data, "macro-F1 on the originals", f1("own"), -2)
    judged = [
        (f"`{data}`", target, figure, "met" if is_met else "**missed**")
        for data, target, figure, is_met in rows
    ]
    return markdown_table(["trained on", "target", "measured", ""], judged)


def headlines(scores: Scores) -> list[list[str]]:
    """Rows of the README's table: the shortcut, the option, the measure, both scores, and the cost."""
    alarms, revised = "false alarms for the worst group, %", "macro-F1 on revised sentences"
    rows = [
        (
            "identity terms in Wikipedia comments",
            "wikitoxic",
            "invariances: identity",
            alarms,
            worst_false_alarms,
        ),
        ("identity terms in a hate forum", "stormfront", "invariances: identity", alarms, worst_false_alarms),
        (
            "gender in biographies",
            "bios",
            "invariances: gender",
            "accuracy for the worst group, %",
            worst_group,
        ),
        ("topic words in book reviews", "kindle", "counterfactuals: true", revised, f1("revised")),
        ("topic words in film reviews", "imdbsent", "counterfactuals: true", revised, f1("revised")),
    ]
    return [
        [
            shortcut,
            f"`{option}`",
            title,
            *(f"{mean(scores, data, method, measure):.1f}" for method in ("SFT", told(scores, data))),
            f"{gain(scores, data, f1('own')):+z.1f}",
        ]
        for shortcut, data, option, title, measure in rows
    ]


def ties(safety: Scores) -> str:
    found = {r["row"]: r["counts"] for r in safety.records if r["cell"].startswith("ties-")}
    rows = [
        [name, listed([f"`{tied}` ({own['explained'][tied]:.1%})" for tied in own["tied"]])]
        for name, own in found.items()
        if own["tied"]
    ]
    others = "; ".join(name for name, own in found.items() if not own["tied"])
    return f"{markdown_table(['corpus', 'named'], rows)}\n\nNone is named on: {others}."
