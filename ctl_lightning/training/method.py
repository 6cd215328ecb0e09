"""The base of every method: its arguments, its hooks, and its side of Lightning's loops."""

import json
import math
import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core import registry
from ctl_lightning.core.console import progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, has_several_labels
from ctl_lightning.core.versions import installed_versions
from ctl_lightning.estimates.cues import Known
from ctl_lightning.estimates.snapshot import Profile, texts_of
from ctl_lightning.estimates.summing_up import profile_of, snapshot_of
from ctl_lightning.training import persistence, shipped, windows
from ctl_lightning.training.backbone import BackboneMixin
from ctl_lightning.training.batch import Batch, Inputs, Split
from ctl_lightning.training.checkpoint import FORMAT, KEY, plain, read_checkpoint, upgraded
from ctl_lightning.training.class_weights import class_weights
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule
from ctl_lightning.training.distributed import gather
from ctl_lightning.training.encoder import evaluating, set_modes
from ctl_lightning.training.loaders import ScoringLoader, TrainLoader, distinct_rows
from ctl_lightning.training.pretrained import blank_encoder
from ctl_lightning.training.schedule import linear_schedule
from ctl_lightning.training.scoring import all_logits, score_parts
from ctl_lightning.training.seen import hashes_of
from ctl_lightning.training.tasks import restored_task
from ctl_lightning.training.tokenizer import Tokenizer

Selection = Literal[
    "val_loss",
    "val_f1",
    "val_accuracy",
    "val_worst_group_accuracy",
    "val_group_balanced_accuracy",
    "val_reweighted_loss",
    "val_total_loss",
    "last",
]
_LOGGED = ("loss", "f1", "accuracy", "worst_group_accuracy", "group_balanced_accuracy")


