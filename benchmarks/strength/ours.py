"""`Classifier` with its defaults, in the half precision that the rivals have too."""

import time
from typing import Any

import numpy as np
import torch

from benchmarks.strength.rivals import Answers
from benchmarks.strength.sets import BACKBONE
from ctl_lightning import Classifier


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
