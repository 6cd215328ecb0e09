"""The tables of Deconfound against its rivals, under their own selection rules and under Deconfound's."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from benchmarks.deconfound.rows import Row
from benchmarks.deconfound.suites import REWEIGHTED, RIVALS
from benchmarks.deconfound.tables import Study
from benchmarks.tables import markdown_table, mean_and_sd

_OURS = "Deconfound"
_RULES = {"": "its own", REWEIGHTED: "Deconfound's"}
_ENTRIES = [_OURS, *(rival + rule for rival in RIVALS for rule in _RULES)]


def by_task(study: Study) -> str:
    """Each row is over the seeds that all its methods have finished."""
    lines = [_task_line(study, row, seeds) for row in study.rows if (seeds := _finished(study, [row]))]
    return markdown_table(("data", "seeds", _OURS, *RIVALS, "lead"), lines)


def overall(study: Study) -> str:
    """Means over the shifted tasks and over the clean ones, each on the seeds that all of them finished."""
    shifted = [row for row in study.rows if row.independent is not None]
    clean = [row for row in study.rows if row.independent is None]

    def across(rows: Sequence[Row], entry: str, agreement: int = 10) -> str:
        scores = [study.f1(row, entry, agreement) for row in rows]
        return study.shown({seed: fmean(own[seed] for own in scores) for seed in _finished(study, rows)})

    def ahead(rows: Sequence[Row], entry: str) -> int:
        finished = ((row, _finished(study, [row])) for row in rows)
        return sum(_is_behind(_leads(study, row, entry, seeds)) for row, seeds in finished if seeds)

    def line(entry: str) -> list[object]:
        counts = [""] * 2 if entry == _OURS else [ahead(shifted, entry), ahead(clean, entry)]
        scores = [across(shifted, entry), across(shifted, entry, 90), across(clean, entry)]
        name = entry.removesuffix(REWEIGHTED)
        return [name, _RULES[entry.removeprefix(name)], *scores, *counts]

    counts = (f"ahead, of {len(shifted)} shifted", f"ahead, of {len(clean)} clean")
    header = ("method", "selection rule", "cue reversed", "cue holds (ID)", "clean data", *counts)
    return markdown_table(header, map(line, _ENTRIES))


def _task_line(study: Study, row: Row, seeds: list[int]) -> list[object]:
    def mean(entry: str, agreement: int = 10) -> float:
        scores = study.f1(row, entry, agreement)
        return 100 * fmean(scores[seed] for seed in seeds)

    def shown(entry: str) -> str:
        return f"{mean(entry):.1f}" + ("" if row.independent is None else f" ({mean(entry, 90):.1f})")

    def lead(rule: str) -> str:
        leads = _leads(study, row, max((rival + rule for rival in RIVALS), key=mean), seeds)
        points = mean_and_sd(leads, signed=True)
        return f"**{points}**" if _is_behind(leads) else points

    cells = [_distinct(shown(rival + rule) for rule in _RULES) for rival in RIVALS]
    return [row.name, len(seeds), shown(_OURS), *cells, _distinct(map(lead, _RULES))]


def _finished(study: Study, rows: Sequence[Row]) -> list[int]:
    done = [set(study.f1(row, entry)) for row in rows for entry in _ENTRIES]
    return sorted(set.intersection(*done)) if done else []


def _leads(study: Study, row: Row, entry: str, seeds: list[int]) -> list[float]:
    ours, theirs = study.f1(row, _OURS), study.f1(row, entry)
    return [ours[seed] - theirs[seed] for seed in seeds]


def _is_behind(leads: list[float]) -> bool:
    """At the precision of the tables."""
    return round(100 * fmean(leads), 1) < 0


def _distinct(cells: Iterable[str]) -> str:
    return " / ".join(dict.fromkeys(cells))
