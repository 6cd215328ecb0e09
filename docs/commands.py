"""Prints the manual's page of commands, from what each one's `--help` says."""

import os
from contextlib import suppress

from ctl_lightning.cli import VERBS, main

os.environ["COLUMNS"] = "110"
print("# Commands\n\nEach exits with 2 on bad input, and with 1 when a gate fails.")
for verb in VERBS:
    print(f"\n## {verb}\n\n```text")
    with suppress(SystemExit):
        main([verb, "--help"])
    print("```")
