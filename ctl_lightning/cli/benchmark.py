"""`ctl-lightning benchmark`."""

import sys
from collections.abc import Sequence

from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.errors import require
from ctl_lightning.study.benchmark.job import list_cells, run_benchmark
from ctl_lightning.study.benchmark.plan import Choice
from ctl_lightning.study.benchmark.suite import DATA_DIR, read_suite
from ctl_lightning.study.folder import BenchmarkFolder


def run(words: Sequence[str]) -> None:
    options = _parser().parse_args(words)
    require(options.output or options.dry_run, "No folder was chosen. Add --output, such as --output study.")
    require(options.workers >= 1, f"--workers must be 1 or more, not {options.workers}.")
    suite = read_suite(options.config, options.data_dir, options.precision)
    choice = Choice(suite, options.methods, options.data, options.seeds, options.shard)
    if options.dry_run:
        print(list_cells(suite, choice, BenchmarkFolder(options.output) if options.output else None))
        return
    require(
        options.data_dir is not None or DATA_DIR not in str(suite.given),
        f"The suite reads its data from {DATA_DIR}. Add --data_dir with that folder; --dry_run lists the files.",
    )
    folder = BenchmarkFolder(options.output)
    table, problems = run_benchmark(suite, choice, folder, options.workers, options.keep_weights)
    if table:
        print(table, flush=True)
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    if problems:
        raise SystemExit(1)


def _parser() -> Parser:
    parser = Parser(
        "benchmark", "Run a suite of methods x data x seeds, and report. Finished cells are kept."
    )
    add = parser.add_argument
    add("-c", "--config", required=True, metavar="SUITE", help="A YAML file, or the name of a shipped suite.")
    add("--output", metavar="DIR", help="The benchmark folder, new or to go on with.")
    add("--data_dir", metavar="DIR", help=f"What {DATA_DIR} stands for in the suite.")
    for name in ("methods", "data", "seeds"):
        metavar = "N" if name == "seeds" else "NAME"
        add(f"--{name}", nargs="+", action="extend", default=[], metavar=metavar, help=f"Only these {name}.")
    add("--shard", default="1/1", metavar="I/N", help="Only part I of N, counted from 1.")
    add("--workers", type=int, default=1, metavar="N", help="Cells to run at a time (default: 1).")
    add("--precision", metavar="NAME", help="Replaces the suite's trainer.precision, such as bf16-mixed.")
    add("--keep_weights", action="store_true", help="Keep each cell's best.ckpt, as in a run folder.")
    add("--dry_run", action="store_true", help="List the cells and their states, and write nothing.")
    return parser
