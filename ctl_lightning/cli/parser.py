"""The argument parser of the verbs that do not need Lightning's."""

import argparse
from typing import NoReturn

from ctl_lightning.core.errors import UserError, did_you_mean


class Parser(argparse.ArgumentParser):
    """Turns a mistake into one `UserError`, in place of argparse's usage text."""

    def __init__(self, verb: str, description: str) -> None:
        super().__init__(prog=f"ctl-lightning {verb}", description=description, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        hint = ""
        if message.startswith("unrecognized arguments: "):
            hint = did_you_mean(message.split()[2].split("=")[0], self._option_string_actions)
        raise UserError(f"{message[0].upper()}{message[1:]}.{hint} See `{self.prog} --help`.")
