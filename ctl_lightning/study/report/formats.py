"""The report for the terminal, in GitHub's Markdown, and as a page."""

import html
import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import jinja2
import pandas as pd

from ctl_lightning.core.console import format_table, printable
from ctl_lightning.core.results import split_title
from ctl_lightning.study.report.charts import home_and_shifted
from ctl_lightning.study.report.document import Document
from ctl_lightning.study.report.study import Study
from ctl_lightning.study.report.tables import PARTIAL, PLUS_MINUS, as_strings

# An underscore inside a word is plain text already.
_MARKDOWN = re.compile(r"[\\`*\[\]>|$&~#]|(?<![^\W_])_|_(?![^\W_])")
_LEGEND = (
    f"Macro-F1 (%): mean {PLUS_MINUS} standard deviation over seeds. {PARTIAL} marks fewer seeds than planned.\n"
    "Differences are paired by seed, with a 95% t interval."
)


def as_text(document: Document, study: Study) -> str:
    """Each data set's scores, and the difference where the shift is greatest."""
    blocks = []
    for section, splits in zip(document.sections, study.splits.values(), strict=False):
        table, *differences = (as_strings(each, str) for each in section.tables.values())
        header, rows = [section.title, *table.columns[1:]], table.to_numpy().tolist()
        if differences:
            home, shifted = home_and_shifted(splits)
            split = [home, *shifted][-1]
            header.append(f"{split_title(split)} vs {study.baseline}")
            by_method = {row[0]: row[2 + splits.index(split)] for row in differences[0].to_numpy()}
            rows = [[*row, by_method.get(row[0], "")] for row in rows]
        blocks.append("\n".join([format_table(header, rows), *map(printable, section.notes)]))
    return "\n\n".join([*blocks, f"{_LEGEND}\n{document.status}"])


def as_markdown(document: Document) -> str:
    """report.md, with links to the figures."""
    facts = "\n".join(f"- **{name}:** {_markdown(fact)}" for name, fact in document.facts.items())
    blocks = [f"# {_markdown(document.title)}", document.status, facts]
    for section in document.sections:
        blocks += [f"## {_markdown(section.title)}", *map(_markdown, section.notes)]
        for caption, table in section.tables.items():
            strings, sides = as_strings(table, _markdown, "**{}**"), ["left", *["right"] * table.shape[1]]
            blocks += [
                _markdown(caption),
                strings.to_markdown(index=False, colalign=sides, disable_numparse=True),
            ]
        for plate in section.plates:
            blocks += [f"![{plate.stem}](figures/{plate.stem}.svg)", _markdown(plate.caption)]
    return "\n\n".join(blocks) + "\n"


def as_html(document: Document, figures: Mapping[str, bytes]) -> str:
    """report.html: one file, with its figures inside and no script."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,  # markup is a subclass
    )
    return environment.get_template("report.html.jinja").render(
        document=document,
        html_table=_html_table,
        image=lambda plate: b64encode(figures[f"figures/{plate.stem}.svg"]).decode(),
    )


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text)).replace("<", "&lt;")


def _html_table(table: pd.DataFrame) -> str:
    strings = as_strings(table, lambda text: html.escape(printable(text)), "<b>{}</b>", "<small>{}</small>")
    return strings.to_html(index=False, escape=False, border=0)
