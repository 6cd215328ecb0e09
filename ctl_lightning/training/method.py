"""The base of every method: its arguments, its hooks, and the training loop's side of it."""

import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.console import progress
from ctl_lightning.core.errors import did_you_mean, require
from ctl_lightning.training import losses
from ctl_lightning.training.batch import Batch, Inputs, Split
from ctl_lightning.training.datamodule import FIT_SPLITS, DataModule
from ctl_lightning.training.distributed import gather
from ctl_lightning.training.encoder import evaluating
from ctl_lightning.training.loaders import ScoringLoader
from ctl_lightning.training.persistence import PersistenceMixin
from ctl_lightning.training.seen import hashes_of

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


class Method(PersistenceMixin):
    """A text classifier on a pretrained encoder. A subclass implements `build` and `forward`.

    Args:
        backbone: A Hub id, a folder that `save_pretrained` wrote, or a run folder.
        lr: AdamW's peak learning rate. It falls linearly to zero.
        max_length: Texts are cut to this many tokens. By default 50 on the simulators, as in the paper, and
            elsewhere the length that covers 95% of the training texts.
        class_weight: `balanced` weights each class by the inverse of its share; a mapping gives a weight to
            each label that it names; `null` weights all examples alike.
        weight_decay: AdamW's weight decay.
        warmup: The share of the steps over which the learning rate first rises.
        pooling: The text's vector R: the pooler's output (where the encoder has a trained one), or the
            state at the CLS position.
        selection: What picks `best.ckpt`, on the validation split: the lowest of a loss, the highest of
            another score, or the last epoch. `val_total_loss` is for the CTL family, and
            `val_reweighted_loss` for Deconfound and its rivals.
        patience: Stop after this many validations in a row that do not improve; `null` never stops early.
            `auto` is `null` on the simulators, as in the paper, and 2 elsewhere.
    """

    #: The arguments that may name local files; a run stores them as absolute paths.
    path_arguments: ClassVar[tuple[str, ...]] = ("backbone",)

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
        pooling: Literal["pooler", "cls"] = "pooler",
        selection: Selection = "val_loss",
        patience: int | Literal["auto"] | None = "auto",
    ) -> None:
        super().__init__()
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
        self._data: DataModule | None = None
        self._trained_weights: dict[str, Tensor] = {}
        self._term_sums: dict[str, Tensor] = {}
        self._steps_summed = 0

    # The hooks that a method overrides, with `build` and `prediction_weights`.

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

    @property
    def batch_independent(self) -> bool:
        """Whether a text's prediction is the same in any batch."""
        return True

    # Tools for those hooks.

    gather = staticmethod(gather)

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean cross-entropy, with the class weights."""
        return losses.cross_entropy(logits, labels, self.class_weights)

    def map_split(self, function: Callable[[Batch], Tensor], split: Split) -> Tensor:
        """`function`'s value for each example of `split`, in order, with no dropout and no gradient.

        The devices share the work, so every process must make the call.
        """
        assert self._data is not None
        loader = ScoringLoader(split, {"all": np.arange(len(split))}, self._data.batch_size, self.trainer)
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
        total = self.trainer.estimated_stepping_batches
        warmup = self.hparams["warmup"] * total

        def share_of_lr(step: int) -> float:
            if not 0 < total < math.inf:
                return 1.0
            return min((step + 1) / warmup, 1.0) if step < warmup else max(total - step, 0) / (total - warmup)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_lr)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    # Lightning's hooks. An override must call `super()`.

    def attach(self, data: DataModule) -> None:
        """Load the backbone and build the layers, unless a checkpoint did; then tokenise the data."""
        self.seed = data.seed
        if not self._is_built:
            self.seen = self._load_backbone(data)
            self._reseed("build")
            self._build()
        data.check_labels(self.labels)
        self._data = data
        with self.counting_unread() as unread:
            self.train_set, self.val_set = (
                self.tokenize(data.split(name), data.group_names) for name in FIT_SPLITS
            )
        unread.warn_of_unknown()
        for name in FIT_SPLITS:
            hashes = hashes_of(data.split(name))
            self.seen[name] = torch.cat([self.seen.get(name, hashes), hashes]).unique()
        self.class_weights = self._class_weights()
        self.provenance |= {"seed": data.seed, "train_fingerprint": data.fingerprint(*FIT_SPLITS)}

    def setup(self, stage: str) -> None:
        data = getattr(self.trainer, "datamodule", None)
        require(
            isinstance(data, DataModule), "A method needs one of ctl-lightning's datamodules, or a subclass."
        )
        assert data is not None
        if (stage == "fit" or not self._is_built) and self._data is not data:
            self.attach(data)

    def configure_optimizers(self) -> Any:
        return self.optimizer_for(self.parameters())

    def on_fit_start(self) -> None:
        self._enter_training_mode()
        if self.class_weights is not None:
            self.class_weights = self.class_weights.to(self.device)
        if not self._is_restored:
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
        if self._is_fitting:
            self._trained_weights = self._swap_weights(self.prediction_weights())

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        self._swap_weights(self._trained_weights)
        for name, total in self._term_sums.items():
            self.log(f"train_{name}", total / self._steps_summed, sync_dist=True)
        self._trained_weights, self._term_sums, self._steps_summed = {}, {}, 0

    def on_fit_end(self) -> None:
        self._swap_weights(self.prediction_weights())
        self._is_restored = False

    def _reseed(self, occasion: str) -> None:
        """Each epoch starts from a seed of its own, so a resumed run draws what an unbroken one would."""
        seed = random.Random(f"{self.seed} {occasion}").getrandbits(32)
        random.seed(seed)
        np.random.seed(seed)
        torch.manual_seed(seed)

    def _class_weights(self) -> Tensor | None:
        """Scaled to average 1 over the training set, so that they leave the loss's size alone."""
        wanted = self.hparams["class_weight"]
        if wanted is None:
            return None
        found = Counter(example.label for example in self.train_set.examples)
        counts = torch.tensor([float(found[label]) for label in self.labels])
        if wanted == "balanced":
            weights = 1 / counts.clamp(min=1)
        else:
            require(
                isinstance(wanted, Mapping),
                f"class_weight must be balanced, a mapping or null; not {wanted!r}.",
            )
            named = {str(label): weight for label, weight in wanted.items()}
            for label, weight in named.items():
                require(
                    label in self.labels,
                    f"class_weight names {label!r}, which is not a label.{did_you_mean(label, self.labels)} "
                    f"The labels are {', '.join(self.labels[:20])}.",
                )
                require(0 < weight < math.inf, f"class_weight must be above 0, but {label!r} has {weight}.")
            weights = torch.tensor([float(named.get(label, 1.0)) for label in self.labels])
        return weights * counts.sum() / (weights * counts).sum()