class Method(BackboneMixin):
    """A text classifier on a pretrained encoder. A subclass implements `build` and `forward`.

    Args:
        backbone: A Hub id, a folder that `save_pretrained` wrote, or a run folder.
        lr: AdamW's peak learning rate. It falls linearly to zero.
        max_length: Texts are cut to this many tokens. By default 50 on the simulators, as in the paper, and
            elsewhere the length that covers 95% of the training texts, and at least 128 for a sentence encoder.
        class_weight: `balanced` weights each class by the inverse of its share; a mapping gives a weight to
            each label that it names; `null` weights all examples alike.
        weight_decay: AdamW's weight decay.
        warmup: The share of the steps over which the learning rate first rises.
        pooling: The text's vector R: the `pooler`'s output (where the encoder has a trained one), the state
            at the `cls` position, or the `mean` of the tokens' states. `auto` is what the encoder was trained with.
        selection: What picks `best.ckpt`, on the validation split: the lowest of a loss, the highest of
            another score, or the last epoch. `val_total_loss` is for the CTL family, and
            `val_reweighted_loss` for Deconfound and its rivals.
        patience: Stop after this many validations in a row that do not improve; `null` never stops early.
            `auto` is `null` on the simulators, as in the paper, and 2 elsewhere.
        long_texts: `truncate` cuts a text at `max_length`; `windows` reads it whole, in windows of that length.
        join_windows: By their `mean`, or so that the `strongest` decides. `auto` tells from the training texts.
        text_prefix: Words to put before every text. By default, those that the encoder was trained with.
        head_start: `probe` fits the head on the frozen encoder first, and keeps that if no epoch validates
            better. `auto` is `probe` for SFT0, SFT, SWA, WISE and Deconfound on a sentence encoder or a
            mean, except on the simulators.
        calibrate: Fit the probabilities to held-out texts. `auto` does, except on the simulators.
        few_shot: Train on the validation texts too, briefly, and calibrate by cross-validation. `auto` does so
            for SFT0, SFT and Deconfound on a sentence encoder, with under 100 texts a class.
    """

    #: Whether the method is a linear head under the task's own loss. It then starts from a probe, and takes
    #: several labels. A subclass does not inherit it.
    is_plain: ClassVar[bool] = False
    #: Whether the weights that predict are fitted to the validation texts, which then flatter them.
    fits_on_validation: ClassVar[bool] = False
    #: The arguments that may name local files; a run stores them as absolute paths.
    path_arguments: ClassVar[tuple[str, ...]] = ("backbone",)
    #: The arguments that may change when a trained model is loaded.
    test_time_arguments: ClassVar[tuple[str, ...]] = ("max_length",)

    train_set: Split
    val_set: Split
    class_weights: Tensor | None

    def __init__(
        self,
        backbone: str = "google-bert/bert-base-uncased",
        lr: float = 5e-5,
        max_length: int | None = None,
        class_weight: Literal["balanced"] | dict[str | int, float] | None = "balanced",
        weight_decay: float = 0.01,
        warmup: float = 0.0,
        pooling: Literal["auto", "pooler", "cls", "mean"] = "auto",
        selection: Selection = "val_loss",
        patience: int | Literal["auto"] | None = "auto",
        long_texts: Literal["truncate", "windows"] = "truncate",
        join_windows: Literal["auto", "mean", "strongest"] = "auto",
        text_prefix: str | None = None,
        head_start: Literal["auto", "probe", "random"] = "auto",
        calibrate: bool | Literal["auto"] = "auto",
        few_shot: bool | Literal["auto"] = "auto",
    ) -> None:
        super().__init__()
        for name, value, choices in (
            ("pooling", pooling, ("auto", "pooler", "cls", "mean")),
            ("long_texts", long_texts, ("truncate", "windows")),
            ("join_windows", join_windows, ("auto", "mean", "strongest")),
            ("head_start", head_start, ("auto", "probe", "random")),
            ("calibrate", calibrate, ("auto", True, False)),
            ("few_shot", few_shot, ("auto", True, False)),
        ):
            require(value in choices, f"{name} must be one of {', '.join(map(str, choices))}; not {value!r}.")
        require(0 < lr < math.inf, f"lr must be above 0, such as 5e-5; not {lr}.")
        require(
            max_length is None or max_length >= 1, f"max_length must be 1 or more, or null; not {max_length}."
        )
        require(weight_decay >= 0, f"weight_decay must be 0 or more, not {weight_decay}.")
        require(0 <= warmup < 1, f"warmup is a share of the steps: give 0 or more and under 1, not {warmup}.")
        require(
            not isinstance(patience, int) or patience >= 1, f"patience must be 1 or more, not {patience}."
        )
        self.save_hyperparameters(logger=False)
        self.hparams["backbone"] = str(backbone)
        self.seed = 0
        self.attached_data: DataModule | None = None
        #: Tensors that training needs and prediction does not. They move to the device and survive a resume.
        self.training_state: dict[str, Tensor] = {}
        #: How the model came about: its config, seed, data fingerprint and selection.
        self.provenance: dict[str, Any] = {}
        #: Of the texts of `train` and `val`. Checkpoints of format 1 have none.
        self.text_hashes: dict[str, Tensor] = {}
        #: The last validation's or test's scores by split, and the predictions behind them.
        self.scores: dict[str, dict[str, Any]] = {}
        self.log_probabilities: dict[str, Tensor] = {}
        #: The validation scores before the first step, if the method starts from a model worth keeping.
        self.start_scores: dict[str, Any] | None = None
        self.is_resumed_fit = self.is_few_shot = self._is_built = False
        self._profile: Profile | None = None
        self._predicted: list[tuple[Tensor, Tensor]] = []
        self._trained_weights: dict[str, Tensor] = {}
        self._term_sums: dict[str, Tensor] = {}
        self._steps_summed = 0
        self._trainers_steps = math.inf

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.is_plain = vars(cls).get("is_plain", False)

    # The hooks that a method overrides.

    def build(self) -> None:
        """Create the layers beyond the encoder. `hidden_size` and `num_classes` are known by now."""
        raise NotImplementedError

    def forward(self, inputs: Inputs) -> Tensor:
        """Logits, `[batch, classes]`. Validation, `test`, `predict` and `export` all come through here."""
        raise NotImplementedError

    def loss(self, batch: Batch) -> Tensor | Mapping[str, Tensor]:
        """The mean loss over `batch`, or named terms that are added up and logged one by one."""
        return self.cross_entropy(self(batch.inputs), batch.label)

    def prepare(self, train: Split, val: Split) -> None:
        """Learn what training needs beforehand. It runs on every device, and not on a resume."""

    def epoch_rows(self, rng: np.random.Generator) -> np.ndarray:
        """One epoch's training rows, in order: as many as `train_set` has, drawn with `rng` alone."""
        return rng.permutation(len(self.train_set))

    def validation_logits(self, batch: Batch) -> Tensor:
        """`forward`, unless a method has a quicker way to the same logits."""
        return self(batch.inputs)

    def validation_scores(self) -> dict[str, float]:
        """A method's own scores after each validation of a fit. `selection: val_<name>` picks by one."""
        return {}

    def prediction_weights(self) -> dict[str, Tensor]:
        """Entries of `state_dict` that validation and checkpoints use in place of those being trained."""
        return {}

    @property
    def selectable(self) -> bool:
        """Whether the weights that were just validated may become `best.ckpt`."""
        return True

    def check_start(self) -> None:
        require(
            self.hparams["head_start"] != "probe",
            f"{type(self).__name__} has no linear head to start from a probe. Leave head_start out.",
        )

    def is_few_shot_on(self, data: DataModule) -> bool:
        require(
            self.hparams["few_shot"] in ("auto", False),
            "few_shot is for SFT0, SFT and Deconfound, with head_start: probe. Use one of those, or leave it out.",
        )
        return False

    def wants_calibration(self, data: DataModule) -> bool:
        return not data.follows_paper if self.hparams["calibrate"] == "auto" else self.hparams["calibrate"]

    def validation_weights(self) -> Tensor | None:
        """What each validation answer counts for in calibration."""
        return None

    def known_shortcuts(self) -> Known:
        """Those that the model was trained to ignore, and that `adapt` and `monitor` can therefore read anew."""
        return Known({})

    def run_files(self) -> dict[str, str]:
        """Texts by file name, for the run folder."""
        return {}

    def planned_steps(self) -> float:
        return self._trainers_steps

    # Tools for those hooks.

    gather = staticmethod(gather)

    @property
    def is_in_fit(self) -> bool:
        return self._trainer is not None and self.trainer.state.fn == "fit" and not self.trainer.state.stopped

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean cross-entropy, with the class weights. With several labels, the sum of each one's."""
        return self.task.loss(logits, labels, self.class_weights)

    def map_split(self, function: Callable[[Batch], Tensor], split: Split) -> Tensor:
        """`function`'s value for each example of `split`, in order, with no dropout and no gradient.

        The devices share the work, so every process must make the call.
        """
        assert self.attached_data is not None
        loader = ScoringLoader(
            split, {"all": np.arange(len(split))}, self.attached_data.batch_size, self.trainer
        )
        rows, values = [], []
        with evaluating(self), torch.no_grad(), self.trainer.precision_plugin.forward_context():
            for batch in progress(loader, desc="Encoding", unit="batch"):
                rows.append(batch.index)
                values.append(function(batch.to(self.device)).to(self.dtype))
        all_rows, all_values = gather(torch.cat(rows).to(self.device), torch.cat(values))
        return all_values.new_empty(len(split), *all_values.shape[1:]).index_put_((all_rows,), all_values)

    def calibrate_on(self, logits: Tensor, split: Split, rows: Tensor, usual_scale: float = 1.0) -> None:
        """Fit the task's calibration and thresholds to held-out logits for those rows."""
        assert self.attached_data is not None
        if not logits.isfinite().all():
            return
        if self.wants_calibration(self.attached_data):
            weights = self.validation_weights() if split is self.val_set else None
            self.task.calibrate(
                logits, split.labels[rows], None if weights is None else weights[rows], usual_scale
            )
        self.task.choose_thresholds(self.task.log_probabilities(logits), split.labels[rows])
        held_out = [split.examples[row] for row in torch.arange(len(split))[rows].tolist()]
        self.take_snapshot(self.attached_data.split("train"), held_out, logits, split is not self.val_set)

    def take_snapshot(
        self, train: Sequence[Example], held_out: Sequence[Example], logits: Tensor, is_rough: bool = False
    ) -> None:
        if self._profile is None and not self.task.has_several:
            weights = class_weights(self.hparams["class_weight"], self.labels, train)
            self._profile = profile_of(
                train, self.labels, self.known_shortcuts(), 1.0 if weights is None else weights.numpy()
            )
        targets = self.task.targets(held_out).numpy()
        self.snapshot = snapshot_of(
            self._profile,
            held_out,
            logits.detach().float().numpy(),
            targets,
            is_rough or self.fits_on_validation,
        )

    def forget_adaptation(self) -> None:
        if self.adaptation:
            self.task.scale, self.task.shifts = self.adaptation.former_scale, []
        self.adaptation = None
        self.provenance.pop("adaptation", None)

    def focus_windows(self) -> None:
        """Learn from the pieces of some training texts how windows are joined."""
        way = self.hparams["join_windows"]
        if not self.reads_windows or way == "mean":
            return
        if cut := windows.sample_in_pieces(self.train_set, self.seed):
            pieces = self.tokenize(cut)
            logits = self.map_split(lambda batch: self(batch.inputs), pieces).float().cpu()
            if logits.isfinite().all():
                found = windows.fitted_focus(logits, pieces.labels, self.task, way == "strongest")
                self.window_focus.copy_(found)

    def optimizer_for(self, parameters: Any, lr: float | None = None) -> dict[str, Any]:
        """AdamW with the linear schedule, in the form that `configure_optimizers` returns."""
        optimizer = torch.optim.AdamW(
            [parameter for parameter in parameters if parameter.requires_grad],
            lr=lr or self.hparams["lr"],
            weight_decay=self.hparams["weight_decay"],
            # Lightning cannot clip the scaled gradients of a fused optimiser.
            fused=self.device.type in ("cpu", "cuda") and not self.trainer.gradient_clip_val,
        )
        self._trainers_steps = self.trainer.estimated_stepping_batches
        schedule = linear_schedule(optimizer, self.planned_steps, self.hparams["warmup"])
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    # From a datamodule's examples to batches.

    def attach(self, data: DataModule) -> None:
        """Load the backbone and build the layers, unless a checkpoint did; then tokenise the data."""
        self.seed = data.seed
        splits = {name: data.split(name) for name in FIT_SPLITS}
        require(
            self.is_plain or not has_several_labels(splits["train"]),
            f"{type(self).__name__} takes one label a text, so for several use SFT0, SFT, SWA, WISE or Deconfound.",
        )
        if not self._is_built:
            self.columns = dict(data.columns)
            self.text_hashes = self.load_backbone(splits["train"], data.default_max_length)
            self._reseed("build")
            self._build()
            self.check_start()
        data.check_labels(self.labels)
        self.attached_data, self.is_few_shot = data, self.is_few_shot_on(data)
        if self.is_few_shot:
            splits = {"train": splits["train"] + splits["val"], "val": []}
        with self.counting_unread() as unread:
            self.train_set, self.val_set = (self.tokenize(own, data.group_names) for own in splits.values())
        unread.warn_of_unknown()
        if not data.follows_paper:
            unread.suggest_windows(self.max_length)
        for name, examples in splits.items():
            hashes = hashes_of(examples)
            self.text_hashes[name] = torch.cat([self.text_hashes.get(name, hashes), hashes]).unique()
        self.class_weights = class_weights(self.hparams["class_weight"], self.labels, splits["train"])
        self.provenance |= {"seed": data.seed, "train_fingerprint": data.fingerprint(*FIT_SPLITS)}

    def batches_of(self, data: DataModule, stage: str) -> TrainLoader | ScoringLoader:
        if stage == "train":
            return TrainLoader(self.train_set, self._start_epoch, data.batch_size, data.seed, self.trainer)
        if stage == "val":
            is_tokenized = self.trainer.state.fn == "fit"
            split = self.val_set if is_tokenized else self.tokenize(data.split("val"), data.group_names)
            return ScoringLoader(split, {"val": np.arange(len(split))}, data.batch_size, self.trainer)
        tests = {name: data.split(name) for name in data.scored_splits()}
        examples, parts = distinct_rows(tests, may_share=self.batch_independent)
        return ScoringLoader(self.tokenize(examples, data.group_names), parts, data.batch_size, self.trainer)

    # Lightning's hooks. An override must call `super()`.

    def setup(self, stage: str) -> None:
        data = getattr(self.trainer, "datamodule", None)
        require(
            isinstance(data, DataModule), "A method needs one of ctl-lightning's datamodules, or a subclass."
        )
        assert data is not None
        if (stage == "fit" or not self._is_built) and self.attached_data is not data:
            self.attach(data)
        if stage == "fit" and not len(self.val_set):
            self.trainer.limit_val_batches = 0

    def configure_optimizers(self) -> Any:
        return self.optimizer_for(self.parameters())

    def on_fit_start(self) -> None:
        # Dropout goes on, except in the frozen parts that `build` put in eval mode.
        set_modes([(module, name not in self._always_in_eval) for name, module in self.named_modules()])
        if self.class_weights is not None:
            self.class_weights = self.class_weights.to(self.device)
        self.start_scores = self._profile = None
        if not self.is_resumed_fit:
            self.forget_adaptation()
            self.snapshot, self.provenance["keeps_snapshot"] = None, True
            self.training_state.pop("planned_steps", None)
            self.provenance.pop("cross_validation", None)
            self._reseed("prepare")
            self.prepare(self.train_set, self.val_set)
        for name, tensor in self.training_state.items():
            is_too_wide = tensor.dtype == torch.float64 and self.device.type == "mps"  # Apple's GPUs lack it
            self.training_state[name] = (tensor.float() if is_too_wide else tensor).to(self.device)

    def on_train_epoch_start(self) -> None:
        self._reseed(f"epoch {self.current_epoch} on device {self.global_rank}")
        self._term_sums, self._steps_summed = {}, 0

    def training_step(self, batch: Batch, batch_idx: int) -> Any:
        result = self.loss(batch)
        terms = dict(result) if isinstance(result, Mapping) else {}
        loss = torch.stack(list(terms.values())).sum() if isinstance(result, Mapping) else result
        # Devices' gradients are averaged, so a device with more of the batch must count for more.
        share = len(batch.label) * self.trainer.world_size / batch.total
        for name, term in {"loss": loss, **terms}.items():
            self._term_sums[name] = self._term_sums.get(name, 0.0) + term.detach() * share
        self._steps_summed += 1
        if (self.global_step + 1) % max(self.trainer.log_every_n_steps, 1) == 0:  # type: ignore[attr-defined]
            self.log("step_loss", loss.detach(), batch_size=len(batch.label))
        return loss if share == 1 else loss * share

    def on_validation_epoch_start(self) -> None:
        if self.is_in_fit:
            self._trained_weights = persistence.swap_weights(self, self.prediction_weights())
            self.focus_windows()

    def validation_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self._collect(batch, self.validation_logits(batch))

    def on_validation_epoch_end(self) -> None:
        self._score(self.trainer.val_dataloaders)
        if self.trainer.state.fn == "fit" and (own := self.validation_scores()):
            self.scores["val"] |= own
            self.log_dict({f"val_{key}": value for key, value in own.items()})
        persistence.swap_weights(self, self._trained_weights)
        self._trained_weights = {}
        self._log_training_terms()

    def on_train_epoch_end(self) -> None:
        if not len(self.val_set):
            self._log_training_terms()

    def on_train_end(self) -> None:
        if not len(self.val_set):
            self.focus_windows()

    def test_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self._collect(batch, self(batch.inputs))

    def on_test_epoch_end(self) -> None:
        self._score(self.trainer.test_dataloaders)

    def on_fit_end(self) -> None:
        persistence.swap_weights(self, self.prediction_weights())
        self.is_resumed_fit = False

    # Checkpoints. `state_dict` always holds the weights that predict; a resumable one holds the trained ones too.

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["hyper_parameters"] = plain(dict(self.hparams))
        ours = checkpoint[KEY] = {
            "format": FORMAT,
            "versions": installed_versions(),
            "method": registry.METHODS.name_of(type(self)),
            "class_path": registry.class_path(type(self)),
            "backbone": self.backbone_state(),
            "provenance": plain(self.provenance),
            "seen": self.text_hashes,
        }
        replacements = self.prediction_weights() if self.is_in_fit else {}
        if "optimizer_states" in checkpoint:
            ours["training_state"] = self.training_state
            ours["trained_weights"] = {name: checkpoint["state_dict"][name] for name in replacements}
        checkpoint["state_dict"].update(replacements)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        ours = upgraded(checkpoint)[KEY]
        if not self._is_built:
            self.restore_backbone(ours["backbone"], blank_encoder(ours["backbone"]["encoder_config"]))
            self._build()
        else:  # training may have changed it
            self.tokenizer = Tokenizer(**ours["backbone"]["tokenizer"])
            self.task = restored_task(ours["backbone"]["task"])
            self.snapshot, self.adaptation = shipped.restored(ours["backbone"])
        self.provenance = {**ours["provenance"], **self.provenance}
        self.text_hashes = self.text_hashes or ours.get("seen", {})
        persistence.adopt_buffers(self, checkpoint["state_dict"], self.device)
        if self.is_in_fit and "training_state" in ours:
            checkpoint["state_dict"].update(ours["trained_weights"])
            self.training_state = dict(ours["training_state"])
            self.is_resumed_fit = True

    def checkpoint(self) -> dict[str, Any]:
        """A checkpoint that predicts, and holds nothing for resuming."""
        checkpoint = {
            "state_dict": self.state_dict(),
            "pytorch-lightning_version": installed_versions()["lightning"],
        }
        self.on_save_checkpoint(checkpoint)
        return checkpoint

    @classmethod
    def from_checkpoint(cls, checkpoint: dict[str, Any], **overrides: Any) -> Self:
        """The model in a loaded checkpoint, as its own class and in eval mode."""
        return persistence.restored(checkpoint, Method, cls, overrides)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, map_location: Any = None, **kwargs: Any) -> Self:  # type: ignore[override]
        """As Lightning's, but it returns the checkpoint's own class and never unpickles code."""
        kwargs.pop("weights_only", None)
        return cls.from_checkpoint(read_checkpoint(Path(checkpoint_path)), **kwargs).to(map_location or "cpu")

    def description(self) -> dict[str, Any]:
        """Which model this is, as results.json records it."""
        return {
            "method": registry.METHODS.name_of(type(self)),
            "backbone": self.hparams["backbone"],
            "arguments": json.loads(json.dumps(plain({**self.hparams, "max_length": self.max_length}))),
            "labels": self.labels,
            "pooling": self.encoder.pooling,
            "calibration_scale": self.task.scale,
            **{key: self.provenance.get(key) for key in ("seed", "selection", "train_fingerprint")},
            **({"adaptation": self.provenance["adaptation"]} if self.adaptation else {}),
        }

    def _build(self) -> None:
        persistence.check_storable(dict(self.hparams))
        self.build()
        if self.reads_windows:
            self.register_buffer("window_focus", torch.zeros(self.num_classes))
        self._is_built = True
        self._always_in_eval = {name for name, module in self.named_modules() if not module.training}

    def _collect(self, batch: Batch, logits: Tensor) -> Tensor:
        self._predicted.append((batch.index, logits.detach().float()))
        return logits

    def _score(self, loader: Any) -> None:
        assert isinstance(loader, ScoringLoader), "Score a method with a ctl-lightning datamodule."
        logits, reached = all_logits(loader, self._predicted)
        if self.is_in_fit and not self.trainer.sanity_checking:
            self.calibrate_on(logits[reached], loader.split, reached)
        if self.adaptation:
            logits = self.with_cues(logits, texts_of(loader.split.examples))
        self.scores, self.log_probabilities = score_parts(loader, logits, reached, self.task)
        self._predicted = []
        for name, scores in self.scores.items():
            self.log_dict({f"{name}_{key}": scores[key] for key in _LOGGED})

    def _start_epoch(self, rng: np.random.Generator) -> np.ndarray:
        if self.reads_windows and self.is_plain:
            self.train_set.tokens = self.tokenize(self.train_set.examples).tokens
            drawn = windows.among_filler(
                self.train_set, self.task, self.window_focus.cpu(), self.max_length, rng
            )
            if drawn != self.train_set.examples:
                self.train_set.tokens = self.tokenize(drawn).tokens
        return self.epoch_rows(rng)

    def _log_training_terms(self) -> None:
        for name, total in self._term_sums.items():
            self.log(f"train_{name}", total / self._steps_summed, sync_dist=True, batch_size=1)
        self._term_sums, self._steps_summed = {}, 0

    def _reseed(self, occasion: str) -> None:
        """Each epoch starts from a seed of its own, so a resumed run draws what an unbroken one would."""
        seed = random.Random(f"{self.seed} {occasion}").getrandbits(32)
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)
