"""The base of every method: its arguments, its hooks, and its side of Lightning's loops."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core import registry
from ctl_lightning.core.console import progress
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import has_several_labels
from ctl_lightning.encoders.encoder import evaluating, set_modes
from ctl_lightning.encoders.tokens import Inputs
from ctl_lightning.model.seen import hashes_of, without_copies
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.class_weights import class_weights
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule
from ctl_lightning.training.distributed import gather
from ctl_lightning.training.loaders import ScoringLoader, TrainLoader, distinct_rows
from ctl_lightning.training.persistence import Stored, swap_weights
from ctl_lightning.training.schedule import linear_schedule
from ctl_lightning.training.scoring import Scored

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


class Method(Scored, Stored):
    """A text classifier on a pretrained encoder. A subclass implements `build` and `forward`.

    Args:
        backbone: A Hub id, a folder that `save_pretrained` wrote, or a run folder. `auto` is BERT-base; or MiniLM,
            a sentence encoder, where a file has under 100 texts a class.
        lr: AdamW's peak learning rate. It falls linearly to zero.
        max_length: The tokens of a text or a window. By default 50 on the simulators, as in the paper, and
            elsewhere all that the encoder takes, up to 512; with `truncate`, what covers 95% of the training texts.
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
            `auto` reads it whole, unless `max_length` is given or the data is a simulator.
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
    #: The arguments that may name local files; a run stores them as absolute paths.
    path_arguments: ClassVar[tuple[str, ...]] = ("backbone",)

    def __init__(
        self,
        backbone: str = "auto",
        lr: float = 5e-5,
        max_length: int | None = None,
        class_weight: Literal["balanced"] | dict[str | int, float] | None = "balanced",
        weight_decay: float = 0.01,
        warmup: float = 0.0,
        pooling: Literal["auto", "pooler", "cls", "mean"] = "auto",
        selection: Selection = "val_loss",
        patience: int | Literal["auto"] | None = "auto",
        long_texts: Literal["auto", "truncate", "windows"] = "auto",
        text_prefix: str | None = None,
        head_start: Literal["auto", "probe", "random"] = "auto",
        calibrate: bool | Literal["auto"] = "auto",
        few_shot: bool | Literal["auto"] = "auto",
    ) -> None:
        super().__init__()
        for name, value, choices in (
            ("pooling", pooling, ("auto", "pooler", "cls", "mean")),
            ("long_texts", long_texts, ("auto", "truncate", "windows")),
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
        #: The validation scores before the first step, if the method starts from a model worth keeping.
        self.start_scores: dict[str, Any] | None = None
        self.is_few_shot = False
        self._term_sums: dict[str, Tensor] = {}
        self._steps_summed = 0
        self._trainers_steps = math.inf

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.is_plain = vars(cls).get("is_plain", False)

    # The hooks that a method overrides. `Scored` and `Stored` have more.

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

    def planned_steps(self) -> float:
        return self._trainers_steps

    # Tools for those hooks.

    gather = staticmethod(gather)

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean cross-entropy, with the class weights. With several labels, the sum of each one's."""
        return self.task.loss(logits, labels, self.class_weights)

    def map_split(self, function: Callable[[Batch], Tensor], split: Split) -> Tensor:
        """`function`'s value for each example of `split`, in order, with no dropout and no gradient.

        The devices share the work, so every process must make the call.
        """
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
            f"{type(self).__name__} takes one label a text; for several use Auto, SFT0, SFT, SWA, WISE or Deconfound.",
        )
        if not self.is_built:
            self.note(
                method=registry.METHODS.name_of(type(self)),
                class_path=registry.class_path(type(self)),
                columns=dict(data.columns),
                reading=dict(data.reading),
            )
            self.load_backbone(data)
            self._reseed("build")
            self.build_layers()
            self.check_start()
        data.check_labels(self.labels)
        self.attached_data, self.is_few_shot = data, self.is_few_shot_on(data)
        if self.is_few_shot:
            splits = {"train": splits["train"] + splits["val"], "val": []}
        elif not data.follows_paper:
            splits["val"] = without_copies(splits["val"], splits["train"])
        self.train_set, self.val_set = (self.tokenize(own, data.group_names) for own in splits.values())
        unread = self.tokenizer.unread_in(self.train_set.tokens, self.record.uses_pairs)
        unread.warn_of_unknown()
        if not data.follows_paper:
            unread.warn_of_cuts(self.members[0].max_length)
        seen = {
            name: np.union1d(hashes_of(own), self.record.seen.get(name, hashes_of([])))
            for name, own in splits.items()
        }
        self.note(seed=data.seed, train_fingerprint=data.fingerprint(*FIT_SPLITS), seen=seen)
        self.class_weights = class_weights(self.hparams["class_weight"], self.labels, splits["train"])

    def batches_of(self, data: DataModule, stage: str) -> TrainLoader | ScoringLoader:
        if stage == "train":
            return TrainLoader(self.train_set, self.epoch_rows, data.batch_size, data.seed, self.trainer)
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
        if (stage == "fit" or not self.is_built) and getattr(self, "attached_data", None) is not data:
            self.attach(data)
        if stage == "fit" and not len(self.val_set):
            self.trainer.limit_val_batches = 0

    def configure_optimizers(self) -> Any:
        return self.optimizer_for(self.parameters())

    def on_fit_start(self) -> None:
        # Dropout goes on, except in the frozen parts that `build` put in eval mode.
        set_modes([(module, name not in self.always_in_eval) for name, module in self.named_modules()])
        if self.class_weights is not None:
            self.class_weights = self.class_weights.to(self.device)
        super().on_fit_start()
        self.start_scores = None
        self.members = [replace(member, focus=None) for member in self.members]
        if not self.is_resumed_fit:
            trained = self.as_model().as_trained()
            self.task, self.adaptation = self.with_real_chances(trained.task), None
            self.note(snapshot=None, familiarity=None, cross_validation=None, adaptation=None)
            self.training_state.pop("planned_steps", None)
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
        self._trained_weights = swap_weights(self, self.prediction_weights()) if self.is_in_fit else {}

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        swap_weights(self, self._trained_weights)
        self._trained_weights = {}
        self._log_training_terms()

    def on_train_epoch_end(self) -> None:
        if not len(self.val_set):
            self._log_training_terms()

    def on_fit_end(self) -> None:
        swap_weights(self, self.prediction_weights())
        self.is_resumed_fit = False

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
