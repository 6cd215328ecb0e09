"""The tables of leaks, new domains, wrong labels and speed."""

from collections.abc import Iterable
from statistics import fmean, median

from benchmarks.cell import Counts
from benchmarks.pages.shifts import HALVES
from benchmarks.pages.wording import listed, markdown_table
from benchmarks.scores import Scores


def points(fractions: Iterable[float], form: str = ".1f") -> str:
    return f"{100 * fmean(fractions):{form}}"


def leaks(scores: Scores) -> str:
    rows = []
    for corpus, title in {"isot": "ISOT's dateline", "newsgroups": "newsgroups' headers"}.items():
        for own in scores.of(f"leak {corpus}"):
            figures = [*own["with the leak"].values(), *own["train"].values(), own["never had it"]]
            rows.append([title, *(points([each]) for each in figures)])
    header = [
        "leak",
        "left in: as it is",
        "left in: moved",
        "removed: as it is",
        "removed: moved",
        "never had it",
    ]
    return markdown_table(header, rows)


def templates(scores: Scores) -> str:
    planted = {
        r["row"]: r["counts"]["whole"] >= 0.95 for r in scores.records if r["cell"].startswith("template ")
    }
    real = {r["row"]: r["counts"]["templates"] for r in scores.records if r["cell"].startswith("untouched ")}
    missed, touched = [name for name in planted if not planted[name]], [name for name in real if real[name]]
    return (
        f"Of {len(planted)} kinds of template planted in news, {len(planted) - len(missed)} are removed whole"
        + " from 95% of the texts"
        + f"; not so the {listed(missed)}" * bool(missed)
        + f". Of {len(real)} real training sets, {len(real) - len(touched)} are left as they are"
        + f", and a template is removed from {listed(touched)}" * bool(touched)
        + "."
    )


def adapting(scores: Scores) -> str:
    rows = []
    for half, tasks in HALVES.items():
        found = [own for task in tasks for own in scores.of("domain ", task)]
        for way in ("no labels", "9:1", "50 labels", "trained again") if found else ():
            gains = [
                fmean(own["9:1"] if way == "9:1" else [h[way] - h["unadapted"] for h in own["halves"]])
                for own in found
            ]
            title = {
                "9:1": "no labels, classes 9 to 1",
                "trained again": "`train` again, with 50 random ones",
            }.get(way, way)
            rows.append([half, title, points(gains, "+z.1f"), points([min(gains)], "+z.1f")])
    return markdown_table(["tasks", "given", "mean gain in macro-F1", "worst task"], rows)


def monitoring(scores: Scores) -> str:
    halves = [half for own in scores.of("domain ") for half in own["halves"]]
    cases = {
        "unshifted": [own["unshifted"] for own in scores.of("domain ")],
        "shifted": [own["monitor"] for own in halves],
        "shifted, 50 labels": [
            own["monitor, 50 labels"] | {"true": own["monitor"]["true"]} for own in halves
        ],
    }
    rows = [
        [
            name,
            points(abs(each["estimate"] - each["true"]) for each in own),
            points(each["high"] - each["low"] for each in own),
            f"{sum(each['low'] <= each['true'] <= each['high'] for each in own)} of {len(own)}",
        ]
        for name, own in cases.items()
        if own
    ]
    return markdown_table(["texts", "mean error in accuracy", "interval's width", "it holds the truth"], rows)


def serving(found: Counts) -> str:
    titles = {
        "pipeline": "FastAPI with `pipeline`",
        "ONNX Runtime": "FastAPI with ONNX Runtime",
        "serve": "`serve`",
    }
    rows = [
        [title, f"{found[name]['requests a second']:.0f}", f"{found[name]['milliseconds']:.1f}"]
        for name, title in titles.items()
    ]
    return markdown_table(["service", "requests a second, 16 clients", "milliseconds, one client"], rows)


def runtimes(found: Counts) -> str:
    """Each round's time over that of ONNX Runtime in float32, in the same round."""
    kinds, rows = ("short texts", "reviews", "one text"), []
    for side in found[kinds[0]]["seconds"]:
        pairs = (
            zip(found[kind]["seconds"][side], found[kind]["seconds"]["ONNX Runtime float32"], strict=True)
            for kind in kinds
        )
        rows.append([side, *(f"{median(a / b for a, b in own):.2f}" for own in pairs)])
    return markdown_table(["time, over ONNX Runtime's in float32", *kinds], rows)


def costs(found: Counts) -> str:
    titles = {
        "SFT": "`fit`, plain fine-tuning of MiniLM",
        "train": "`train`",
        "train small": "`train --size small`",
        "predict, SFT": "`predict`, with the plain model",
        "predict, small": "`predict`, with the small model",
        "predict": "`predict`, with `train`'s model",
        "predict, fast": "the same, with `--engine fast`",
        **{verb: f"`{verb}`" for verb in ("monitor", "adapt", "review")},
    }
    commands = found["commands"]
    rows = [
        [title, f"{commands[name]['seconds']:.0f}", commands[name]["MB"]] for name, title in titles.items()
    ]
    return markdown_table(["command", "processor seconds", "peak MB"], rows)


def growth(found: Counts) -> str:
    clauses = []
    for verb, title in {"audit": "`audit`", "review": "`review --size small`"}.items():
        few, many = found[f"{verb} 10000"], found[f"{verb} 100000"]
        clauses.append(
            f"{title} takes {many['seconds'] / few['seconds']:.1f} times as long, in {many['MB']:,} MB"
        )
    return f"On 100,000 short texts against 10,000, {'; '.join(clauses)}."
