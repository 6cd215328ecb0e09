"""Starting a linear head from a probe (LP-FT, Kumar et al. 2022), and making the most of few texts."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.core.splitting import folds_of
from ctl_lightning.model.heads import as_read_by
from ctl_lightning.training.backbone import FEW_A_CLASS
from ctl_lightning.training.batch import Split
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Method
from ctl_lightning.training.probe import Probe
from ctl_lightning.training.scoring import LOGGED

_MOST_TEXTS = 20_000
_FREEDOMS = (1.0, 10.0, 100.0)
# A freer probe is a worse start, so it must lower the validation loss by this share.
_WORTH_IT = 0.03

# Without validation, fine-tuning sees about so many texts, and every text at least twice.
_TEXTS_SEEN, _LEAST_EPOCHS = 1500, 2
# Where that makes it long, a probe with this cross-validated F1 is kept as it is.
_GOOD_PROBE = 0.8
# The part of the logits' growth in tuning, as a power, that new texts bear out.
_GROWTH_KEPT = 0.15


class ProbeStart(Method):
    """What a method with a linear `head` on the encoder can do before and after it fine-tunes."""

    head: nn.Linear

    def adjusted(self, logits: Tensor, rows: Tensor, targets: Tensor) -> Tensor:
        """What the loss makes of the logits of those training rows."""
        return logits

    def vectors_of(self, split: Split) -> Tensor:
        return self.map_split(lambda batch: self.encoder(batch.inputs).pooled, split)

    def check_start(self) -> None:
        if self.hparams["head_start"] == "probe":
            require(
                isinstance(self.head, nn.Linear),
                f"{type(self).__name__} has no linear head to start from a probe. Leave head_start out.",
            )

    def is_few_shot_on(self, data: DataModule) -> bool:
        # Weights that are averaged need the whole schedule, and would undo the head's last fit.
        is_able = self.is_plain and type(self).prediction_weights is Method.prediction_weights
        if not (is_able and self._starts_from_probe(data)):
            return super().is_few_shot_on(data)
        if self.hparams["few_shot"] != "auto":
            return bool(self.hparams["few_shot"])
        texts = len(data.split("train")) + len(data.split("val"))
        is_free = data.may_train_on_val or not data.split("val")
        return self.members[0].is_sentence_encoder and is_free and texts < FEW_A_CLASS * self.num_classes

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if not self.is_resumed_fit and self._starts_from_probe(self.attached_data):
            self.start()

    def start(self) -> None:
        """Fit the head to the frozen encoder."""
        probe = self._probe()
        if len(self.val_set):
            self._start_with_validation(probe)
            return
        self._set_head(*probe.head())
        if self.is_few_shot:
            self._start_with_few(probe)

    def planned_steps(self) -> float:
        own = (
            float(self.training_state["planned_steps"])
            if "planned_steps" in self.training_state
            else math.inf
        )
        return min(super().planned_steps(), own)

    def on_train_start(self) -> None:
        """No validation follows, so the loggers get the cross-validated scores in its place."""
        if self.is_few_shot and self.record.cross_validation and not self.is_resumed_fit:
            for logger in self.loggers:
                logger.log_metrics(
                    {f"val_{key}": self.record.cross_validation[key] for key in LOGGED}, step=0
                )

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> int | None:
        """Lightning skips the rest of the epoch on -1."""
        if self._is_through():
            self.trainer.should_stop = True
            return -1
        return None

    def on_train_epoch_end(self) -> None:
        super().on_train_epoch_end()
        self.trainer.should_stop |= self._is_through()

    def on_train_end(self) -> None:
        if self.is_few_shot and self.global_step:
            self._fit_head_again()

    def _is_through(self) -> bool:
        return "planned_steps" in self.training_state and self.global_step >= self.planned_steps()

    def _starts_from_probe(self, data: DataModule) -> bool:
        wanted = self.hparams["head_start"]
        # An untuned pooler says little of a text, and a probe on it has large weights that upset the tuning.
        is_worth_it = self.members[0].is_sentence_encoder or self.encoder.pooling == "mean"
        is_usual = (
            self.is_plain and not data.follows_paper and (is_worth_it or self.hparams["few_shot"] is True)
        )
        return wanted == "probe" or (wanted == "auto" and is_usual)

    def _probe(self) -> Probe:
        split, blank = self.to_probe()
        return replace(blank, vectors=self._features(split))

    def to_probe(self) -> tuple[Split, Probe]:
        """The training texts, or a sample of many; and their probe, but for its vectors."""
        split, rows = self.train_set, torch.arange(len(self.train_set))
        if len(split) > _MOST_TEXTS:
            rows = torch.from_numpy(np.random.default_rng(self.seed).permutation(len(split))[:_MOST_TEXTS])
            split = self.tokenize([split.examples[row] for row in rows.tolist()])
        zeros = torch.zeros(len(rows), self.num_classes, device=self.device)
        offsets = self.adjusted(zeros, rows.to(self.device), split.labels.to(self.device)).cpu()
        weights = None if self.class_weights is None else self.class_weights.cpu()
        return split, Probe(self.task, torch.zeros(len(rows), 0), split.labels, offsets, weights)

    def _features(self, split: Split) -> Tensor:
        return as_read_by(self.head, self.vectors_of(split).float()).cpu()

    def judge(self, logits: Tensor, split: Split, usual_scale: float = 1.0) -> dict[str, Any]:
        """Calibrate on held-out logits for the whole split, and score them as a validation."""
        rows = torch.arange(len(split))
        self.calibrate_on(logits, split, rows, usual_scale)
        self.log_probabilities = {"val": self.task.log_probabilities(logits)}
        return self.score(self.log_probabilities["val"], split, rows)

    def _start_with_validation(self, probe: Probe) -> None:
        features, least, best = self._features(self.val_set), math.inf, None
        for freedom in _FREEDOMS:
            weight, bias = replace(probe, freedom=freedom).head()
            loss = self.judge(features @ weight.T + bias, self.val_set)["loss"]
            if best and not loss < least * (1 - _WORTH_IT):
                break
            least, best = loss, (weight, bias)
        assert best is not None
        self._set_head(*best)
        self.get_familiar(features, self.val_set, torch.arange(len(features)))
        logits = features @ best[0].T + best[1]
        if (
            self.val_set.tokens.lengths.max() > self.members[0].max_length
        ):  # windows are joined after the head
            logits = self.map_split(lambda batch: self(batch.inputs), self.val_set).float().cpu()
        self.start_scores = self.judge(logits, self.val_set) | self.validation_scores()

    def _start_with_few(self, probe: Probe) -> None:
        """Cross-validation stands in for the validation split."""
        logits = probe.held_out_logits(torch.tensor(folds_of(self.train_set.examples)))
        texts = len(probe.vectors)
        # The fewer the texts, the more the penalty has shrunk the logits.
        scores = self.judge(logits, self.train_set, usual_scale=1 + 10 / math.sqrt(texts))
        self.note(cross_validation=scores)
        self.log_probabilities = {}
        seen = max(_TEXTS_SEEN, _LEAST_EPOCHS * texts)
        is_done = (seen > _TEXTS_SEEN and scores["f1"] >= _GOOD_PROBE) or not any(
            weight.requires_grad for weight in self.encoder.parameters()
        )
        if is_done:
            self.get_familiar(probe.vectors, self.train_set, torch.arange(texts))
        per_step = min(self.attached_data.batch_size, texts) * self.trainer.accumulate_grad_batches
        own = self.task.evidence(self.head(probe.vectors.to(self.head.weight)).detach().float())
        state = {
            "planned_steps": torch.tensor(0 if is_done else math.ceil(seen / per_step)),
            "probe_centre": own.mean(0),
            "probe_spread": own.std(0).square().mean().sqrt(),
        }
        self.training_state |= {name: tensor.to(self.device) for name, tensor in state.items()}
        log.info(
            f"The probe's cross-validated macro-F1 is {100 * scores['f1']:.1f}. "
            + (
                "It is kept as it is; few_shot: false fine-tunes it, which takes several times as long."
                if is_done
                else f"Fine-tuning from it for {self.planned_steps():.0f} steps."
            )
        )

    def _fit_head_again(self) -> None:
        """Tuning spreads the training texts' logits more than new texts', so the head is scaled back."""
        probe = self._probe()
        if not probe.vectors.isfinite().all():
            return  # the selection reports the divergence
        weight, bias = probe.head()
        logits = self.task.evidence(probe.vectors @ weight.T + bias)
        growth = logits.std(0).square().mean().sqrt() / self.training_state["probe_spread"].cpu()
        factor = float(growth.nan_to_num(1.0).clamp(1, 10)) ** (_GROWTH_KEPT - 1)
        # The thresholds of several labels were set around the probe's mean logits.
        shift = (self.training_state["probe_centre"].cpu() - factor * logits.mean(0)) * self.task.has_several
        self._set_head(factor * weight, factor * bias + shift)

    @torch.no_grad()
    def _set_head(self, weight: Tensor, bias: Tensor) -> None:
        self.head.weight.copy_(weight)
        self.head.bias.copy_(bias)
