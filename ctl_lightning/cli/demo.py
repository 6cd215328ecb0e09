"""`ctl-lightning demo`."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from ctl_lightning.cli import fit, test
from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.console import format_table
from ctl_lightning.core.files import check_output_folder
from ctl_lightning.core.results import percent, read_results, split_title
from ctl_lightning.store.run_folder import RunFolder

_METHODS = ("SFT", "CTL", "Deconfound")
_CONFIGS = ("--config", "tiny", "--config", "demo")


def run(words: Sequence[str]) -> None:
    parser = Parser(
        "demo",
        "Train SFT, CTL and Deconfound on a synthetic corpus, and test and adapt them as its shortcut shifts.",
    )
    parser.add_argument(
        "--output", type=Path, default=Path("demo"), help="the folder to write (default: demo)"
    )
    output = parser.parse_args(words).output.expanduser()
    check_output_folder(output, overwrite=True)  # a second demo finds its runs finished, and keeps them

    scores = {}
    for method in _METHODS:
        folder = RunFolder(output / method.lower())
        fit.run(["--model", method, *_CONFIGS, "--output", str(folder.path), "--resume"])
        with redirect_stdout(io.StringIO()):
            test.run(["--ckpt_path", str(folder.path), "--trainer.devices", "1"])
        scores[method] = {name: own["f1"] for name, own in read_results(folder.results)["splits"].items()}
    scores["Deconfound, adapted"] = _adapted_scores(folder)

    from ctl_lightning.study.report.shift_plot import draw_shift_plot

    plot = output / "f1-under-shift.png"
    points = {method: {name: [100 * f1] for name, f1 in splits.items()} for method, splits in scores.items()}
    draw_shift_plot(points, "Synthetic reviews, two-layer BERT, one seed", plot)
    rows = [(method, *map(percent, splits.values())) for method, splits in scores.items()]
    print(
        "\nMacro-F1 from one seed, on synthetic reviews. In training the dish agrees with 90% of the labels\n"
        "(pizza is good, sushi is bad); in the OOD splits it agrees with fewer and fewer. No method is told\n"
        "this. The last row is adapted to each split's texts, without their labels.\n"
    )
    print(format_table(("method", *map(split_title, scores[_METHODS[0]])), rows))
    print(f"\nPlot: {plot}")


def _adapted_scores(run: RunFolder) -> dict[str, float]:
    from sklearn.metrics import f1_score

    from ctl_lightning.classifier import Classifier
    from ctl_lightning.runs.reopen import stored_data

    trained, scores = Classifier.load(run.path).set_params(verbose=False), {}
    data = stored_data(trained.trained_.record)
    for name in data.scored_splits():
        texts, labels = [e.text for e in data.split(name)], [e.label for e in data.split(name)]
        scores[name] = float(f1_score(labels, trained.adapt(texts).predict(texts), average="macro"))
    return scores
