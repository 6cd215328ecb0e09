"""Fills the manual's page of commands with what each one's `--help` prints."""

import io
import os
from contextlib import redirect_stdout, suppress
from typing import Any

from ctl_lightning.cli import VERBS, main


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri != "commands.md":
        return markdown
    os.environ["COLUMNS"] = "110"
    return markdown + "".join(f"\n## {verb}\n\n```text\n{_help(verb)}```\n" for verb in VERBS)


def _help(verb: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([verb, "--help"])
    return printed.getvalue()
