"""Bringing a method's class, arguments and weights back from a checkpoint."""

from typing import Any

import torch
from torch import Tensor, nn

from ctl_lightning.core import registry
from ctl_lightning.core.configs import FORMER_METHOD_DEFAULTS
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.training.checkpoint import KEY, is_plain, plain, upgraded


def check_storable(arguments: dict[str, Any]) -> None:
    for name, value in plain(arguments).items():
        require(
            is_plain(value),
            f"A checkpoint cannot hold the argument {name}, a {type(value).__name__}. "
            "Make it a string, a number, or a list or dict of those.",
        )


def restored(checkpoint: dict[str, Any], base: type, wanted: type, overrides: dict[str, Any]) -> Any:
    """The checkpoint's own class, which must be `wanted` or a subclass of it, with its weights."""
    checkpoint = upgraded(checkpoint)
    name, stored = checkpoint[KEY]["method"], checkpoint["hyper_parameters"]
    method = registry.METHODS.find_stored(name, checkpoint[KEY]["class_path"], base)
    require(
        issubclass(method, wanted),
        f"The checkpoint holds {name}, not {wanted.__name__}. Load it as Method or as its own class.",
    )
    for argument, value in plain(overrides).items():
        require(
            argument in method.test_time_arguments or stored.get(argument, value) == value,
            f"{argument} was fixed at {stored.get(argument)!r} by training. Leave it out, or fit again. "
            f"A trained {name} can change only {', '.join(method.test_time_arguments)}.",
        )
    accepted = registry.defaults_of(method)
    with torch.random.fork_rng([]):  # the blank layers draw random numbers
        model = method(**{k: v for k, v in {**stored, **overrides}.items() if k in accepted})
        model.hparams.update({name: stored[name] for name in FORMER_METHOD_DEFAULTS if name not in accepted})
        model.on_load_checkpoint(checkpoint)
    try:
        model.load_state_dict(checkpoint["state_dict"])
    except RuntimeError as error:
        detail = " ".join(str(error).split())[:300]
        raise UserError(
            f"The checkpoint's weights do not fit the installed {name} ({detail}). Install the version that trained it."
        ) from error
    return model.eval()


def swap_weights(model: nn.Module, replacements: dict[str, Tensor]) -> dict[str, Tensor]:
    """Load some entries of `state_dict`, and return what they were."""
    current = model.state_dict()
    replaced = {name: current[name].clone() for name in replacements}
    for name, tensor in replacements.items():
        current[name].copy_(tensor)
    return replaced


def adopt_buffers(model: nn.Module, state_dict: dict[str, Tensor], device: torch.device) -> None:
    """Buffers that `prepare` made or sized take their shape from the checkpoint."""
    parameters, current = dict(model.named_parameters(remove_duplicate=False)), model.state_dict()
    for name, tensor in state_dict.items():
        is_ours = "." not in name and name not in parameters and isinstance(tensor, Tensor)
        if is_ours and (name not in current or current[name].shape != tensor.shape):
            model.__dict__.pop(name, None)
            model.register_buffer(name, torch.empty_like(tensor, device=device))
