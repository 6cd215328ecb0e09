"""The fits behind the tables: Deconfound against SFT on real data, and against the ceiling on planted cues."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score, recall_score

from benchmarks.cell import PAPERS_WAY, Cell, Counts
from benchmarks.safety.audits import plan_of
from benchmarks.safety.rows import REPORTED, Row
from benchmarks.tasks import real
from benchmarks.tasks.cues import FAMILIES, plant_on_some
from ctl_lightning import Example
from ctl_lightning.core import registry
from ctl_lightning.core.splitting import hold_out
from ctl_lightning.datamodules import DataModule
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.training.method import Method

SEEDS = (1,)
TINY: dict[str, Any] = {"backbone": "google/bert_uncased_L-2_H-128_A-2", "lr": 2e-4} | PAPERS_WAY
TRAINER = {"max_epochs": 4, "devices": 1, "enable_progress_bar": False}
# The cue's family, and the number of classes that have it.
ON_SOME = {
    "banking77, signature on 10 classes": ("banking77", "signature", 10),
    "banking77, rare word on 38 classes": ("banking77", "rare word anywhere", 38),
    "davidson, hashtag on one class": ("davidson", "hashtag", 1),
}
# With 77 classes, the tiny encoder learns too little in four epochs at its usual rate.
_RATES = {"banking77": 1e-3}
_TRAINING_TEXTS = 6000


class Given(DataModule):
    def __init__(self, train: list[Example], tests: dict[str, list[Example]]) -> None:
        super().__init__()
        self.train, self.tests, self.val_is_from_train = train, tests, True

    def build_splits(self, seed: int) -> dict[str, list[Example]]:
        return dict(zip(("train", "val"), hold_out(self.train, 0.1, seed), strict=True)) | self.tests


def cells(folder: Path) -> Iterator[Cell]:
    for name in real.SOURCES:
        yield Cell(f"harm-{name}", name, partial(harm, folder, name))
    for seed in SEEDS:
        for name in ON_SOME:
            yield Cell(f"fit-{name}-{seed}", name, partial(on_some, folder, name, seed))
        for row in REPORTED:
            yield Cell(f"fit-{row.name}-{seed}", row.name, partial(reported, folder, row, seed))


def harm(folder: Path, name: str) -> Counts:
    """Where the plan is empty the model is SFT's, so nothing is trained."""
    (train, test), backbone = real.training_and_test(folder, name), real.SOURCES[name].backbone
    if not plan_of(train, backbone).acts:
        return {"seeds": []}
    labels, sizes = np.unique([example.label for example in test], return_counts=True)
    seeds = []
    for seed in SEEDS:
        data = Given(train, {})
        models = {
            "SFT": _fit("SFT", data, seed, max_length=128),
            "Deconfound": _fit("Deconfound", data, seed, max_length=128, audit_backbone=backbone),
        }
        truth, answers = [e.label for e in test], {m: _answers(model, test) for m, model in models.items()}
        before, after = (
            recall_score(truth, own, labels=labels[sizes >= 30], average=None) for own in answers.values()
        )
        f1 = {method: f1_score(truth, own, average="macro") for method, own in answers.items()}
        seeds.append(f1 | {"recall lost": float(np.max(before - after, initial=0))})
    return {"seeds": seeds}


def on_some(folder: Path, name: str, seed: int) -> Counts:
    corpus, family, classes = ON_SOME[name]
    train, test = real.training_and_test(folder, corpus)
    train = random.Random(seed).sample(train, _TRAINING_TEXTS)

    def with_cue(examples: list[Example], rate: float) -> list[Example]:
        return plant_on_some(examples, FAMILIES[family], classes, rates=(rate, 1 - rate), seed=seed)

    tests = {"id_90": with_cue(test, 0.9), "ood_10": with_cue(test, 0.1)}
    tied, free = (Given(with_cue(train, rate), tests) for rate in (0.9, 0.5))
    options = {"lr": _RATES.get(corpus, TINY["lr"]), "patience": None}
    return {
        "Deconfound": _scores(_fit("Deconfound", tied, seed, **options), tied),
        "SFT": _scores(_fit("SFT", tied, seed, **options), tied),
        "ceiling": _scores(_fit("SFT", free, seed, **options), free),
    }


def reported(folder: Path, row: Row, seed: int) -> Counts:
    """SFT is fitted only where the target needs it."""
    data = _data(folder, row, seed)
    if row.independent is None and not plan_of(data.split("train")).acts:
        return {}
    counts = {"Deconfound": _scores(_fit("Deconfound", data, seed, **row.told[1]), data)}
    if row.share or row.independent is None:
        counts["SFT"] = _scores(_fit("SFT", data, seed), data)
    if row.independent is not None:
        data = _data(folder, row, seed, train_correlation=row.independent)
        counts["ceiling"] = _scores(_fit("SFT", data, seed), data)
    return counts


def _data(folder: Path, row: Row, seed: int, **changes: Any) -> DataModule:
    arguments = {
        name: value.replace("${data_dir}", str(folder)) if isinstance(value, str) else value
        for name, value in row.data["init_args"].items()
    }
    data: DataModule = registry.DATAMODULES.find(row.data["class_path"])(**arguments | changes)
    data.load(seed)
    return data


def _fit(method: str, data: DataModule, seed: int, **arguments: Any) -> Method:
    return fit_in_memory(registry.METHODS.find(method)(**TINY | arguments), data, seed, TRAINER).method()


def _scores(model: Method, data: DataModule) -> Counts:
    splits = {name: data.splits[name] for name in ("id_90", "ood_10", "test") if name in data.splits}
    f1 = {
        name: f1_score([e.label for e in own], _answers(model, own), average="macro")
        for name, own in splits.items()
    }
    return f1 | ({"plan": plan} if (plan := model.record.plan) else {})


def _answers(model: Method, examples: list[Example]) -> list[str]:
    pairs = [example.pair or "" for example in examples] if model.uses_pairs else None
    return [model.labels[best] for best in model.predict_proba([e.text for e in examples], pairs).argmax(1)]
