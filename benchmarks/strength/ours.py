"""`SFT` with its defaults, in the half precision that the rivals have too; and `Auto`."""

import time
from typing import Any

import numpy as np
import torch

from benchmarks.field.corpora import Cached
from benchmarks.strength.rivals import Answers
from benchmarks.strength.sets import BACKBONE
from ctl_lightning import Classifier
from ctl_lightning.estimates.words import Texts


def classifier(seed: int, **parameters: Any) -> Classifier:
    trainer = {"accelerator": "cpu", "precision": "bf16-mixed"}
    return Classifier("SFT", backbone=BACKBONE, seed=seed, trainer_args=trainer, verbose=False, **parameters)


@torch.autocast("cpu", torch.bfloat16)
def probabilities(model: Classifier, texts: list[str]) -> np.ndarray:
    return model.predict_proba(texts)


def ours(texts: list[str], labels: list[int], test: list[str], seed: int, **method_args: Any) -> Answers:
    start = time.process_time()
    model = classifier(seed, method_args=method_args).fit(texts, labels)
    seconds = time.process_time() - start
    return Answers(probabilities(model, test), seconds)


def auto(texts: list[str], labels: list[str], test: list[str], seed: int) -> Answers:
    """In float32, and with the labels' names, as a user has them."""
    start = time.process_time()
    model = Classifier(seed=seed, verbose=False).fit(texts, labels).trained_
    seconds = time.process_time() - start
    chances = model.probabilities(Cached(model).read(Texts(test))) / np.array(model.task.thresholds or 1.0)
    return Answers((chances / chances.sum(1, keepdims=True))[:, np.argsort(model.labels)], seconds)
