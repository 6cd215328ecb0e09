"""`audit`: the shortcuts in a data set, and a model's reliance on them."""

import sys
from pathlib import Path

from ctl_lightning.cli.parser import DEVICE_HELP, FORM_OPTIONS, LABEL_SEPARATOR_HELP, Parser
from ctl_lightning.core.console import log, printable
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import check_output_folder
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE, STRESS_FEATURES, STRESS_TEXTS

_COLUMNS = ("text_column", "label_column", "pair_column", "group_column", "label_separator", *FORM_OPTIONS)


def run(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    if given.max_reliance is not None:
        require(
            0 <= given.max_reliance <= 1, f"--max_reliance is a share: give 0 to 1, not {given.max_reliance}."
        )
        require(given.ckpt_path, "--max_reliance is a limit on a model. Give --ckpt_path too.")
    check_output_folder(given.output, given.overwrite)

    from ctl_lightning.auditing.job import Options, run_audit
    from ctl_lightning.auditing.outcome import Origin
    from ctl_lightning.tables import read_examples

    names = ("backbone", "shortcuts", "invariances", "stress_features", "stress_texts", "seed", "device")
    options = Options(model=given.ckpt_path, **{name: getattr(given, name) for name in names})
    columns = {name: column for name in _COLUMNS if (column := getattr(given, name)) is not None}
    table = read_examples(given.file, **columns)
    log.info(f"Read {table.describe()}")
    result = run_audit(table.examples, options, Origin(given.file, columns))
    result.save(given.output, overwrite=given.overwrite, write_erased=given.write_erased)
    print(f"{result}\n\nThe report is {given.output / 'audit.html'}")
    if given.max_reliance is not None and (failures := result.failures(given.max_reliance)):
        print(*(f"failed: {printable(failure)}" for failure in failures), sep="\n", file=sys.stderr)
        raise SystemExit(1)


def _parser() -> Parser:
    parser = Parser(
        "audit",
        "Find the features that predict the label, tell shortcuts from content, and show what Deconfound "
        "will do. Writes audit.html, audit.json and shortcuts.txt. A column is a name, or a position from 0.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", help="any labelled table that `inspect` reads")
    add("--output", required=True, metavar="DIR", type=Path, help="the folder to write")
    add("--overwrite", action="store_true", help="write into a folder that is not empty")
    add("--text_column", help="the texts (default: found unasked)")
    add("--label_column", help="the labels (default: found unasked)")
    add("--label_separator", help=LABEL_SEPARATOR_HELP)
    add("--pair_column", help="the second text of each pair")
    add("--group_column", help="what else each example belongs to, such as a site")
    parser.add_form_options()
    add("--backbone", help=f"the encoder for word meanings (default: {DEFAULT_BACKBONE}, for English)")
    add("--shortcuts", metavar="FILE", help="an edited shortcuts.txt, which overrules the verdicts")
    add("--write_erased", action="store_true", help="also write erased.jsonl: the data without its shortcuts")
    add = parser.add_argument_group("stress tests of a model").add_argument
    add("--ckpt_path", metavar="RUN", help="a run folder, or a .ckpt file")
    add("--device", default="auto", help=DEVICE_HELP)
    add(
        "--invariances",
        metavar="SETS",
        help="words to treat alike: identity, gender, names, or a file with a set a line",
    )
    add(
        "--max_reliance",
        metavar="SHARE",
        type=float,
        help="exit 1 if a shortcut or an invariance changes more than this share of predictions",
    )
    for name, default, meaning in (
        ("stress_features", STRESS_FEATURES, "the strongest features to test, besides every shortcut"),
        ("stress_texts", STRESS_TEXTS, "the most texts for each edit"),
        ("seed", 0, "picks the texts and the control edits"),
    ):
        add(f"--{name}", metavar="N", type=int, default=default, help=f"{meaning} (default: {default})")
    return parser
