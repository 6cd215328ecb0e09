"""A `Model` in and out of its checkpoint. Opening one of our own methods needs neither Lightning nor transformers."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ctl_lightning.core import registry
from ctl_lightning.core.versions import installed_versions
from ctl_lightning.encoders import packed, skeleton
from ctl_lightning.encoders.encoder import Encoder
from ctl_lightning.encoders.pretrained import blank_encoder
from ctl_lightning.encoders.tokenizer import Tokenizer
from ctl_lightning.estimates.adaptation import Adaptation
from ctl_lightning.estimates.snapshot import Snapshot
from ctl_lightning.model.familiarity import Familiarity
from ctl_lightning.model.heads import FrontDoorHead, StandardisingHead, linear_kind
from ctl_lightning.model.member import Member
from ctl_lightning.model.model import Model
from ctl_lightning.model.record import Record
from ctl_lightning.model.tasks import Task, restored_task
from ctl_lightning.store.checkpoints import FORMAT, KEY, plain

_HEADS: dict[type, str] = {nn.Linear: "linear", StandardisingHead: "linear", FrontDoorHead: "front door"}
_SETTINGS = [own.name for own in fields(Member) if own.name not in ("tokenizer", "encoder", "head")]


def checkpoint_of(model: Model) -> dict[str, Any]:
    """A checkpoint that predicts, and holds nothing for resuming."""
    record = _as_tensors(asdict(model.record))
    is_ours = model.record.class_path.startswith(f"{registry.METHODS.group}.")
    return {
        "state_dict": _converted(dict(model.weights), Tensor, Tensor.detach),
        "pytorch-lightning_version": installed_versions()["lightning"],
        "hyper_parameters": record.pop("arguments"),
        KEY: {
            "format": FORMAT,
            "versions": installed_versions(),
            "record": record,
            "members": [_state_of(member, is_ours) for member in model.members],
            "task": model.task.state(),
            "adaptation": model.adaptation and _as_tensors(asdict(model.adaptation)),
        },
    }


def model_in(checkpoint: dict[str, Any], device: torch.device) -> Model | None:
    """None if a head can be built only by the method's own class."""
    states = checkpoint[KEY]["members"]
    if not all(state["head"] for state in states):
        return None
    task, record, adaptation = parts_in(checkpoint)
    weights = {
        name: nn.Parameter(weight.to(device), requires_grad=False)
        for name, weight in checkpoint["state_dict"].items()
    }
    members = []
    for state in states:
        own = skeleton.under(state["place"], weights)
        encoder = _encoder(state, skeleton.under("encoder.model.", own)).to(device).eval()
        members.append(member_in(state, encoder, head=_head(state, own, record)))
    return Model(tuple(members), task, record, weights, adaptation)


def parts_in(checkpoint: dict[str, Any]) -> tuple[Task, Record, Adaptation | None]:
    ours = checkpoint[KEY]
    record, adaptation = (
        _converted(ours[key], Tensor, lambda tensor: tensor.cpu().numpy()) for key in ("record", "adaptation")
    )
    record |= {
        "arguments": dict(checkpoint["hyper_parameters"]),
        "snapshot": record["snapshot"] and Snapshot.from_state(record["snapshot"]),
        "familiarity": record["familiarity"] and Familiarity(**record["familiarity"]),
    }
    return restored_task(ours["task"]), Record(**record), adaptation and Adaptation(**adaptation)


def member_in(state: Mapping[str, Any], encoder: Encoder | None = None, **parts: Any) -> Member:
    """Without an encoder, it gets a blank one for weights that are about to be loaded."""
    encoder = encoder or Encoder(blank_encoder(state["encoder_config"]), state["pooling"])
    settings = {name: state[name] for name in _SETTINGS if name in state}
    return Member(Tokenizer(**state["tokenizer"]), encoder, **settings, **parts)


def _state_of(member: Member, is_ours: bool) -> dict[str, Any]:
    """A plug-in may have changed its encoder in ways that only its class knows, so its head is not named."""
    config = member.encoder.model.config
    return {name: getattr(member, name) for name in _SETTINGS} | {
        "encoder_config": config.to_json_string(use_diff=False),
        "pooling": member.encoder.pooling,
        "tokenizer": member.tokenizer.state(),
        "head": _HEADS.get(type(member.head)) if is_ours else None,
    }


def _encoder(state: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Encoder:
    config = skeleton.Config(json.loads(state["encoder_config"]))
    if packed.is_usual(config):
        return Encoder(skeleton.bare_encoder(config, weights), state["pooling"])
    encoder = Encoder(blank_encoder(state["encoder_config"]), state["pooling"]).requires_grad_(False)
    encoder.model.load_state_dict(weights, assign=True)
    return encoder


def _head(state: Mapping[str, Any], weights: Mapping[str, Tensor], record: Record) -> nn.Module:
    def linear(name: str, kind: type[nn.Linear] = nn.Linear) -> nn.Linear:
        return skeleton.linear(skeleton.under(f"{name}.", weights), kind)

    if state["head"] == "linear":
        return linear("head", linear_kind(state["pooling"]))
    to_c = [
        nn.Sequential(linear(f"{name}.0"), nn.ReLU(), linear(f"{name}.2")) for name in ("f_c", "c_reader")
    ]
    phi = weights["phi_bank"][: record.arguments["num_samples"]]
    return FrontDoorHead(nn.Sequential(*to_c), linear("head"), phi)


def _as_tensors(value: Any) -> Any:
    """`weights_only=True` takes tensors, and no arrays."""
    return plain(_converted(value, np.ndarray, lambda array: torch.from_numpy(array.copy())))


def _converted(value: Any, kind: type, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _converted(item, kind, convert) for key, item in value.items()}
    if isinstance(value, list):
        return [_converted(item, kind, convert) for item in value]
    if isinstance(value, kind):
        return convert(value)
    return value
