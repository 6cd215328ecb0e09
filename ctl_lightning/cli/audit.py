"""`audit`: the shortcuts in a data set, and a model's reliance on them."""

import sys
from dataclasses import replace
from pathlib import Path

from ctl_lightning.cli.parser import Parser, reading, share
from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import require
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, STRESS_FEATURES, STRESS_TEXTS


def run(words: list[str]) -> None:
    given = _parser().parse(words)
    require(
        given.ckpt_path or given.max_reliance is None,
        "--max_reliance is a limit on a model. Give --ckpt_path too.",
    )

    from ctl_lightning.auditing.job import Options, run_audit
    from ctl_lightning.auditing.result import Audit
    from ctl_lightning.tables import read_examples

    names = ("backbone", "shortcuts", "invariances", "stress_features", "stress_texts", "seed", "device")
    options = Options(model=given.ckpt_path, **{name: getattr(given, name) for name in names})
    columns = reading(given)
    table = read_examples(given.file, **columns)
    log.info(f"Read {table.describe()}")
    result = Audit(replace(run_audit(table.examples, options), file=Path(given.file), columns=columns))
    result.save(given.output, overwrite=given.overwrite, write_erased=given.write_erased)
    print(f"{result}\n\nThe report is {given.output / 'audit.html'}")
    if given.max_reliance is not None and (failures := result.failures(given.max_reliance)):
        print(*(f"failed: {printable(failure)}" for failure in failures), sep="\n", file=sys.stderr)
        raise SystemExit(1)


def _parser() -> Parser:
    parser = Parser(
        "audit",
        "Find the features that predict the label, tell shortcuts from content, and show what Deconfound "
        "will do. Writes audit.html, audit.json and shortcuts.txt.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="any labelled table that `inspect` reads")
    parser.add_output("the folder to write")
    parser.add_table()
    parser.add_run(required=False, has_engine=False)
    add("--backbone", help=f"the encoder for word meanings (default: {DEFAULT_BACKBONE}, for English)")
    add("--shortcuts", metavar="FILE", help="an edited shortcuts.txt, which overrules the verdicts")
    add("--write_erased", action="store_true", help="also write erased.jsonl: the data without its shortcuts")
    add = parser.add_argument_group("stress tests of a model").add_argument
    add(
        "--invariances",
        metavar="SETS",
        help="words to treat alike: identity, gender, names, or a file with a set a line",
    )
    add(
        "--max_reliance",
        metavar="SHARE",
        type=share,
        help="exit 1 if a shortcut or an invariance changes more than this share of predictions",
    )
    for name, default, meaning in (
        ("stress_features", STRESS_FEATURES, "the strongest features to test, besides every shortcut"),
        ("stress_texts", STRESS_TEXTS, "the most texts for each edit"),
        ("seed", 0, "picks the texts and the control edits"),
    ):
        add(f"--{name}", metavar="N", type=int, default=default, help=f"{meaning} (default: {default})")
    return parser
