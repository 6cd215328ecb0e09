"""How an encoder was trained to be read, by its own files: the pooling, and any words that precede a text."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.encoders.pretrained import loading

Pooling = Literal["pooler", "cls", "mean"]
_POOLINGS: dict[str, Pooling] = {"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean"}
_CURE = "Mend its sentence-transformers files, or give pooling and text_prefix yourself."


def sentence_pooling(backbone: str, is_strict: bool = True) -> Pooling | None:
    """None unless sentence-transformers saved the model. If strict, what we cannot read as trained is refused."""
    with loading(backbone, _CURE):
        is_bare = any(
            name.endswith("Model") for name in _json(backbone, "config.json").get("architectures") or []
        )
        modules = _json(backbone, "modules.json", must_know=is_strict and is_bare) or []
        folders = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
        if "Pooling" not in folders:
            return None
        settings = _json(backbone, f"{folders['Pooling']}/config.json", must_know=is_strict) or {}
    modes = [
        key.removeprefix("pooling_mode_") for key, on in settings.items() if on is True and "_mode_" in key
    ]
    modes = np.ravel(settings.get("pooling_mode") or modes or "mean").tolist()
    unread = [f"{mode} pooling" for mode in modes if len(modes) > 1 or mode not in _POOLINGS]
    unread += [f"a {kind} layer" for kind in folders if kind not in ("Transformer", "Pooling", "Normalize")]
    require(
        not (is_strict and unread),
        f"The backbone {backbone!r} was trained with {' and '.join(unread)}, which cannot be read here. "
        "Choose another, or give pooling: mean to read it without that.",
    )
    return _POOLINGS.get(modes[0])


def sentence_prefix(backbone: str) -> str:
    """A prompt for queries counts only where passages have one too; otherwise it is for search alone."""
    with loading(backbone, _CURE):
        settings = _json(backbone, "config_sentence_transformers.json") or {}
        prompts = {name.lower(): prompt for name, prompt in (settings.get("prompts") or {}).items() if prompt}
        # E5 and Nomic's encoders state theirs only in the model card.
        prompts = prompts or {
            name: f"{name}: "
            for name in re.findall(
                r"""["'`](query|passage|classification): """, _text(backbone, "README.md", must_know=True)
            )
        }
        names = ["classification", str(settings.get("default_prompt_name")).lower()]
        names += ["query"] if {"passage", "document"} & prompts.keys() else []
        return next((prompts[name] for name in names if name in prompts), "")


def _json(backbone: str, name: str, must_know: bool = False) -> Any:
    return json.loads(_text(backbone, name, must_know) or "null")


def _text(backbone: str, name: str, must_know: bool) -> str:
    """Empty if the model has no such file. If it `must_know`, that must not be for want of a connection."""
    from huggingface_hub import try_to_load_from_cache
    from transformers.utils import cached_file

    try:
        return Path(cached_file(backbone, name)).read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        is_absent = Path(backbone).is_dir() or try_to_load_from_cache(backbone, name) is not None
        if must_know and not (is_absent or _card_rules_out(backbone, name)):
            raise UserError(
                f"Cannot tell how {backbone!r} is to be read: its {name} is not in the cache, and cannot be fetched. "
                "Run this once with a connection, or give pooling and text_prefix yourself."
            ) from error
        return ""


def _card_rules_out(backbone: str, name: str) -> bool:
    """A mirror of the Hub leaves no note of a missing file in the cache, so the model's card has to tell."""
    from huggingface_hub import try_to_load_from_cache

    card = _text(backbone, "README.md", must_know=False)
    has_parts = isinstance(try_to_load_from_cache(backbone, "1_Pooling/config.json"), str)
    is_sentence_encoder = has_parts or "sentence-transformers" in card.split("\n---")[0]
    return bool(card) and name == "modules.json" and not is_sentence_encoder
