"""`report`: tables and figures from a benchmark folder, or a comparison of runs."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.cli.parser import Parser, share
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example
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
    add(
        "--require",
        choices=("no_worse", "better"),
        help="of OLD and NEW: exit 1 unless NEW is shown to be so",
    )
    add("--margin", type=share, default=0.03, help="a smaller loss counts as no worse (default: 0.03)")
    options = parser.parse_args(words)
    require(
        not options.require or len(options.folders) == 2,
        "--require compares two runs. Give the old one, then the new.",
    )
    first, *others = (folder.expanduser() for folder in options.folders)
    if others:
        _compare([first, *others], options.test, options.output and options.output.expanduser(), options)
        return
    require(
        not (RunFolder(first).best.exists() or options.test or options.output),
        "A comparison needs two runs or more. Give the others too, or score one run with `test`.",
    )

    from ctl_lightning.study.report import write_report

    print(write_report(first))
    log.info(f"The report is in {first / 'report.html'}.")


def _compare(runs: list[Path], test: str | None, output: Path | None, options: Namespace) -> None:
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

    answers, models, groups = {}, [], dict[tuple[str, str | None], str]()
    for each in runs:
        log.info(f"Scoring {each}.")
        models.append(load_model(each))
        splits = held_out_splits(models[-1].record, test)
        answers[str(each)] = {name: answers_of(models[-1], own) for name, own in splits.items()}
        groups |= {(e.text, e.pair): e.group for own in splits.values() for e in own if e.group}
    comparison = compared(answers)
    if output:
        write_json(output, comparison)
    print(as_text(comparison))
    if not options.require:
        return

    from ctl_lightning.study.gate import Gate

    failures = []
    for name, split in comparison["splits"].items():
        old, new = (own[name] for own in answers.values())
        keys = [key for key in old if key in new]
        examples = [Example(text, label, pair, groups.get((text, pair))) for text, pair, label, _ in keys]
        gate = Gate(models, examples, [[own[key] for key in keys] for own in (old, new)])
        print(f"\n{gate}")
        failures += gate.failures(options.require, options.margin, split["runs"][str(runs[1])]["f1"]["low"])
    for failure in failures:
        print(f"failed: {failure}", file=sys.stderr)
    if failures:
        raise SystemExit(1)
    print(f"\nThe new run is shown to be {options.require.replace('_', ' ')}.")
