"""`inspect`: how a file is read."""

import json
import sys
from typing import Any

from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.examples import Example, LabelSet
from ctl_lightning.tables import Table, read_examples

_EXAMPLES = 5
_EXAMPLE_CHARACTERS = 1000


def run(arguments: list[str]) -> None:
    parser = Parser("inspect", "Print, as JSON, how a file is read.")
    parser.add_argument("file", metavar="FILE", help="a table, a data set folder or a Hub id")
    parser.add_argument("--split", default="train", help="of a folder or Hub data set (default: train)")
    parser.add_table()
    options = vars(parser.parse(arguments))
    print(_as_json(_summary(read_examples(options.pop("file"), **options))))


def _summary(table: Table) -> dict[str, Any]:
    return {
        "format": 1,
        "rows": len(table.examples),
        "skipped": table.skipped,
        **{f"{role}_column": table.roles.get(role) for role in ("text", "label", "pair", "group")},
        "labels": table.labels,
        "columns": table.columns,
        **vars(table.form),
        "left_out": table.left_out,
        "warnings": table.warnings,
        "examples": [_shortened(example) for example in table.examples[:_EXAMPLES]],
    }


def _shortened(example: Example) -> dict[str, Any]:
    shown: dict[str, Any] = {
        field: value if len(value) <= _EXAMPLE_CHARACTERS else value[:_EXAMPLE_CHARACTERS] + "..."
        for field, value in example._asdict().items()
        if value is not None
    }
    return shown | ({"label": list(example.label.names)} if isinstance(example.label, LabelSet) else {})


def _as_json(summary: dict[str, Any]) -> str:
    """Letters stay readable where the terminal can show them; control characters are always escaped."""
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    text = json.dumps(summary, indent=2, ensure_ascii=not is_unicode)
    return "".join(char if char.isprintable() or char == "\n" else json.dumps(char)[1:-1] for char in text)
