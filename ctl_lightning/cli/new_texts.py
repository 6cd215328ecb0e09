"""What the commands that give a trained model a file of new texts share."""

from argparse import Namespace
from pathlib import Path

from ctl_lightning.cli.parser import DEVICE_HELP, FORM_OPTIONS, Parser
from ctl_lightning.core.engines import ENGINES, check_engine
from ctl_lightning.core.errors import require
from ctl_lightning.runs.inputs import Input

_COLUMNS = ("text_column", "pair_column", "group_column", "label_column")


def new_parser(verb: str, description: str, needs_input: bool = True, in_bulk: bool = True) -> Parser:
    parser = Parser(verb, f"{description} A column is a name, or a position from 0.")
    add = parser.add_argument
    add("--ckpt_path", required=True, metavar="RUN", help="a run folder, or a .ckpt file")
    add(
        "--input",
        required=needs_input,
        metavar="FILE",
        help="any table that `inspect` reads; labels are not needed",
    )
    add("--text_column", help="the texts (default: as in training, or found unasked)")
    add("--pair_column", help="the second text, for a model trained on pairs")
    if in_bulk:
        add(
            "--engine",
            choices=ENGINES,
            default="exact",
            help="fast is int8 on the CPU, and reports its agreement with exact (default: exact)",
        )
        add(
            "--group_column",
            help="each text's group, if the model uses it (default: as in training, or guessed)",
        )
    parser.add_form_options()
    add("--batch_size", type=int, default=64, help="texts in a step (default: 64)")
    add("--device", default="auto", help=DEVICE_HELP)
    add("--overwrite", action="store_true", help="replace the output if it exists")
    return parser


def parsed(parser: Parser, arguments: list[str]) -> Namespace:
    options = parser.parse_args(arguments)
    require(options.batch_size >= 1, f"--batch_size must be 1 or more, not {options.batch_size}.")
    check_engine(getattr(options, "engine", "exact"))
    for name in ("ckpt_path", "reference"):
        if run := getattr(options, name, None):
            require(
                Path(run).expanduser().exists(),
                f"{run} does not exist. Give --{name} the folder that `fit` wrote.",
            )
    return options


def reading(options: Namespace) -> dict[str, str | None]:
    return {name: value for name, value in vars(options).items() if name in (*_COLUMNS, *FORM_OPTIONS)}


def opened(options: Namespace) -> Input:
    return Input(options.input, **reading(options))
