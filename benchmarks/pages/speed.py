"""The table of docs/speed.md."""

from statistics import median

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


def table(scores: Scores) -> str:
    rows = []
    for model in ("tiny BERT", "MiniLM", "BERT-base"):
        for work, peer, task, side, target in _ROWS:
            if ratios := speed_ups(scores, model, task, side):
                own, theirs = (
                    max(c["megabytes"] for c in scores.of("", f"{model} {task} {s}")) for s in ("ours", side)
                )
                goal = f"{target:.2g}" + ("" if median(ratios) >= target else ", **missed**")
                spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
                rows.append(
                    [
                        model,
                        work,
                        peer,
                        f"{median(ratios):.2f}",
                        len(ratios),
                        spread,
                        goal,
                        f"{own / theirs:.2f}",
                    ]
                )
    header = [
        "encoder",
        "work",
        "compared with",
        "speed-up",
        "runs",
        "their range",
        "target",
        "our peak memory over theirs",
    ]
    return markdown_table(header, rows)
