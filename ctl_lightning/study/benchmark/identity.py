"""What makes two cells the same."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ctl_lightning.study.benchmark.suite import Settings, as_json

# They say where a fit runs or what it shows, and nothing about its result.
_INCIDENTAL = (
    "accelerator",
    "default_root_dir",
    "enable_autolog_hparams",
    "enable_checkpointing",
    "enable_model_summary",
    "enable_progress_bar",
    "log_every_n_steps",
    "logger",
    "profiler",
)


def id_of(settings: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(as_json(settings), sort_keys=True).encode()).hexdigest()[:16]


def trainer_settings(trainer: Settings, lightning_defaults: Settings) -> Settings:
    """Only what differs from Lightning's defaults, since its list of arguments grows with each release."""
    if isinstance(trainer["devices"], list):
        trainer = trainer | {"devices": len(trainer["devices"])}
    return {
        f"trainer.{key}": value
        for key, value in trainer.items()
        if key not in _INCIDENTAL and value != lightning_defaults.get(key)
    }
