"""Every HTML page comes from here, with users' text escaped."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2


def page(name: str, **context: Any) -> jinja2.environment.TemplateStream:
    """`name` is a template's path in the package, without its suffixes."""
    return _environment().get_template(f"{name}.html.jinja").stream(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = lambda share: f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
    environment.filters["thousands"] = "{:,}".format
    return environment
