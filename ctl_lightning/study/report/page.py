"""report.html: one file, with its figures inside and no script."""

from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import jinja2

from ctl_lightning.core.console import printable
from ctl_lightning.study.report.charts import Boxes
from ctl_lightning.study.report.document import MISSING, NOT_APPLICABLE, Document


def as_html(document: Document, svgs: Mapping[str, bytes]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
    )
    return environment.get_template("report.html.jinja").render(
        document=document,
        image=lambda plate: f"data:image/svg+xml;base64,{b64encode(svgs[plate.stem]).decode()}",
        is_wide=lambda plate: isinstance(plate.chart, Boxes) or len(getattr(plate.chart, "shifted", ())) > 1,
        absent={MISSING: "missing", NOT_APPLICABLE: "soft"},
    )
