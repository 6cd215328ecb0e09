"""Validation and testing, the same for every method: the `Model` answers, and its answers are scored."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ctl_lightning.core.splitting import folds_of
from ctl_lightning.estimates.snapshot import Profile, texts_of
from ctl_lightning.estimates.summing_up import profile_of, snapshot_of
from ctl_lightning.model import calibration, metrics
from ctl_lightning.model.familiarity import familiarity_of
from ctl_lightning.model.tasks import Task
from ctl_lightning.training.backbone import BackboneMixin
from ctl_lightning.training.batch import Batch, Split
from ctl_lightning.training.class_weights import class_weights
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.distributed import gather
from ctl_lightning.training.loaders import ScoringLoader

LOGGED = ("loss", "f1", "accuracy", "worst_group_accuracy", "group_balanced_accuracy")


class Scored(BackboneMixin):
    """A method's side of Lightning's validation and test loops.

    Attributes:
        scores: The last validation's or test's, by split.
        log_probabilities: The predictions behind them.
    """

    #: Whether the weights that predict are fitted to the validation texts, which then flatter them.
    fits_on_validation: ClassVar[bool] = False

    attached_data: DataModule
    train_set: Split
    val_set: Split
    class_weights: Tensor | None

    def __init__(self) -> None:
        super().__init__()
        self.scores: dict[str, dict[str, Any]] = {}
        self.log_probabilities: dict[str, Tensor] = {}
        self._profile: Profile | None = None
        self._predicted: list[tuple[Tensor, Tensor]] = []

    def encoded(self, batch: Batch) -> Tensor:
        """Each member's logits and vector, side by side. A method may have a quicker way to the same ones."""
        return self.first_member().encode(batch.inputs)

    def validation_scores(self) -> dict[str, float]:
        """A method's own scores after each validation of a fit. `selection: val_<name>` picks by one."""
        return {}

    def wants_calibration(self, data: DataModule) -> bool:
        if self.hparams["calibrate"] == "auto":
            return not data.follows_paper
        return bool(self.hparams["calibrate"])

    def with_real_chances(self, task: Task) -> Task:
        """Even without held-out texts, what the class weights did to the probabilities can be undone."""
        is_wanted = Scored.wants_calibration(self, self.attached_data)
        return calibration.unweighted(task, self.class_weights if is_wanted else None)

    def validation_weights(self) -> Tensor | None:
        """What each validation answer counts for in calibration."""
        return None

    def calibrate_on(self, logits: Tensor, split: Split, rows: Tensor, usual_scale: float = 1.0) -> None:
        """Fit the task's calibration and thresholds to held-out logits for those rows, and keep their summary."""
        if not logits.isfinite().all():
            return
        if self.wants_calibration(self.attached_data):
            weights = self.validation_weights() if split is self.val_set else None
            if weights is not None:
                weights = weights[rows]
            self.task = calibration.calibrated(
                self.with_real_chances(self.task), logits, split.labels[rows], weights, usual_scale
            )
        self.task = calibration.with_thresholds(self.task, logits, split.labels[rows])
        if self._profile is None and not self.task.has_several:
            train = self.attached_data.split("train")
            balance = class_weights(self.hparams["class_weight"], self.labels, train)
            self._profile = profile_of(train, self.labels, self.record.known_shortcuts, balance)
        held_out = [split.examples[row] for row in rows.tolist()]
        is_rough = split is not self.val_set or self.fits_on_validation
        arrays = logits.detach().float().numpy(), split.labels[rows].numpy()
        self.note(snapshot=snapshot_of(self._profile, held_out, *arrays, is_rough))

    def get_familiar(self, vectors: Tensor, split: Split, rows: Tensor) -> None:
        """Keep the summary of those rows' vectors. The encoder must not have been tuned on them."""
        folds = torch.tensor(folds_of([split.examples[row] for row in rows.tolist()]))
        with torch.autocast("cpu", enabled=False):
            self.note(familiarity=familiarity_of(vectors, self.task.indicators(split.labels[rows]), folds))

    def note_disagreement(self, by_member: np.ndarray) -> None:
        """How often a mix's members differ on held-out texts. `monitor` compares new texts with that."""
        if self.record.mix:
            self.note(mix=self.record.mix | {"disagreement": self.task.disagreement(by_member)})

    def score(self, log_probabilities: Tensor, split: Split, rows: Tensor) -> dict[str, Any]:
        """One entry of `splits` in results.json, from the predictions for those rows."""
        targets, groups = split.labels[rows], split.groups[rows]
        return metrics.score(self.task, log_probabilities, targets, groups, split.group_names)

    def on_fit_start(self) -> None:
        self._profile = None

    def validation_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self._collect(batch)

    def on_validation_epoch_end(self) -> None:
        self._score_all(self.trainer.val_dataloaders)
        own = self.validation_scores() if self.is_in_fit else {}
        self.scores["val"] |= own
        self.log_dict({f"val_{key}": value for key, value in own.items()})

    def test_step(self, batch: Batch, batch_idx: int) -> Tensor:
        return self._collect(batch)

    def on_test_epoch_end(self) -> None:
        self._score_all(self.trainer.test_dataloaders)

    def _collect(self, batch: Batch) -> Tensor:
        encoded = self.encoded(batch)
        self._predicted.append((batch.index, encoded.detach().float().cpu()))
        return encoded[:, : self.num_classes]

    def _score_all(self, loader: Any) -> None:
        """From every device's rows. Each counts once; those that `limit_val_batches` leaves out stay NaN."""
        assert isinstance(loader, ScoringLoader), "Score a method with a ctl-lightning datamodule."
        rows, found = gather(*(torch.cat(pieces).cpu() for pieces in zip(*self._predicted, strict=True)))
        split, reached, self._predicted = loader.split, rows.unique(), []
        encoded = found.new_full((len(split), found.shape[1]), torch.nan).index_copy_(0, rows, found)
        outputs = self.as_model().outputs_of(texts_of(split.examples), encoded)
        if self.is_in_fit and not self.trainer.sanity_checking:
            self.calibrate_on(torch.from_numpy(outputs.logits).float()[reached], split, reached)
            self.get_familiar(torch.from_numpy(outputs.vectors)[reached], split, reached)
            self.note_disagreement(outputs.by_member[reached.numpy()])
        everything = self.as_model().log_probabilities(outputs)
        self.scores, self.log_probabilities = {}, {}
        for name, part in loader.parts.items():
            self.log_probabilities[name] = everything[part]
            rows = torch.from_numpy(part[np.isin(part, reached)])
            if len(rows):
                self.scores[name] = self.score(everything[rows], split, rows)
                self.log_dict({f"{name}_{key}": self.scores[name][key] for key in LOGGED})
