"""How an encoder was trained to be read, by its own files: the pooling, and any words that precede a text."""

import json
import re
from pathlib import Path
from typing import Any, Literal

from ctl_lightning.encoders.pretrained import loading

Pooling = Literal["pooler", "cls", "mean"]
_CURE = "Mend its sentence-transformers files, or give pooling and text_prefix yourself."


def sentence_pooling(backbone: str) -> Pooling | None:
    """None unless sentence-transformers saved the model. The mean stands in for the rarer kinds."""
    with loading(backbone, _CURE):
        modules = _json(backbone, "modules.json") or []
        folder = next((module["path"] for module in modules if module["type"].endswith("Pooling")), None)
        if folder is None:
            return None
        settings = _json(backbone, f"{folder}/config.json") or {}
        return (
            "cls"
            if settings.get("pooling_mode_cls_token") or settings.get("pooling_mode") == "cls"
            else "mean"
        )


def sentence_prefix(backbone: str) -> str:
    """A prompt for queries counts only where passages have one too; otherwise it is for search alone."""
    with loading(backbone, _CURE):
        settings = _json(backbone, "config_sentence_transformers.json") or {}
        prompts = {name.lower(): prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
        # E5 and Nomic's encoders state theirs only in the model card.
        prompts = prompts or {
            name: f"{name}: "
            for name in re.findall(r"""["'`](query|passage|classification): """, _text(backbone, "README.md"))
        }
        names = ["classification", str(settings.get("default_prompt_name")).lower()]
        names += ["query"] if {"passage", "document"} & prompts.keys() else []
        return next((prompts[name] for name in names if name in prompts), "")


def _json(backbone: str, name: str) -> Any:
    return json.loads(_text(backbone, name) or "null")


def _text(backbone: str, name: str) -> str:
    from transformers.utils import cached_file

    try:
        return Path(cached_file(backbone, name)).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
