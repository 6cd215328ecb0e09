"""`ctl-lightning demo`."""

import csv
from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.cli import fit, train
from ctl_lightning.cli.parser import Parser, path
from ctl_lightning.core.console import format_table
from ctl_lightning.core.examples import Example
from ctl_lightning.core.files import atomic_file, check_output_folder
from ctl_lightning.core.results import percent, split_title
from ctl_lightning.shifts.made_up import reviews
from ctl_lightning.store.run_folder import RunFolder

_TRAINING_TEXTS, _TEST_TEXTS = 300, 100
_AGREEMENTS = {"id_100": 1.0, "ood_50": 0.5, "ood_10": 0.1}


def run(words: Sequence[str]) -> None:
    parser = Parser(
        "demo", "Run `train` and plain fine-tuning on made-up reviews, and test both as a leak shifts."
    )
    parser.add_argument(
        "--output", type=path, default=Path("demo"), help="the folder to write (default: demo)"
    )
    output = parser.parse_args(words).output
    check_output_folder(output, overwrite=True)  # a second demo finds its runs finished, and keeps them

    file, runs = output / "reviews.csv", {"plain fine-tuning": output / "sft", "train": output / "auto"}
    if not file.exists():
        _write(file, reviews(_TRAINING_TEXTS, _AGREEMENTS["id_100"], seed=0))
    if not RunFolder(runs["train"]).results.exists():
        train.run([str(file), f"--output={runs['train']}", "--overwrite"])
    plain = [
        "--model=SFT",
        "--config=minilm",
        "--data=TextTable",
        f"--data.train={file}",
        "--trainer.max_epochs=3",
    ]
    fit.run([*plain, "--trainer.devices=1", f"--output={runs['plain fine-tuning']}", "--resume"])
    scores = {name: _scores(folder) for name, folder in runs.items()}

    from ctl_lightning.study.report.shift_plot import draw_shift_plot

    plot = output / "f1-under-shift.png"
    points = {name: {split: [100 * f1] for split, f1 in own.items()} for name, own in scores.items()}
    draw_shift_plot(points, "Made-up reviews, one seed", plot)
    print(
        "\nMacro-F1 from one seed, on made-up reviews. In training, the site that a review came from agrees with\n"
        "all the labels; in the OOD splits it agrees with fewer and fewer. Neither model is told this.\n"
    )
    rows = [(name, *map(percent, own.values())) for name, own in scores.items()]
    print(format_table(("model", *map(split_title, _AGREEMENTS)), rows))
    print(f"\nPlot: {plot}")


def _write(file: Path, examples: list[Example]) -> None:
    with atomic_file(file) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("text", "label"), *((own.text, own.label) for own in examples)])


def _scores(folder: Path) -> dict[str, float]:
    from sklearn.metrics import f1_score

    from ctl_lightning.runs.load import load_model

    model, scores = load_model(folder), {}
    for name, agreement in _AGREEMENTS.items():
        examples = reviews(_TEST_TEXTS, agreement, seed=1)
        answers = model.task.answers(model.predict_proba([own.text for own in examples]))
        scores[name] = float(f1_score([own.label for own in examples], answers, average="macro"))
    return scores
