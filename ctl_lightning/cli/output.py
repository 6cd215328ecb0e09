"""Sends our notes to standard error, and keeps the libraries' chatter out of it."""

import io
import logging
import os
import sys

from ctl_lightning.core.console import NOTES, is_first_process, log

# Set before the libraries load, since that is when they read them. A user's own setting wins.
_QUIET_LIBRARIES = {
    "TRANSFORMERS_VERBOSITY": "error",
    "TRANSFORMERS_NO_ADVISORY_WARNINGS": "1",
    "DATASETS_VERBOSITY": "error",
    "HF_HUB_VERBOSITY": "error",
    "TORCH_CPP_LOG_LEVEL": "ERROR",
    "WANDB_SILENT": "true",
}


def show_notes() -> None:
    for name, value in _QUIET_LIBRARIES.items():
        os.environ.setdefault(name, value)
    log.addHandler(NOTES)
    log.setLevel(logging.INFO if is_first_process() else logging.ERROR)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal that cannot show a letter gets an escape
        sys.stdout.reconfigure(errors="backslashreplace")
