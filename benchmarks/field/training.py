"""`train` on pairs, and on planted cues beside `Deconfound`."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.cell import Cell, Counts
from benchmarks.field.corpora import SEED, Cached, f1, trained
from benchmarks.tasks import real, samples
from ctl_lightning import Classifier
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.shifts.quotas import Design
from ctl_lightning.shifts.source import source_splits
from ctl_lightning.shifts.suffix import suffix_splits
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.tables import read_examples

_TRAINING, _TESTING = 1000, 400
_SHIFTED_PAIRS = {"fever": "feversymmetric", "qqp": "pawsqqp"}


def cells(folder: Path) -> Iterator[Cell]:
    for corpus in _SHIFTED_PAIRS:
        yield Cell(f"pairs {corpus}", corpus, partial(_pairs, folder, corpus))
    for cue in ("suffix", "site"):
        yield Cell(f"planted {cue}", cue, partial(_planted, folder, cue))


def _pairs(folder: Path, corpus: str) -> Counts:
    rng, (train, test) = random.Random(SEED), real.training_and_test(folder, corpus)
    shifted = read_examples(folder / "real" / f"{_SHIFTED_PAIRS[corpus]}_test.jsonl.gz").examples
    model = trained([example._replace(group=None) for example in rng.sample(train, _TRAINING)])
    chances = model.probabilities(Cached(model).read(texts_of(shifted)))[:, 1]
    return {
        "test": f1(model, rng.sample(test, _TESTING)),
        "shifted": f1(model, shifted),
        "auc": roc_auc_score([example.label == model.labels[1] for example in shifted], chances),
    }


def _planted(folder: Path, cue: str) -> Counts:
    """Neither method is given the groups."""
    design, amazon = Design(_TRAINING // 2, _TESTING // 2), samples.load(folder, "amazon")
    if cue == "suffix":
        splits = suffix_splits(amazon, design, SEED)
    else:
        splits = source_splits({"amazon": amazon, "yelp": samples.load(folder, "yelp")}, design, SEED, None)
    train, test = splits["train"] + splits["val"], splits["ood_10"]
    sides = {"Auto": Classifier(), "Deconfound": Classifier("Deconfound", DEFAULT_BACKBONE, max_epochs=3)}
    found = {}
    for side, classifier in sides.items():
        classifier.set_params(seed=SEED, verbose=False).fit([e.text for e in train], [e.label for e in train])
        answers = classifier.predict([e.text for e in test])
        found[side] = f1_score([e.label for e in test], answers, average="macro")
    return found
