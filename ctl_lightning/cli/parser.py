"""The argument parser of the verbs that do not need Lightning's, with the groups of options that they share."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import yaml

from ctl_lightning.core.engines import ENGINES, check_engine
from ctl_lightning.core.errors import UserError, did_you_mean
from ctl_lightning.core.files import check_output_folder

_TABLE_OPTIONS = {
    "text_column": "the texts (default: found unasked, or as in training)",
    "label_column": "the labels, or a 0/1 column for each: '[toxic, threat]' (default: found unasked)",
    "label_separator": "the mark between several labels in a cell, such as '|' (lists need none)",
    "pair_column": "the second text of each pair",
    "group_column": "what else each text belongs to, such as a site",
    "encoding": "such as cp1252 (default: guessed)",
    "separator": "one character, or tab (default: guessed)",
    "sheet": "a workbook's sheet, by name or position, or all (default: the likeliest)",
}


class Parser(argparse.ArgumentParser):
    """Turns a mistake into one `UserError`, in place of argparse's usage text."""

    def __init__(self, verb: str, description: str) -> None:
        super().__init__(prog=f"ctl-lightning {verb}", description=description, allow_abbrev=False)
        self._writes_folder = False

    def add_table(self, has_labels: bool = True) -> None:
        """How a file is read. `reading` collects the values."""
        group = self.add_argument_group("how the file is read (a column is a name, or a position from 0)")
        for name, meaning in _TABLE_OPTIONS.items():
            if has_labels or not name.startswith("label"):
                group.add_argument(f"--{name}", help=meaning)

    def add_run(self, required: bool = True, has_engine: bool = True) -> None:
        """A trained model, and what it runs on."""
        add = self.add_argument_group("the model").add_argument
        add(
            "--ckpt_path",
            required=required,
            metavar="RUN",
            type=existing_run,
            help="a run folder, or a .ckpt file",
        )
        add(
            "--device",
            default="auto",
            help="cpu, cuda, cuda:1 or mps (default: auto, a CUDA GPU if there is one)",
        )
        if has_engine:
            add("--batch_size", type=count, default=64, help="texts in a step (default: 64)")
            add(
                "--engine",
                choices=ENGINES,
                default="exact",
                help="fast is int8 on the CPU, and reports its agreement with exact (default: exact)",
            )

    def add_rules(self) -> None:
        """When a model answers, and with what. `running` applies them."""
        add = self.add_argument_group("the answers").add_argument
        add(
            "--max_length",
            type=count,
            help="the tokens read of each text or window (default: as in training)",
        )
        add(
            "--target_accuracy",
            metavar="SHARE",
            type=share,
            help="leave the prediction empty where the model is too unsure to reach this accuracy, such as 0.95",
        )
        add(
            "--reject",
            metavar="SHARE",
            type=share,
            help="leave it empty for unfamiliar texts, at the price of this share of ordinary ones, such as 0.05",
        )
        add(
            "--thresholds",
            type=mapping,
            help="the probability from which a label is given, such as '{toxic: 0.3}'",
        )
        add("--top_k", metavar="K", type=count, help="also list the K likeliest labels")

    def add_auto(self) -> None:
        """What a user can tell Auto."""
        add = self.add_argument
        add(
            "--descriptions",
            help="""a sentence for one or more labels: '{toxic: "This is an insult."}', or a YAML file""",
        )
        add("--size", choices=("auto", "small"), default="auto", help="small is one encoder of MiniLM's size")
        add(
            "--shortcuts",
            default="auto",
            help="auto, none, a list such as [pizza], or a file such as shortcuts.txt",
        )
        add("--seed", type=int, default=1, help="fixes the folds and the training (default: 1)")

    def add_input(self, required: bool = True, has_labels: bool = False) -> None:
        """A file of new texts."""
        self.add_argument("--input", required=required, metavar="FILE", help="any table that `inspect` reads")
        self.add_table(has_labels)

    def add_output(
        self, meaning: str, metavar: str = "DIR", required: bool = True, is_checked: bool = True
    ) -> None:
        """Unless it is a FILE, `parse` checks that it is a folder which may be written."""
        self.add_argument("--output", required=required, metavar=metavar, type=path, help=meaning)
        self.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
        self._writes_folder = is_checked and metavar != "FILE"

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        options = self.parse_args(words)
        check_engine(getattr(options, "engine", "exact"))
        if self._writes_folder:
            check_output_folder(options.output, options.overwrite)
        return options

    def error(self, message: str) -> NoReturn:
        hint = ""
        if message.startswith("unrecognized arguments: "):
            hint = did_you_mean(message.split()[2].split("=")[0], self._option_string_actions)
        message = message.removeprefix("argument ")
        raise UserError(f"{message[0].upper()}{message[1:]}.{hint} See `{self.prog} --help`.")


def reading(options: argparse.Namespace) -> dict[str, Any]:
    """The table's options that were given."""
    return {
        name: value for name, value in vars(options).items() if name in _TABLE_OPTIONS and value is not None
    }


def path(word: str) -> Path:
    return Path(word).expanduser()


def existing_run(word: str) -> Path:
    if not path(word).exists():
        raise argparse.ArgumentTypeError(f"{word} does not exist. Give the folder that `fit` wrote")
    return path(word)


def count(word: str) -> int:
    if int(word) < 1:
        raise argparse.ArgumentTypeError(f"give 1 or more, not {word}")
    return int(word)


def share(word: str) -> float:
    if not 0 <= float(word) <= 1:
        raise argparse.ArgumentTypeError(f"it is a share: give 0 to 1, such as 0.9; not {word}")
    return float(word)


def mapping(word: str) -> dict[str, float]:
    """A label keeps its spelling, where YAML would take `no` for false."""
    try:
        return {label: float(value) for label, value in yaml.load(word, yaml.BaseLoader).items()}
    except (yaml.YAMLError, AttributeError, TypeError, ValueError):
        raise argparse.ArgumentTypeError(
            f"give labels with numbers, such as '{{toxic: 0.3}}'; not {word}"
        ) from None
