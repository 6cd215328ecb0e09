"""`ctl-lightning splits`."""

import json
from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.core.console import format_table
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, as_json
from ctl_lightning.core.files import atomic_folder, check_output_folder
from ctl_lightning.runs.arguments import Arguments

# The reader takes `text_pair` for the second text unasked.
_COLUMN_OF = {"pair": "text_pair"}


def run(words: Sequence[str]) -> None:
    arguments = Arguments(words)
    arguments.check_names("data")
    output = Path(arguments.value("output") or "").expanduser()
    if not arguments.asks_for_help:
        require(arguments.value("output"), "No folder was chosen. Add --output, such as --output splits.")
        check_output_folder(output, arguments.has_flag("overwrite"))

    from ctl_lightning.runs.lightning_cli import Command

    arguments.drop_from_configs("model", "trainer")
    command = Command("splits", arguments)
    data = command.datamodule
    data.load(command.seed)
    splits = {name: examples for name, examples in data.splits.items() if examples}
    for name in splits:
        require(Path(name).name == name, f"The split {name!r} cannot name a file. Rename it without slashes.")
    with atomic_folder(output) as scratch:
        for name, examples in splits.items():
            with (scratch / f"{name}.jsonl").open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(map(_line, examples))
    print(format_table(("file", "rows"), [(output / f"{name}.jsonl", len(s)) for name, s in splits.items()]))


def _line(example: Example) -> str:
    fields = (example._asdict() | {"label": as_json(example.label)}).items()
    return (
        json.dumps({_COLUMN_OF.get(name, name): value for name, value in fields if value is not None}) + "\n"
    )
