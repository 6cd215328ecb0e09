"""The tables of docs/safety.md."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator

from benchmarks.cell import Counts
from benchmarks.pages.wording import markdown_table, mean_and_sd
from benchmarks.safety.fits import ON_SOME
from benchmarks.safety.rows import REPORTED, Row
from benchmarks.scores import Scores, size
from benchmarks.tasks import real
from ctl_lightning.shortcuts.rules import GUARDS, RULES

MOST_F1_LOST, MOST_RECALL_LOST = 0.01, 0.1
_PLANTED = {
    "planted, amazon": "Amazon, 2 classes",
    "planted, amazon, a fifth": "the same, in a fifth of the texts",
    "planted, ag_news": "AG News, 4 classes",
    "planted, ag_news, a fifth": "the same, in a fifth of the texts",
    "planted, banking77": "banking77, on 1, 10 or 38 of its 77 classes",
    "planted, davidson": "davidson, on one of its 2 uneven classes",
    "planted, german": "1,028 German articles, on 1 of 9 classes",
    "planted, source": "the source task's markers",
    "planted, grammar": "the grammar's targets",
}
# The counts that taking out a rule can change, as the table words them.
_EFFECTS = {
    "cues erased": "planted cues erased",
    "cues named": "planted cues judged `shortcut`",
    "topic words named": "tied topic words judged `shortcut`",
    "artefacts named": "known artefacts judged `shortcut`",
    "plain words content": "plain words judged `content`",
    "real erased": "features erased from real data",
    "others erased": "other features erased beside a cue",
    "evidence erased": "pieces of evidence erased",
    "negations named": "negations judged `shortcut`",
    "wrongly content": "features wrongly judged `content`",
    "draws erased otherwise": "draws with another plan",
}


def same_plans(scores: Scores) -> int:
    return sum(counts["draws"].count(counts["plan"]) for counts in scores.of("real-"))


def left_alone(scores: Scores) -> int:
    return sum(not any(counts["plan"].values()) for counts in scores.of("real-"))


def others_erased(scores: Scores) -> str:
    return _names(name for counts in scores.of("planted-") for name in counts["others erased"])


def clean_fits(scores: Scores) -> list[Counts]:
    return [counts for row in REPORTED if row.independent is None for counts in scores.of("fit-", row.name)]


def real_data(scores: Scores, half: str) -> str:
    rows = []
    for name in (name for name, source in real.SOURCES.items() if source.half == half):
        counts, seeds = scores.one(f"real-{name}"), scores.one(f"harm-{name}")["seeds"]
        plan, same = counts["plan"], counts["draws"].count(counts["plan"])
        actions = "; ".join(f"{verb} {_names(names)}" for verb, names in plan.items() if names) or "nothing"
        rows.append((name, f"{counts['texts']:,}", actions, counts["suggested"], same, *_harm(seeds)))
    header = ("training set", "texts", "plan", "suggestions", "draws with that plan, of 5")
    return markdown_table((*header, "macro-F1 minus SFT's", "most recall lost by a class"), rows)


def _harm(seeds: list[Counts]) -> tuple[str, str]:
    if not seeds:
        return "same model", "same model"
    gains, lost = [s["Deconfound"] - s["SFT"] for s in seeds], [s["recall lost"] for s in seeds]
    return (
        mean_and_sd(gains, signed=True) + _verdict(statistics.mean(gains) >= -MOST_F1_LOST),
        mean_and_sd(lost) + _verdict(statistics.mean(lost) <= MOST_RECALL_LOST),
    )


def planted(scores: Scores) -> str:
    keys = ("cues", "cues erased", "cues named")
    rows = [(title, *(scores.total("planted-", key, row) for key in keys)) for row, title in _PLANTED.items()]
    cues, *found = (scores.total("planted-", key) for key in keys)
    rows.append(("all", cues, *(f"{count} ({count / cues:.1%})" for count in found)))
    return markdown_table(("planted in", "cues", "erased", "erased or suggested"), rows)


def fits(scores: Scores) -> str:
    tasks = [*(row for row in REPORTED if row.independent), *(Row(name, {}, within=3) for name in ON_SOME)]
    rows = [(row.name, row.told[0], *_fit_cells(row, scores.of("fit-", row.name))) for row in tasks]
    header = (
        "task",
        "told",
        "SFT",
        "ceiling",
        "Deconfound",
        "Deconfound while the cue holds",
        "target",
        "measured",
    )
    return markdown_table(header, rows)


def _fit_cells(row: Row, seeds: list[Counts]) -> Iterator[str]:
    def f1(method: str, split: str = "ood_10") -> list[float]:
        return [seed[method][split] for seed in seeds if method in seed]

    for own in (f1("SFT"), f1("ceiling"), f1("Deconfound"), f1("Deconfound", "id_90")):
        yield mean_and_sd(own) if own else ""
    ours, ceiling = statistics.mean(f1("Deconfound")), statistics.mean(f1("ceiling"))
    if row.within is not None:
        yield f"ceiling - {row.within:g}"
        yield f"{100 * (ours - ceiling):+z.1f}" + _verdict(100 * (ours - ceiling) >= -row.within)
    else:
        assert row.share is not None
        share = (ours - statistics.mean(f1("SFT"))) / (ceiling - statistics.mean(f1("SFT")))
        yield f"{row.share:.0%} of the gap"
        yield f"{share:.0%}" + _verdict(share >= row.share)


def ablations(scores: Scores) -> str:
    rows = []
    for kind, name in [
        *(("rule", rule.name) for rule in RULES),
        *(("guard", guard.name) for guard in GUARDS),
    ]:
        change: Counter[str] = Counter()
        for counts in scores.of(""):
            for key, value in counts.get("without", {}).get(name, {}).items():
                change[key] += size(value) - size(counts[key])
        effects = "; ".join(f"{words}: {change[key]:+}" for key, words in _EFFECTS.items() if change[key])
        rows.append((f"{kind} `{name}`", effects or "nothing"))
    return markdown_table(("taken out", "what changes"), rows)


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`".replace("|", "\\|") for name in sorted(set(names))) or "none"


def _verdict(is_met: bool) -> str:
    return "" if is_met else ", **missed**"
