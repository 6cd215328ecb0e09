"""The tables of real shifts, and of small training sets. Macro-F1 is in points."""

from statistics import fmean

from benchmarks.pages.wording import markdown_table, mean_and_sd
from benchmarks.scores import Record, Scores
from benchmarks.strength import sets

#: Each task, with what it is trained and tested on. `Auto` was designed on the first half.
HALVES = {
    "used for design": {
        "books": "book reviews, to electronics",
        "crises": "a hurricane's tweets, to three other crises",
        "hateval": "HatEval, to its test set",
        "headlines": "headlines, to four years later",
        "kindle": "book sentences, to revised ones",
    },
    "unseen": {
        "kitchen": "kitchen reviews, to films",
        "stance": "stance on two topics, to three others",
        "beer": "beer, with the aroma's tie reversed",
        "films": "film sentences, to revised ones",
        "toxicity": "Wikipedia comments, to HateCheck",
    },
}
TASKS = [task for own in HALVES.values() for task in own]
METHODS = {
    "SFT": "SFT",
    "CTL": "CTL",
    "SetFit": "SetFit",
    "e5 alone": "e5 alone",
    "Auto": "`train`",
    "Auto, described": "with descriptions",
}


def fits(suite: Scores, strength: Scores) -> list[Record]:
    """SetFit is no method of ours, so it runs outside the suite."""
    rival = [record for record in strength.records if record["cell"].startswith("SetFit, shifted")]
    return suite.records + [own["counts"] | {"method": "SetFit", "data": own["row"]} for own in rival]


def f1(
    records: list[Record],
    method: str,
    tasks: list[str],
    sizes: tuple[int, ...] = (1000,),
    split: str = "shifted",
) -> str:
    """The mean over the seeds that have every task, with their spread. Empty if there is none."""
    wanted, by_seed = {f"{task} {size}" for task in tasks for size in sizes}, dict[int, list[float]]()
    for record in records:
        is_method = record["method"] == method or record["method"].startswith(f"{method} ")
        if is_method and record["data"] in wanted:
            by_seed.setdefault(record["seed"], []).append(record["f1"][split])
    whole = [fmean(own) for own in by_seed.values() if len(own) == len(wanted)]
    return mean_and_sd(whole) if whole else ""


def by_task(records: list[Record]) -> str:
    def row(
        title: str, tasks: list[str], sizes: tuple[int, ...] = (1000,), split: str = "shifted"
    ) -> list[str]:
        return [title, *(f1(records, method, tasks, sizes, split) for method in METHODS)]

    rows = []
    for half, tasks in HALVES.items():
        rows += [row(title, [task]) for task, title in tasks.items()]
        rows.append(row(f"**mean, {half}**", list(tasks)))
    rows.append(row("mean of all, with no shift", TASKS, split="test"))
    rows += [row(f"from 100 texts: {half}", list(tasks), (100,)) for half, tasks in HALVES.items()]
    rows.append(row("from 100 texts: with no shift", TASKS, (100,), "test"))
    return markdown_table(["from 1,000 texts", *METHODS.values()], rows)


def on_small_sets(scores: Scores, side: str) -> str:
    """Likewise over the seeds that have all nine."""
    by_seed = [
        [
            own["f1"]
            for each in sets.SMALL
            for own in scores.of(f"{side} on {sets.name_of(*each)}, seed {seed}")
        ]
        for seed in sets.SEEDS
    ]
    whole = [fmean(own) for own in by_seed if len(own) == len(sets.SMALL)]
    return mean_and_sd(whole) if whole else ""


def headline(shifts: list[Record], small: Scores) -> str:
    rows = [
        [
            f"five real shifts, {half}",
            *(f1(shifts, own, list(tasks)) for own in ("SFT", "SetFit", "Auto", "Auto, described")),
        ]
        for half, tasks in reversed(HALVES.items())
    ]
    rows.append(
        ["nine small sets, no shift", *(on_small_sets(small, own) for own in ("ours", "SetFit", "Auto")), ""]
    )
    return markdown_table(["macro-F1", "plain fine-tuning", "SetFit", "`train`", "with descriptions"], rows)
