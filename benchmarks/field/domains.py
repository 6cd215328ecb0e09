"""`monitor` and `adapt` on the suite of real shifts, and `--reject` on queries that are out of scope."""

import random
from collections.abc import Container, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import scores
from benchmarks.cell import Cell, Counts
from benchmarks.field.corpora import SEED, Cached, answers, f1, part, trained
from benchmarks.shipping.measures import nine_to_one
from benchmarks.tasks.real import drawn_by_class
from ctl_lightning import Example
from ctl_lightning.datamodules import TextTable
from ctl_lightning.deploy.adapt import adapted
from ctl_lightning.deploy.batch import Batch, Item
from ctl_lightning.deploy.monitor import checkup
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.model import Model
from ctl_lightning.study.benchmark.suite import read_suite

_DRAWS, _DRAWN, _KEPT = 20, 500, 0.95


def cells(folder: Path) -> Iterator[Cell]:
    for name, entry in read_suite(str(scores.suite_file("shifts")), str(folder)).data.items():
        if name.endswith(" 1000"):
            yield Cell(f"domain {name}", name.split()[0], partial(_domain, entry.init_args))
    yield Cell("out of scope", "banking", partial(_out_of_scope, folder))


def _batch(model: Model, examples: list[Example], labelled: Container[int] = ()) -> Batch:
    return Batch.sampled(
        Item(row, e.text, labels=(model.labels.index(e.label),) if row in labelled else None)
        for row, e in enumerate(examples)
    )


def _domain(arguments: Counts) -> Counts:
    """Each half of the shifted texts is given in turn, and the other is scored."""
    data = TextTable(**arguments)
    model = trained(data)
    engine, shifted = Cached(model), data.split("shifted")
    learnt, hypothesis = (
        [*data.split("train"), *data.split("val")],
        (model.record.mix or {})["members"][-1].get("hypothesis"),
    )
    asked = hypothesis and {model.labels[-1]: hypothesis}  # the same one, whose vectors are cached
    halves, found = (shifted[::2], shifted[1::2]), []
    for given, scored in (halves, halves[::-1]):
        blind = checkup(engine, _batch(model, given))
        labelled = _batch(model, given, {own["row"] for own in blind.to_dict()["to_label"]})
        found.append({
            "unadapted": f1(model, scored),
            "no labels": f1(adapted(engine, _batch(model, given)), scored),
            "50 labels": f1(adapted(engine, labelled), scored),
            "trained again": f1(trained([*learnt, *given[:50]], descriptions=asked), scored),
            "monitor": blind.accuracy | {"true": _accuracy(model, given)},
            "monitor, 50 labels": checkup(engine, labelled).accuracy,
        })  # fmt: skip
    skewed = [nine_to_one(shifted, turn) for turn in (0, 1)]
    return {
        "halves": found,
        "9:1": [round(f1(adapted(engine, _batch(model, own)), own) - f1(model, own), 4) for own in skewed],
        "unshifted": checkup(engine, _batch(model, data.split("test"))).accuracy
        | {"true": _accuracy(model, data.split("test"))},
    }


def _accuracy(model: Model, examples: list[Example]) -> float:
    return float(
        np.mean([given == e.label for given, e in zip(answers(model, examples), examples, strict=True)])
    )


def _out_of_scope(folder: Path) -> Counts:
    train, usual, near, far = (
        part(folder, "banking_oos", name)[:1000] for name in ("train", "test", "near", "far")
    )
    model, rng = trained(train), random.Random(SEED)

    def familiarity(own: Model, examples: list[Example]) -> np.ndarray:
        return np.asarray(own.familiarity(Cached(own).read(texts_of(examples))))

    def flags(new: int) -> int:
        batches = (rng.sample(usual, _DRAWN - new) + rng.sample(near, new) for _ in range(_DRAWS))
        return sum(checkup(Cached(model), _batch(model, own)).has_drifted for own in batches)

    least = np.quantile(familiarity(model, usual), 1 - _KEPT)
    return {
        "turned away": {
            name: float((familiarity(model, own) < least).mean())
            for name, own in {"near": near, "far": far}.items()
        },
        "ordinary rejected": {
            f"{size} a class": float((familiarity(own, usual) < 1 - _KEPT).mean())
            for size, own in {20: model, 10: trained(drawn_by_class(train, 10, SEED))}.items()
        },
        "flags": {"draws": _DRAWS, "a fifth new": flags(_DRAWN // 5), "unshifted": flags(0)},
    }
