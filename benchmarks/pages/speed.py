"""The tables of docs/speed.md."""

from collections.abc import Sequence
from statistics import fmean, median

from benchmarks.cell import Counts
from benchmarks.pages.wording import markdown_table
from benchmarks.scores import Scores

# The work, the peer, the task, the peer's side, and the least speed-up that meets the target.
_ROWS = (
    ("fine-tuning", "`Trainer`, each batch padded", "sft", "padded", 2.5),
    ("fine-tuning", "`Trainer`, batches grouped by length", "sft", "grouped", 1.2),
    ("`CTL`, 10 epochs", "the paper's Algorithm 1 as written", "ctl", "written", 2.3),
    ("`CTL`, 10 epochs", "our own `SFT`", "ctl", "sft", 1 / 1.2),
    ("`SFT0`, 10 epochs", "`Trainer` with the encoder frozen", "frozen", "peer", 6),
    ("`test`", "`Trainer.evaluate` on each split", "test", "peer", 2),
    ("`predict`", "`pipeline`", "predict", "peer", 2.5),
)


def speed_ups(scores: Scores, model: str, task: str, side: str) -> list[float]:
    ours, peer = (scores.of("", f"{model} {task} {each}") for each in ("ours", side))
    return [theirs["seconds"] / own["seconds"] for own, theirs in zip(ours, peer, strict=False)]


def typical(scores: Scores, model: str, task: str, side: str) -> str:
    return f"{median(speed_ups(scores, model, task, side)):.1f}"


def _judged(ratios: Sequence[float], target: float | None, at_most: bool = False) -> str:
    """The median, its range, and whether it misses."""
    spread = f" ({min(ratios):.2f} to {max(ratios):.2f})" if len(ratios) > 1 else ""
    is_missed = target is not None and (median(ratios) > target if at_most else median(ratios) < target)
    return f"{median(ratios):.2f}{spread}{', **missed**' * is_missed}"


def _ratios(seconds: Counts, side: str, over: str) -> list[float]:
    return [own / other for own, other in zip(seconds[side], seconds[over], strict=True)]


def _best_float32(seconds: Counts) -> str:
    return min((name for name in seconds if name.endswith("float32")), key=lambda name: median(seconds[name]))


def start_up(scores: Scores) -> str:
    seconds = scores.one("start-up")
    rows = [
        [name, _judged(_ratios(seconds, name, "import torch"), target, at_most=True), f"at most {target}"]
        for name in seconds
        if name != "import torch"
        for target in [2 if "predict" in name else 0.5]
    ]
    return markdown_table(["command", "its time over that of `import torch`", "target"], rows)


def _runs(scores: Scores, kinds: Sequence[str] = ("short texts", "reviews")) -> list[tuple[str, str, Counts]]:
    records = (record for record in scores.records if record["cell"].startswith("runtimes"))
    return [(record["row"], kind, record["counts"][kind]) for record in records for kind in kinds]


def fast_speed_up(scores: Scores) -> str:
    seconds = scores.one("runtimes MiniLM")["reviews"]["seconds"]
    return f"{median(_ratios(seconds, _best_float32(seconds), 'fast')):.1f}"


def throughput(scores: Scores) -> str:
    rows = [
        [
            model,
            kind,
            best,
            _judged(_ratios(seconds, best, "exact"), 1),
            _judged(_ratios(seconds, best, "fast"), 2),
            _judged(_ratios(seconds, "ONNX Runtime int8", "fast"), 1.2),
        ]
        for model, kind, own in _runs(scores)
        for seconds, best in [(own["seconds"], _best_float32(own["seconds"]))]
    ]
    speed_ups = ["`exact` over it (target 1)", "`fast` over it (2)", "`fast` over ONNX Runtime int8 (1.2)"]
    return markdown_table(["encoder", "texts", "best float32 peer", *speed_ups], rows)


def agreement(scores: Scores) -> str:
    def cells(own: Counts, side: str) -> list[str]:
        change, is_ours = 100 * (own["f1"][side] - own["f1"]["exact"]), side == "fast"
        return [
            f"{own['unchanged'][side]:.1%}" + ", **missed**" * (is_ours and own["unchanged"][side] < 0.99),
            f"{change:+z.1f}" + ", **missed**" * (is_ours and abs(change) > 0.3),
        ]

    rows = [
        [
            model,
            f"{own['scored']:,} {kind}",
            f"{100 * own['f1']['exact']:.1f}",
            *cells(own, "fast"),
            *cells(own, "ONNX Runtime int8"),
        ]
        for model, kind, own in _runs(scores)
    ]
    ours = ["`fast`: labels unchanged (target 99%)", "change in macro-F1 (0.3)"]
    return markdown_table(
        ["encoder", "texts", "macro-F1, `exact`", *ours, "ONNX Runtime int8: unchanged", "change"], rows
    )


def one_text(scores: Scores) -> str:
    rows = [
        [
            model,
            *(
                _judged(_ratios(own["seconds"], side, "ONNX Runtime float32"), 1.2, at_most=True)
                for side in ("exact", "fast")
            ),
        ]
        for model, _, own in _runs(scores, ["one text"])
    ]
    return markdown_table(["encoder", "`exact`", "`fast`"], rows)


def table(scores: Scores) -> str:
    rows = []
    for model in ("tiny BERT", "MiniLM", "BERT-base"):
        for work, peer, task, side, target in _ROWS:
            both = [scores.of("", f"{model} {task} {own}") for own in ("ours", side)]
            if ratios := speed_ups(scores, model, task, side):
                own, theirs = (max(cell["megabytes"] for cell in cells) for cells in both)
                f1 = ", ".join(f"{100 * fmean(cell['f1'] for cell in cells):.0f}" for cells in both)
                rows.append(
                    [model, work, peer, _judged(ratios, target), f"{target:.2g}", f"{own / theirs:.2f}", f1]
                )
    header = ["encoder", "work", "compared with", "speed-up", "target", "our peak memory over theirs"]
    return markdown_table([*header, "macro-F1: ours, theirs"], rows)
