"""Measure a study, or write the pages that show the committed scores.

    python -m benchmarks run robust --data_dir data     # stop it at any time: the same command carries on
    python -m benchmarks pages

For a suite, other options go to `ctl-lightning benchmark`, such as --methods SWA or --precision bf16-mixed.
"""

import argparse
from pathlib import Path

from benchmarks import pages, runner
from ctl_lightning.core.errors import UserError


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("pages", help="write the pages from benchmarks/data")
    add = verbs.add_parser("run", help="measure a study, store its scores, and write the pages").add_argument
    add("study", choices=[*runner.SUITES, *runner.OWN_CELLS])
    add("--data_dir", type=Path, default=Path("data"), help="the folder of corpora (default: data)")
    add("--output", type=Path, help="where finished cells are kept (default: runs/STUDY)")
    add("--workers", type=int, default=2, help="cells at a time (default: 2; speed always runs one)")
    add("--only", nargs="+", default=[""], help="of a study that is no suite: the cells whose names start so")
    options, others = parser.parse_known_args(words)
    try:
        if options.verb == "run" and options.study in runner.SUITES:
            others += [f"--data_dir={options.data_dir}", f"--workers={options.workers}"]
            runner.run_suite(options.study, options.output or Path("runs", options.study), others)
        elif others:
            parser.error(f"unrecognized arguments: {' '.join(others)}")
        elif options.verb == "run":
            output = options.output or Path("runs", options.study)
            runner.run_cells(options.study, options.data_dir, output, options.workers, options.only)
    except UserError as error:
        parser.exit(2, f"error: {error}\n")
    pages.write()


if __name__ == "__main__":
    main()
