"""`review` beside cleanlab on a MiniLM probe. It needs `pip install cleanlab`."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

from benchmarks.cell import Cell, Counts
from benchmarks.field.corpora import SEED, part
from benchmarks.tasks import real
from ctl_lightning import Example, review
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.vectors import vectors_of
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.store.backbones import open_backbone

ROWS = 2000


def cells(folder: Path) -> Iterator[Cell]:
    yield Cell("labels noisy news", "noisy news", partial(_noisy, folder))
    yield Cell("labels planted cue", "planted cue", partial(_planted, folder))


def _doubts(examples: list[Example]) -> dict[str, np.ndarray]:
    from cleanlab.rank import get_label_quality_scores

    found = review([e.text for e in examples], [e.label for e in examples], seed=SEED).rows
    ours = -np.argsort([own["row"] for own in found])
    vectors = normalize(vectors_of(open_backbone(DEFAULT_BACKBONE)[0], texts_of(examples)).numpy())
    labels = np.unique([e.label for e in examples], return_inverse=True)[1]
    probe = LogisticRegressionCV(Cs=[0.3, 1, 3, 10], cv=3, scoring="neg_log_loss", max_iter=1000)
    return {
        "review": ours,
        "cleanlab": -get_label_quality_scores(
            labels, cross_val_predict(probe, vectors, labels, method="predict_proba")
        ),
    }


def _noisy(folder: Path) -> Counts:
    given, clean = (
        part(folder, "noisy_agnews", "train", label_column=own)[:ROWS] for own in ("label", "clean")
    )
    is_wrong = [a.label != b.label for a, b in zip(given, clean, strict=True)]
    return {side: float(average_precision_score(is_wrong, own)) for side, own in _doubts(given).items()}


def _planted(folder: Path) -> Counts:
    """A closing word goes with 90% of the true labels, and 5% of the labels are flipped."""
    rng = random.Random(SEED)
    clean = rng.sample(real.training_set(folder, "kindle"), ROWS)
    is_wrong, is_against = (np.array([rng.random() < share for _ in clean]) for share in (0.05, 0.1))
    other, cues = {"positive": "negative", "negative": "positive"}, {"positive": "#lake", "negative": "#hill"}
    examples = [
        Example(
            f"{e.text} {cues[other[e.label] if against else e.label]}", other[e.label] if wrong else e.label
        )
        for e, wrong, against in zip(clean, is_wrong, is_against, strict=True)
    ]
    worst = {side: np.argsort(-own)[: ROWS // 20] for side, own in _doubts(examples).items()}
    return {
        side: {
            "wrong labels": int(is_wrong[own].sum()),
            "counterexamples": int((is_against & ~is_wrong)[own].sum()),
        }
        for side, own in worst.items()
    }
