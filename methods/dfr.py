"""Deep feature reweighting (Kirichenko et al. 2023), fitted on the validation split."""

import warnings
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import Tensor

from ctl_lightning.core.console import log
from ctl_lightning.core.errors import require
from ctl_lightning.methods.shortcut_aware import ShortcutAware
from ctl_lightning.model.heads import as_read_by
from ctl_lightning.shortcuts.finding import shown
from ctl_lightning.training.batch import Split
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Selection

_STRENGTHS = (1.0, 0.7, 0.3, 0.1, 0.07, 0.03, 0.01)
# A smaller cell is used whole, and does not shrink the others. It weighs less the further it falls short.
_SMALL_CELL = 10
# scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
_L1 = {"penalty": "l1"} if LogisticRegression().get_params().get("penalty") == "l2" else {"l1_ratio": 1}


class DFR(ShortcutAware):
    """Fine-tune, then fit the last layer again on held-out data in which all groups are equally common.

    The head is refitted at each validation, so validation scores are optimistic.

    Args:
        refits: How many heads, each on its own balanced sample, are averaged.
        c: The inverse strength of the L1 penalty. `null` picks it as the paper does: fit on half of the
            validation split, and take the best worst cell of the other half.
        selection: What picks `best.ckpt`. The paper takes the encoder as training leaves it.
    """

    fits_on_validation = True

    def __init__(
        self, refits: int = 20, c: float | None = None, selection: Selection = "last", **kwargs: Any
    ) -> None:
        super().__init__(selection=selection, **kwargs)
        require(refits >= 1, f"refits must be 1 or more, not {refits}.")
        require(c is None or c > 0, f"c must be above 0, or null; not {c}.")

    def attach(self, data: DataModule) -> None:
        require(
            data.split("val"),
            "DFR fits its head on the validation split, and there is none. Give one, or use another method.",
        )
        super().attach(data)

    def wants_calibration(self, data: DataModule) -> bool:
        """Its head has seen the validation texts, so they would make it too sure."""
        return self.hparams["calibrate"] is True

    def prepare(self, train: Split, val: Split) -> None:
        require(
            len(val),
            "Every validation text is a training text too, so DFR has none to fit its head on. Give others.",
        )
        super().prepare(train, val)
        if missing := [name for label, name in enumerate(self.labels) if label not in val.labels]:
            log.warning(
                f"DFR fits its head on the validation split, which lacks {shown(missing)}, so it will never "
                "predict that. Add such examples to it."
            )

    def on_validation_epoch_start(self) -> None:
        if self.is_in_fit:
            self._refit_head()
        super().on_validation_epoch_start()

    def on_train_end(self) -> None:
        if self.training_state.get("refit_step", -1) != self.global_step:
            self._refit_head()

    def prediction_weights(self) -> dict[str, Tensor]:
        return {
            name: self.training_state[name]
            for name in ("head.weight", "head.bias")
            if name in self.training_state
        }

    def _refit_head(self) -> None:
        vectors = as_read_by(self.head, self.vectors_of(self.val_set).float()).cpu()
        if not vectors.isfinite().all():
            return  # the validation that follows reports the divergence
        scaler = StandardScaler().fit(vectors.double().numpy())
        features, rng = scaler.transform(vectors.double().numpy()), np.random.default_rng(self.seed)
        labels, cells = self.val_set.labels.numpy(), self.val_set.cells().numpy()
        c = self.hparams["c"] or self._best_strength(features, labels, cells, rng)
        samples = (_balanced(cells, rng) for _ in range(self.hparams["refits"]))
        head = np.mean([self._fit(features[rows], labels[rows], w, c) for rows, w in samples], axis=0)
        weight = head[:, :-1] / scaler.scale_
        for name, values in (("head.weight", weight), ("head.bias", head[:, -1] - weight @ scaler.mean_)):
            self.training_state[name] = torch.from_numpy(values).to(self.head.weight)
        self.training_state["refit_step"] = torch.tensor(self.global_step, device=self.device)

    def _best_strength(
        self, features: np.ndarray, labels: np.ndarray, cells: np.ndarray, rng: np.random.Generator
    ) -> float:
        order = rng.permutation(len(cells))
        order = order[np.argsort(cells[order], kind="stable")]
        fitted, held = order[::2], order[1::2]
        # The same cells must count as small here, or c would be chosen on a larger sample than it serves.
        chosen, weights = _balanced(cells[fitted], rng, _SMALL_CELL // 2)
        rows = fitted[chosen]

        def merit(c: float) -> tuple[bool, float, float]:
            head = self._fit(features[rows], labels[rows], weights, c)
            answers = (features[held] @ head[:, :-1].T + head[:, -1]).argmax(1)
            is_right = answers == labels[held]
            scores = [is_right[cells[held] == cell].mean() for cell in np.unique(cells[held])] or [0]
            # A tiny cell can tie all heads at 0, and then one that always gives the same answer could win.
            return len(set(answers)) > 1, min(scores), sum(scores)

        return max(_STRENGTHS, key=merit)

    def _fit(self, features: np.ndarray, labels: np.ndarray, weights: np.ndarray, c: float) -> np.ndarray:
        """Classes by features, with the bias last. Each class is fitted against the rest."""
        head = np.zeros((self.num_classes, features.shape[1] + 1))
        for label in [1] if self.num_classes == 2 else range(self.num_classes):
            is_own = labels == label
            if is_own.all() or not is_own.any():
                head[label, -1] = 10 if is_own.any() else -10
                continue
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                model = LogisticRegression(C=c, solver="liblinear", tol=1e-3, random_state=0, **_L1)
                model.fit(features, is_own, weights)
            head[label] = [*model.coef_[0], *model.intercept_]
        return head


def _balanced(
    cells: np.ndarray, rng: np.random.Generator, small: int = _SMALL_CELL
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that take equally many from each cell, and weights that make up for the small cells."""
    sizes = np.bincount(cells)
    each = min(sizes[sizes >= small], default=small)
    rows = np.concatenate(
        [rng.permutation(np.flatnonzero(cells == cell))[:each] for cell in np.unique(cells)]
    )
    return rows, np.where(sizes[cells[rows]] < small, each / small, 1.0)
