"""`report`: tables and figures from a benchmark folder."""

from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.console import log


def run(words: Sequence[str]) -> None:
    parser = Parser(
        "report",
        "Write a benchmark's tables (CSV, Markdown, LaTeX, HTML) and figures (SVG, PDF) into its folder. "
        "The benchmark need not have finished.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path, help="the --output folder of a `benchmark`")
    folder = parser.parse_args(words).folder.expanduser()

    from ctl_lightning.study.report import write_report

    print(write_report(folder))
    log.info(f"The report is in {folder / 'report.html'}.")
