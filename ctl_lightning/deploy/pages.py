"""The HTML of `monitor` and `explain`, in the audit's style."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

_FOLDER = Path(__file__).parent


def page(name: str, **context: Any) -> jinja2.environment.TemplateStream:
    return _environment().get_template(f"{name}.html.jinja").stream(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_FOLDER, _FOLDER.parent / "auditing"]),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["percent"] = lambda share: f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"
    return environment
