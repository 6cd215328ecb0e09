"""A method's side of its checkpoints. `state_dict` holds the weights that predict; any others lie beside it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from ctl_lightning.core import registry
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.encoders.tokenizer import Tokenizer
from ctl_lightning.store.checkpoints import KEY, is_plain, plain, read_checkpoint, upgraded
from ctl_lightning.store.models import checkpoint_of, member_in, parts_in
from ctl_lightning.training.backbone import BackboneMixin


class Stored(BackboneMixin):
    """Builds a method's layers, saves them, and brings them back.

    Attributes:
        training_state: Tensors that training needs and prediction does not. They move to the device and survive
            a resume.
    """

    #: The arguments that may change when a trained model is loaded.
    test_time_arguments: ClassVar[tuple[str, ...]] = ("max_length",)

    def __init__(self) -> None:
        super().__init__()
        self.training_state: dict[str, Tensor] = {}
        self.is_resumed_fit = self.is_built = False

    def build(self) -> None:
        """Create the layers beyond the encoder. `hidden_size` and `num_classes` are known by now."""
        raise NotImplementedError

    def prediction_weights(self) -> dict[str, Tensor]:
        """Entries of `state_dict` that validation and checkpoints use in place of those being trained."""
        return {}

    def build_layers(self) -> None:
        for name, value in plain(dict(self.hparams)).items():
            require(
                is_plain(value),
                f"A checkpoint cannot hold the argument {name}, a {type(value).__name__}. "
                "Make it a string, a number, or a list or dict of those.",
            )
        self.build()
        self.is_built = True
        self.always_in_eval = {name for name, module in self.named_modules() if not module.training}

    def checkpoint(self) -> dict[str, Any]:
        """A checkpoint that predicts, and holds nothing for resuming."""
        checkpoint = {"state_dict": self.state_dict()}
        self.on_save_checkpoint(checkpoint)
        return checkpoint

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= checkpoint_of(self.as_model()) | {"state_dict": checkpoint["state_dict"]}
        replacements = self.prediction_weights() if self.is_in_fit else {}
        if "optimizer_states" in checkpoint:
            checkpoint[KEY]["training_state"] = self.training_state
            checkpoint[KEY]["trained_weights"] = {
                name: checkpoint["state_dict"][name] for name in replacements
            }
        checkpoint["state_dict"].update(replacements)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= upgraded(checkpoint)
        ours = checkpoint[KEY]
        self.task, record, self.adaptation = parts_in(checkpoint)
        self.record = replace(record, config=self.record.config or record.config)
        if self.is_built:  # training may have changed the tokenizers
            self.members = [
                replace(member, tokenizer=Tokenizer(**state["tokenizer"]))
                for member, state in zip(self.members, ours["members"], strict=True)
            ]
        else:
            self.members = [member_in(state) for state in ours["members"]]
            if self.hparams["max_length"]:
                self.members = [
                    own.with_max_length(self.hparams["max_length"], record.uses_pairs) for own in self.members
                ]
            self.encoder = self.members[0].encoder.train()
            self.build_layers()
        _adopt_buffers(self, checkpoint["state_dict"], self.device)
        if self.is_in_fit and "training_state" in ours:
            checkpoint["state_dict"].update(ours["trained_weights"])
            self.training_state = dict(ours["training_state"])
            self.is_resumed_fit = True

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **kwargs: Any) -> Self:  # type: ignore[override]
        """As Lightning's, but it returns the checkpoint's own class and never unpickles code."""
        kwargs.pop("weights_only", None)
        return cls.from_checkpoint(read_checkpoint(Path(checkpoint_path)), **kwargs).to(map_location or "cpu")

    @classmethod
    def from_checkpoint(cls, checkpoint: dict[str, Any], **overrides: Any) -> Self:
        """The method in a loaded checkpoint, as its own class and in eval mode."""
        checkpoint = upgraded(checkpoint)
        record, stored = checkpoint[KEY]["record"], checkpoint["hyper_parameters"]
        name = record["method"]
        method = registry.METHODS.find_stored(name, record["class_path"], Stored)
        require(
            issubclass(method, cls),
            f"The checkpoint holds {name}, not {cls.__name__}. Load it as Method or as its own class.",
        )
        for argument, value in plain(overrides).items():
            require(
                argument in method.test_time_arguments or stored.get(argument, value) == value,
                f"{argument} was fixed at {stored.get(argument)!r} by training. Leave it out, or fit again. "
                f"A trained {name} can change only {', '.join(method.test_time_arguments)}.",
            )
        arguments, accepted = stored | overrides, registry.defaults_of(method)
        with torch.random.fork_rng([]):  # the blank layers draw random numbers
            model: Self = method(**{key: value for key, value in arguments.items() if key in accepted})
            model.hparams.update({key: value for key, value in stored.items() if key not in accepted})
            model.on_load_checkpoint(checkpoint)
        try:
            model.load_state_dict(checkpoint["state_dict"])
        except RuntimeError as error:
            detail = " ".join(str(error).split())[:300]
            raise UserError(
                f"The checkpoint's weights do not fit the installed {name} ({detail}). "
                "Install the version that trained it."
            ) from error
        return model.eval()


def swap_weights(model: nn.Module, replacements: dict[str, Tensor]) -> dict[str, Tensor]:
    """Load some entries of `state_dict`, and return what they were."""
    current = model.state_dict()
    replaced = {name: current[name].clone() for name in replacements}
    for name, tensor in replacements.items():
        current[name].copy_(tensor)
    return replaced


def _adopt_buffers(model: nn.Module, state_dict: dict[str, Tensor], device: torch.device) -> None:
    """Buffers that `prepare` made or sized take their shape from the checkpoint."""
    parameters, current = dict(model.named_parameters(remove_duplicate=False)), model.state_dict()
    for name, tensor in state_dict.items():
        is_ours = "." not in name and name not in parameters and isinstance(tensor, Tensor)
        if is_ours and (name not in current or current[name].shape != tensor.shape):
            model.__dict__.pop(name, None)
            model.register_buffer(name, torch.empty_like(tensor, device=device))
