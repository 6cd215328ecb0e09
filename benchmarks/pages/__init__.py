"""The one renderer: fixed prose from the templates beside this file, and every figure from the scores."""

import re
from pathlib import Path

import jinja2

from benchmarks import grammar
from benchmarks.pages import field, natural, paper, rivals, shifts
from benchmarks.pages.wording import setting
from benchmarks.scores import Scores
from ctl_lightning.core.files import write_text

ROOT = Path(__file__).parents[2]
PAGES = ("results", "papers")
_HEADLINES = re.compile(r"(?s)(?<=<!-- measured -->\n).*(?=<!-- end of measured -->)")


def render(template: str) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, keep_trailing_newline=True
    )
    tools = {
        "natural": natural,
        "paper": paper,
        "rivals": rivals,
        "field": field,
        "shifts": shifts,
        "setting": setting,
        "study": Scores,
    }
    return environment.get_template(f"{template}.md.jinja").render(tools)


def texts() -> dict[Path, str]:
    """What each generated file should hold. Of the README, only the part between its two marks is generated."""
    readme = ROOT / "README.md"
    note = "<!-- Written by `python -m benchmarks pages`. Edit benchmarks/pages/{}.md.jinja. -->\n"
    pages = {ROOT / "docs" / f"{name}.md": note.format(name) + render(name) for name in PAGES}
    return pages | {readme: _HEADLINES.sub(lambda _: render("headlines"), readme.read_text("utf-8"))}


def write() -> None:
    for path, text in texts().items():
        write_text(path, text)
    rivals.draw_site_task(Scores("robust"), ROOT / "docs" / "images" / "robust.svg")
    grammar.draw(Scores("grammar").one("z"), ROOT / "docs" / "images" / "grammar.png")
