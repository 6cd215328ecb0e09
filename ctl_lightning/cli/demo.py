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
from ctl_lightning.core.run_folder import RunFolder

_METHODS = ("SFT", "CTL", "Deconfound")
_CONFIGS = ("--config", "tiny", "--config", "demo")


def run(words: Sequence[str]) -> None:
    parser = Parser(
        "demo", "Train SFT, CTL and Deconfound on a synthetic corpus, and test them as its shortcut shifts."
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
        scores[method] = read_results(folder.results)["splits"]

    from ctl_lightning.study.report.shift_plot import draw_shift_plot

    plot = output / "f1-under-shift.png"
    points = {
        method: {name: [100 * split["f1"]] for name, split in splits.items()}
        for method, splits in scores.items()
    }
    draw_shift_plot(points, "Synthetic reviews, two-layer BERT, one seed", plot)
    rows = [
        (method, *(percent(split["f1"]) for split in splits.values())) for method, splits in scores.items()
    ]
    print(
        "\nMacro-F1 on synthetic reviews. In training the dish agrees with 90% of the labels (pizza is good,\n"
        "sushi is bad); in the OOD splits it agrees with fewer and fewer. No method is told this.\n"
    )
    print(format_table(("method", *map(split_title, scores[_METHODS[0]])), rows))
    print(f"\nPlot: {plot}")
