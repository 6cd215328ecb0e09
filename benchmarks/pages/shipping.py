"""The tables of docs/shipping.md. Accuracy and macro-F1 are in points."""

from collections.abc import Callable
from statistics import fmean

from benchmarks.cell import Counts
from benchmarks.pages.wording import markdown_table, mean_and_sd
from benchmarks.scores import Scores

LEVELS = ("90", "70", "50", "30", "10")
_MODELS = {"SFT": "`SFT`, with a reference", "Deconfound": "`Deconfound`"}
_ESTIMATES = {"estimate": "`monitor`", "ATC": "ATC", "confidence": "mean confidence"}
Target = tuple[str, str, bool]


def rows_of(scores: Scores, kind: str) -> dict[str, list[Counts]]:
    """Each task's cells, one for each seed."""
    names = (record["row"] for record in scores.records if record["cell"].startswith(kind))
    return {name: scores.of(kind, name) for name in dict.fromkeys(names)}


def seeds(scores: Scores) -> str:
    return ", ".join(sorted({r["cell"].rpartition(" ")[2] for r in scores.records if r["row"] != "time"}))


def _at(cells: list[Counts], level: str, key: str) -> float:
    return 100 * fmean(cell["levels"][level][key] for cell in cells)


def adapting(scores: Scores) -> str:
    models = {"SFT": "`SFT`", "unadapted": "`Deconfound`", "adapted": "**adapted**", "ceiling": "ceiling"}
    rows = [
        [
            name * (key == "SFT"),
            title,
            *(mean_and_sd(c["levels"][level][key] for c in cells) for level in LEVELS),
        ]
        for name, cells in rows_of(scores, "planted").items()
        for key, title in models.items()
        if key in cells[0]["levels"]["90"]
    ]
    return markdown_table(["task", "model", *(f"{level}%" for level in LEVELS)], rows)


def _checkups(cells: list[Counts], model: str) -> list[Counts]:
    return [own["monitor"][model] for cell in cells for own in cell["levels"].values()]


def _error(checkups: list[Counts], key: str) -> float:
    return 100 * fmean(abs(own[key] - own["true"]) for own in checkups)


def _miss(checkup: Counts) -> float:
    return 100 * max(checkup["low"] - checkup["true"], checkup["true"] - checkup["high"], 0)


def _held(checkups: list[Counts]) -> int:
    return sum(not _miss(own) for own in checkups)


def headline(scores: Scores) -> str:
    cells = scores.of("planted")
    (holds, held), (reverses, reversed_) = (
        [_at(cells, level, key) for key in ("adapted", "unadapted")] for level in ("90", "10")
    )
    ours, _, confidence = (_error(_checkups(cells, "SFT"), key) for key in _ESTIMATES)
    return (
        f"over {len(rows_of(scores, 'planted'))} tasks on a two-layer BERT, and with no labels, `adapt` takes "
        f"`Deconfound` from {held:.0f} to {holds:.0f} macro-F1 where the cue holds, and from {reversed_:.0f} to "
        f"{reverses:.0f} where it is reversed.\n  `monitor` misses a fine-tuned model's accuracy by {ours:.1f} "
        f"points on average, and the model's own confidence misses it by {confidence:.1f}."
    )


def monitoring(scores: Scores) -> str:
    rows = [
        [
            name * (model == "SFT"),
            title,
            *(f"{_error(own, key):.1f}" for key in _ESTIMATES),
            f"{_held(own)} of {len(own)}",
            f"{100 * fmean(each['high'] - each['low'] for each in own):.0f}",
        ]
        for name, cells in rows_of(scores, "planted").items()
        for model, title in _MODELS.items()
        for own in [_checkups(cells, model)]
    ]
    errors = [f"error of {title}" for title in _ESTIMATES.values()]
    return markdown_table(["task", "model", *errors, "the interval holds the truth", "its width"], rows)


def real_shifts(scores: Scores) -> str:
    def shown(own: list[Counts]) -> str:
        return "{:.0f} ({:.0f} to {:.0f})".format(
            *(100 * fmean(c[key] for c in own) for key in ("estimate", "low", "high"))
        )

    rows = [
        [
            name,
            mean_and_sd(own["true"] for own in new),
            shown(new),
            *(f"{100 * fmean(own[key] for own in new):.0f}" for key in ("ATC", "confidence")),
            f"{sum(own['drift'] for own in new)} of {len(new)}",
            shown([cell["labelled"] for cell in cells]),
        ]
        for name, cells in rows_of(scores, "real").items()
        for new in [[cell["monitor"]["new"] for cell in cells]]
    ]
    header = [
        "shift",
        "true accuracy",
        *_ESTIMATES.values(),
        "drift flagged",
        "`monitor`, with the 50 rows that it lists labelled",
    ]
    return markdown_table(header, rows)


