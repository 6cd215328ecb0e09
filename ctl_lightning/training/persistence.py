"""What a method puts in a checkpoint, and how it comes back."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from ctl_lightning.core import registry
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.versions import installed_versions
from ctl_lightning.training.checkpoint import FORMAT, KEY, is_plain, plain, read_checkpoint
from ctl_lightning.training.encoder import set_modes
from ctl_lightning.training.scoring import ScoringMixin
from ctl_lightning.training.tokenizer import Tokenizer


class PersistenceMixin(ScoringMixin):
    """In every checkpoint, `state_dict` holds the weights that predict.

    A resumable one also holds the weights being trained, where they differ, and `training_state`.

    Attributes:
        training_state: Tensors that training needs and prediction does not, such as one value for each
            example. They move to the device, survive a resume, and stay out of `best.ckpt`.
        provenance: How the model came about: its config, seed, data fingerprint and selection.
        seen: Hashes of the texts of `train` and `val`. Checkpoints of format 1 have none.
    """

    #: The arguments that may change when a trained model is loaded.
    test_time_arguments: ClassVar[tuple[str, ...]] = ("max_length",)

    def __init__(self) -> None:
        super().__init__()
        self.training_state: dict[str, Tensor] = {}
        self.provenance: dict[str, Any] = {}
        self.seen: dict[str, Tensor] = {}
        self._is_built = False
        self._is_restored = False

    def build(self) -> None:
        """Create the layers beyond the encoder. `hidden_size` and `num_classes` are known by now."""
        raise NotImplementedError

    def prediction_weights(self) -> dict[str, Tensor]:
        """Entries of `state_dict` that validation and checkpoints use in place of those being trained."""
        return {}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hyper_parameters"] = plain(dict(self.hparams))
        ours = checkpoint[KEY] = {
            "format": FORMAT,
            "versions": installed_versions(),
            "method": registry.METHODS.name_of(type(self)),
            "class_path": registry.class_path(type(self)),
            "backbone": self._backbone_state(),
            "provenance": plain(self.provenance),
            "seen": self.seen,
        }
        replacements = self.prediction_weights() if self._is_fitting else {}
        if "optimizer_states" in checkpoint:
            ours["training_state"] = self.training_state
            ours["trained_weights"] = {name: checkpoint["state_dict"][name] for name in replacements}
        checkpoint["state_dict"].update(replacements)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        ours = checkpoint[KEY]
        if not self._is_built:
            self._restore_backbone(ours["backbone"])
            self._build()
        else:  # training may have changed it
            self.tokenizer = Tokenizer(**ours["backbone"]["tokenizer"])
        self.provenance = {**ours["provenance"], **self.provenance}
        self.seen = self.seen or ours.get("seen", {})
        self._adopt_buffers(checkpoint["state_dict"])
        if self._is_fitting and "training_state" in ours:
            checkpoint["state_dict"].update(ours["trained_weights"])
            self.training_state = dict(ours["training_state"])
            self._is_restored = True

    def description(self) -> dict[str, Any]:
        """Which model this is, as results.json records it."""
        return {
            "method": registry.METHODS.name_of(type(self)),
            "backbone": self.hparams["backbone"],
            "arguments": json.loads(json.dumps(plain({**self.hparams, "max_length": self.max_length}))),
            "labels": self.labels,
            **{key: self.provenance.get(key) for key in ("seed", "selection", "train_fingerprint")},
        }

    def checkpoint(self) -> dict[str, Any]:
        """A checkpoint that predicts, and holds nothing for resuming."""
        checkpoint: dict[str, Any] = {
            "state_dict": self.state_dict(),
            "pytorch-lightning_version": installed_versions()["lightning"],
        }
        self.on_save_checkpoint(checkpoint)
        return checkpoint

    @classmethod
    def from_checkpoint(cls, checkpoint: dict[str, Any], **overrides: Any) -> Self:
        """The model in a loaded checkpoint, as its own class and in eval mode."""
        ours = checkpoint[KEY]
        method = registry.METHODS.find_stored(ours["method"], ours["class_path"], PersistenceMixin)
        require(
            issubclass(method, cls),
            f"The checkpoint holds {ours['method']}, not {cls.__name__}. Load it as Method or as its own class.",
        )
        stored = checkpoint["hyper_parameters"]
        for name, value in plain(overrides).items():
            require(
                name in method.test_time_arguments or stored.get(name, value) == value,
                f"{name} was fixed at {stored.get(name)!r} by training. Leave it out, or fit again. "
                f"A trained {ours['method']} can change only {', '.join(method.test_time_arguments)}.",
            )
        accepted = registry.defaults_of(method)
        with torch.random.fork_rng([]):  # the blank layers draw random numbers
            model: Self = method(**{k: v for k, v in {**stored, **overrides}.items() if k in accepted})
            model.on_load_checkpoint(checkpoint)
        try:
            model.load_state_dict(checkpoint["state_dict"])
        except RuntimeError as error:
            detail = " ".join(str(error).split())[:300]
            raise UserError(
                f"The checkpoint's weights do not fit the installed {ours['method']} ({detail}). "
                "Install the version that trained it."
            ) from error
        return model.eval()

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **kwargs: Any) -> Self:  # type: ignore[override]
        """As Lightning's, but it returns the checkpoint's own class and never unpickles code."""
        kwargs.pop("weights_only", None)
        return cls.from_checkpoint(read_checkpoint(Path(checkpoint_path)), **kwargs).to(map_location or "cpu")

    def _build(self) -> None:
        for name, value in plain(dict(self.hparams)).items():
            require(
                is_plain(value),
                f"A checkpoint cannot hold the argument {name}, a {type(value).__name__}. "
                "Make it a string, a number, or a list or dict of those.",
            )
        self.build()
        self._is_built = True
        self._always_in_eval = [name for name, module in self.named_modules() if not module.training]

    def _enter_training_mode(self) -> None:
        """Dropout on, except in the frozen parts that `build` put in eval mode."""
        frozen = set(self._always_in_eval)
        set_modes([(module, name not in frozen) for name, module in self.named_modules()])

    @property
    def _is_fitting(self) -> bool:
        return (
            self._trainer is not None and self._trainer.state.fn == "fit" and not self._trainer.state.stopped
        )

    def _swap_weights(self, replacements: dict[str, Tensor]) -> dict[str, Tensor]:
        """Load some entries of `state_dict`, and return what they were."""
        current = self.state_dict()
        replaced = {name: current[name].clone() for name in replacements}
        for name, tensor in replacements.items():
            current[name].copy_(tensor)
        return replaced

    def _adopt_buffers(self, state_dict: dict[str, Tensor]) -> None:
        """Buffers that `prepare` made or sized take their shape from the checkpoint."""
        parameters = dict(self.named_parameters(remove_duplicate=False))
        current = self.state_dict()
        for name, tensor in state_dict.items():
            is_ours = "." not in name and name not in parameters and isinstance(tensor, Tensor)
            if is_ours and (name not in current or current[name].shape != tensor.shape):
                self.__dict__.pop(name, None)
                self.register_buffer(name, torch.empty_like(tensor, device=self.device))
