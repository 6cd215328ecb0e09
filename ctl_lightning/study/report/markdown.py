"""report.md, in GitHub's dialect."""

import re

from ctl_lightning.core.console import printable
from ctl_lightning.study.report.document import Document, Table, Value

# An underscore inside a word is plain text already.
_SPECIAL = re.compile(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])")


def as_markdown(document: Document) -> str:
    facts = "\n".join(f"- **{name}:** {_escape(fact)}" for name, fact in document.facts.items())
    blocks = [f"# {_escape(document.title)}", _escape(document.status), facts]
    for section in document.sections:
        blocks += [f"## {_escape(section.title)}", *map(_escape, section.notes)]
        for table in section.tables:
            blocks += [_escape(table.caption), _table(table)]
        for plate in section.plates:
            blocks += [f"![{plate.stem}](figures/{plate.stem}.svg)", _escape(plate.caption)]
    return "\n\n".join(blocks) + "\n"


def _table(table: Table) -> str:
    rule = ["---" if column < table.left else "---:" for column in range(len(table.header))]
    rows = [[*map(_escape, table.header)], rule, *([*map(_value, row)] for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _value(value: Value) -> str:
    text = f"**{_escape(value.text)}**" if value.is_bold else _escape(value.text)
    return f"{text} {value.detail}".rstrip()


def _escape(text: str) -> str:
    return _SPECIAL.sub(lambda found: "&lt;" if found[0] == "<" else f"\\{found[0]}", printable(text))
