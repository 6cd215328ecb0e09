"""The argument parser of the verbs that do not need Lightning's."""

import argparse
from typing import NoReturn

from ctl_lightning.core.errors import UserError, did_you_mean

DEVICE_HELP = "where the model runs: cpu, cuda, cuda:1 or mps (default: auto, a CUDA GPU if there is one)"
LABEL_SEPARATOR_HELP = "the mark between several labels in a cell, such as '|' (lists need none)"
FORM_OPTIONS = {
    "encoding": "such as cp1252 (default: guessed)",
    "separator": "one character, or tab (default: guessed)",
    "sheet": "a workbook's sheet, by name or position (default: the likeliest)",
}


class Parser(argparse.ArgumentParser):
    """Turns a mistake into one `UserError`, in place of argparse's usage text."""

    def __init__(self, verb: str, description: str) -> None:
        super().__init__(prog=f"ctl-lightning {verb}", description=description, allow_abbrev=False)

    def add_form_options(self) -> None:
        group = self.add_argument_group("how the file is stored")
        for name, meaning in FORM_OPTIONS.items():
            group.add_argument(f"--{name}", help=meaning)

    def error(self, message: str) -> NoReturn:
        hint = ""
        if message.startswith("unrecognized arguments: "):
            hint = did_you_mean(message.split()[2].split("=")[0], self._option_string_actions)
        raise UserError(f"{message[0].upper()}{message[1:]}.{hint} See `{self.prog} --help`.")
