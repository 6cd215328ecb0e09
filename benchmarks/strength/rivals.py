"""What the defaults are compared with. Each takes texts, their classes and test texts, and times its own fit."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from transformers import AutoModel, AutoTokenizer

from benchmarks.strength.sets import BACKBONE
from ctl_lightning.core.errors import require

_test_vectors: dict[tuple[str, ...], np.ndarray] = {}


class Answers(NamedTuple):
    """`seconds` is the fit's processor time, with the loading of the encoder."""

    probabilities: np.ndarray
    seconds: float
    version: str | None = None


def tfidf_model(several_labels: bool = False) -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    linear = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    return make_pipeline(
        make_union(words, letters), OneVsRestClassifier(linear) if several_labels else linear
    )


def tfidf(texts: list[str], labels: list[int], test: list[str], seed: int) -> Answers:
    start = time.process_time()
    model = tfidf_model().fit(texts, labels)
    seconds = time.process_time() - start
    return Answers(model.predict_proba(test), seconds)


def probe(texts: list[str], labels: list[int], test: list[str], seed: int) -> Answers:
    """A logistic regression on frozen, mean-pooled vectors of length 1, in plain transformers."""
    start = time.process_time()
    tokenizer, encoder = AutoTokenizer.from_pretrained(BACKBONE), AutoModel.from_pretrained(BACKBONE)

    @torch.inference_mode()
    @torch.autocast("cpu", torch.bfloat16)
    def vectors(own: list[str]) -> np.ndarray:
        order, parts = np.argsort([len(text) for text in own]), []
        for rows in np.split(order, range(32, len(order), 32)):
            batch = [own[row] for row in rows]
            inputs = tokenizer(batch, padding=True, truncation=True, max_length=256, return_tensors="pt")
            sums = (encoder(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1)
            parts.append(torch.nn.functional.normalize(sums.float()).numpy())
        return np.concatenate(parts)[np.argsort(order)]

    model = LogisticRegression(C=100, class_weight="balanced", max_iter=1000).fit(vectors(texts), labels)
    seconds = time.process_time() - start
    if (key := tuple(test)) not in _test_vectors:
        _test_vectors[key] = vectors(test)
    return Answers(model.predict_proba(_test_vectors[key]), seconds)


def setfit(texts: list[str], labels: list[int], test: list[str], seed: int, in_bf16: bool = True) -> Answers:
    python = os.environ.get("SETFIT_PYTHON")
    require(python, "Set SETFIT_PYTHON to the Python of an environment that has setfit.")
    job = {"backbone": BACKBONE, "texts": texts, "labels": labels, "test": test, "seed": seed}
    job["in_bf16"] = in_bf16
    command = [str(python), "-I", str(Path(__file__).with_name("setfit_alone.py"))]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
    require(done.returncode == 0, f"SetFit failed: {done.stderr[-500:]}")
    answers = json.loads(done.stdout.splitlines()[-1])
    return Answers(np.array(answers["probabilities"]), answers["seconds"], answers["version"])


RIVALS = {"TF-IDF": tfidf, "probe": probe, "SetFit": setfit}
