"""The model card."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ctl_lightning.core.console import log, printable
from ctl_lightning.core.results import agreement_of, percent, read_results, split_title
from ctl_lightning.core.versions import installed_versions
from ctl_lightning.export.weights import window_stride
from ctl_lightning.model.model import Model
from ctl_lightning.shortcuts import price
from ctl_lightning.store.run_folder import RunFolder


def write_card(
    model: Model,
    summary: str,
    checkpoint: Path,
    folder: Path,
    has_pipeline: bool,
    has_int8: bool,
    offsets: dict[str, Any] | None,
) -> None:
    results = _results_of(model, checkpoint)
    if not results:
        log.warning("This checkpoint has no test results, so the model card has no scores. Run `test` first.")
    backbone = model.record.arguments["backbone"]
    is_hub_id = backbone in model.record.revisions
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "text": _as_text,
        "quoted": lambda name: f"\u201c{_as_text(name)}\u201d",
        "percent": percent,
        "described": price.described,
        "split_title": split_title,
        "agreement": agreement_of,
    }
    card = environment.get_template("card.md.jinja").render(
        model=model,
        record=model.record,
        first=model.members[0],
        summary=summary,
        backbone=backbone if is_hub_id else Path(backbone).name,
        is_hub_id=is_hub_id,
        results=results,
        version=installed_versions()["ctl-lightning"],
        has_pipeline=has_pipeline,
        has_int8=has_int8,
        offsets=offsets,
        stride=window_stride(model),
    )
    (folder / "README.md").write_text(card, encoding="utf-8")


def _results_of(model: Model, checkpoint: Path) -> list[dict[str, Any]]:
    """The results beside the checkpoint that were measured on these very weights and settings."""
    own = _identity({"checkpoint": checkpoint.name, **model.description()})
    found = [read_results(path) for path in RunFolder(checkpoint.parent).all_results()]
    return [results for results in found if _identity(results) == own]


def _identity(results: dict[str, Any]) -> list[Any]:
    """The weights, and the arguments that `test` can change."""
    weights = [
        results.get(key)
        for key in ("checkpoint", "method", "seed", "selection", "train_fingerprint", "adaptation")
    ]
    return weights + [
        results.get("arguments", {}).get(key) for key in ("max_length", "num_samples", "phi_source")
    ]


def _as_text(value: object) -> str:
    """A user's label or name, so that Markdown and HTML show it and do not act on it."""
    escaped = re.sub(r"([\\`*\[\]|#~$!]|(?<!\w)_|_(?!\w))", r"\\\1", printable(str(value)))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