def faithfulness(scores: Scores) -> str:
    rows = [
        [
            name.partition(" to ")[0],
            *(mean_and_sd(cell["explain"][key] for cell in cells) for key in ("top", "random")),
        ]
        for name, cells in rows_of(scores, "real").items()
    ]
    return markdown_table(["texts", "without the three strongest words", "without three at random"], rows)


def _least(title: str, figures: dict[str, float], least: float) -> Target:
    worst, short = min(figures, key=lambda own: figures[own]), sum(own < least for own in figures.values())
    count = f"; {short} of {len(figures)} fall short" * bool(short)
    return f"{title}: at least {least:+g}", f"at worst {figures[worst]:+z.1f} ({worst}){count}", not short


def _of_adapting(scores: Scores) -> list[Target]:
    planted, real = rows_of(scores, "planted"), rows_of(scores, "real")

    def each(
        measure: Callable[[list[Counts], str], float], tasks: dict[str, list[Counts]], *levels: str
    ) -> dict[str, float]:
        return {
            f"{name}, {level}%": measure(cells, level) for name, cells in tasks.items() for level in levels
        }

    def over(*others: str) -> Callable[[list[Counts], str], float]:
        return lambda cells, level: (
            _at(cells, level, "adapted") - max(_at(cells, level, own) for own in others)
        )

    visible = {name: cells for name, cells in planted.items() if "ceiling" in cells[0]["levels"]["90"]}
    amazon = {"amazon": visible.pop("amazon")}
    found = [
        _least(
            "adapted, minus the better of SFT and `Deconfound`",
            each(over("SFT", "unadapted"), planted, *LEVELS),
            -1,
        ),
        _least("adapted, minus the ceiling", each(over("ceiling"), visible, "90", "10"), 5),
        _least("the same on the Amazon suffix", each(over("ceiling"), amazon, "90", "10"), 10),
        _least(
            "adapted on 200 texts, minus on all",
            each(lambda cells, level: _at(cells, level, "few, minus all"), planted, *LEVELS),
            -2.5,
        ),
    ]
    for case in ("no shift", "9:1", "new domain"):
        gains = {
            name: 100
            * min(
                fmean(own["adapted"] - own["unadapted"] for own in seeds)
                for seeds in zip(*(c[case] for c in cells), strict=True)
            )
            for name, cells in (planted | real).items()
            if case in cells[0]
        }
        found.append(_least(f"adapted minus unadapted, {case}", gains, -1))
    return found


def _of_monitoring(scores: Scores) -> list[Target]:
    found = []
    for model, title in _MODELS.items():
        own = _checkups(scores.of("planted"), model)
        ours, *others = (_error(own, key) for key in _ESTIMATES)
        found += [
            (f"mean error for {title}: at most 3", f"{ours:.1f}", ours <= 3),
            (
                "the same over ATC's, and over confidence's: at most 0.33",
                ", ".join(f"{ours / e:.2f}" for e in others),
                3 * ours <= min(others),
            ),
            (
                "its interval holds the truth: 9 times in 10",
                f"{_held(own)} of {len(own)}",
                _held(own) >= 0.9 * len(own),
            ),
        ]
    new = [cell["monitor"]["new"] for cell in scores.of("real")]
    missed, flagged = [own["drift"] for own in new if _miss(own) > 5], sum(own["drift"] for own in new)
    cells = scores.of("planted") + scores.of("real")
    alarms = [alarm for cell in cells for alarm in cell["alarms"]]
    met = [
        right >= float(target)
        for cell in cells
        for target, own in cell["abstaining"].items()
        for _, right in own
    ]
    found += [
        (
            "drift is flagged where the interval misses a real shift by over 5",
            f"it misses so in {len(missed)} of {len(new)} cases, and drift is flagged in {flagged}",
            all(missed),
        ),
        ("alarms with no shift: at most 5%", f"{sum(alarms)} of {len(alarms)}", fmean(alarms) <= 0.05),
        (
            "`--target_accuracy` of 0.8 to 0.95 is met, where any text is answered: 9 times in 10",
            f"{sum(met)} of {len(met)}",
            fmean(met) >= 0.9,
        ),
    ]
    for seconds in scores.of("time"):
        ratios = [seconds[verb] / seconds["predict"] for verb in ("adapt", "monitor")]
        title = "`adapt`'s and `monitor`'s time over `predict`'s on 100,000 rows (they sample 20,000): at most 1.5"
        found.append((title, ", ".join(f"{own:.2f}" for own in ratios), max(ratios) <= 1.5))
    return found


def targets(scores: Scores) -> str:
    rows = [
        (*own, "met" if is_met else "**missed**")
        for *own, is_met in _of_adapting(scores) + _of_monitoring(scores)
    ]
    return markdown_table(["target", "measured", ""], rows)
