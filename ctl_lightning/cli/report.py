"""`report`: tables and figures from a benchmark folder, or a comparison of runs."""

from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import check_writable, write_json
from ctl_lightning.store.run_folder import RunFolder, find_checkpoint


def run(words: Sequence[str]) -> None:
    parser = Parser(
        "report",
        "Write a benchmark's tables (CSV, Markdown, LaTeX, HTML) and figures (SVG, PDF) into its folder. "
        "The benchmark need not have finished. Or compare runs with the first, on the test examples that they share.",
    )
    add = parser.add_argument
    add(
        "folders",
        nargs="+",
        metavar="DIR",
        type=Path,
        help="the --output folder of a `benchmark`, or several runs",
    )
    add = parser.add_argument_group("for runs").add_argument
    add(
        "--data.test",
        dest="test",
        metavar="FILE",
        help="compare on this file, in place of the runs' test splits",
    )
    add("--output", metavar="FILE", type=Path, help="also write the comparison to a new JSON file")
    options = parser.parse_args(words)
    first, *others = (folder.expanduser() for folder in options.folders)
    if others:
        _compare([first, *others], options.test, options.output and options.output.expanduser())
        return
    require(
        not (RunFolder(first).best.exists() or options.test or options.output),
        "A comparison needs two runs or more. Give the others too, or score one run with `test`.",
    )

    from ctl_lightning.study.report import write_report

    print(write_report(first))
    log.info(f"The report is in {first / 'report.html'}.")


def _compare(runs: list[Path], test: str | None, output: Path | None) -> None:
    for each in runs:
        require(
            each.is_file() or RunFolder(each).best.exists(),
            f"{each} is not a run folder. Give those that `fit` wrote.",
        )
    require(
        len({find_checkpoint(each).resolve() for each in runs}) == len(runs),
        "A run is given twice. Give each once.",
    )
    if output:
        require(not output.exists(), f"{output} exists already. Choose another --output.")
        check_writable(output)

    from ctl_lightning.runs.load import load_model
    from ctl_lightning.runs.reopen import held_out_splits
    from ctl_lightning.study.comparison import answers_of, as_text, compared

    answers = {}
    for each in runs:
        log.info(f"Scoring {each}.")
        model = load_model(each)
        answers[str(each)] = {
            name: answers_of(model, own) for name, own in held_out_splits(model.record, test).items()
        }
    comparison = compared(answers)
    if output:
        write_json(output, comparison)
    print(as_text(comparison))
