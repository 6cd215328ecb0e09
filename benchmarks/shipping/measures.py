"""Each measurement of the study, from a model and labelled examples. The model never sees the labels."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from sklearn.metrics import f1_score

from benchmarks.cell import Counts
from ctl_lightning import Example
from ctl_lightning.deploy.adapt import adapted
from ctl_lightning.deploy.batch import Batch, Item
from ctl_lightning.deploy.explain import Explainer
from ctl_lightning.deploy.monitor import checkup
from ctl_lightning.estimates.belief import believe
from ctl_lightning.estimates.drift import drift_of
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.answers import Decider
from ctl_lightning.model.calibration import calibrated
from ctl_lightning.model.engine import Engine
from ctl_lightning.model.model import Model

FEW = 200
TARGETS = (0.8, 0.85, 0.9, 0.95)
WORDS_REMOVED = 3


def batch_of(examples: Sequence[Example]) -> Batch:
    return Batch.sampled(Item(row, e.text, None, e.group) for row, e in enumerate(examples))


def probabilities(model: Model, examples: Sequence[Example]) -> np.ndarray:
    return model.predict_proba([e.text for e in examples], groups=[e.group for e in examples])


def hits(model: Model, examples: Sequence[Example]) -> np.ndarray:
    return model.task.decide(probabilities(model, examples)).argmax(1) == model.task.targets(examples).numpy()


def f1(model: Model, examples: Sequence[Example]) -> float:
    answers = model.task.answers(probabilities(model, examples))
    return round(float(f1_score([e.label for e in examples], answers, average="macro")), 4)


def adapting(model: Model, examples: Sequence[Example]) -> Counts:
    whole, few = (adapted(Engine(model), batch_of(own)) for own in (examples, examples[:FEW]))
    rest = examples[FEW:] or examples
    return {
        "unadapted": f1(model, examples),
        "adapted": f1(whole, examples),
        "accuracy gained": round(float(hits(whole, examples).mean() - hits(model, examples).mean()), 4),
        "few, minus all": round(f1(few, rest) - f1(whole, rest), 4),
        "declined": whole.adaptation is None,
    }


def monitoring(model: Model, examples: Sequence[Example], reference: Model | None = None) -> Counts:
    """With ATC (Garg et al. 2022) and the mean confidence, both after temperature scaling on the validation split."""
    found = checkup(Engine(model), batch_of(examples), Engine(reference) if reference else None)
    snapshot = model.record.snapshot
    assert snapshot
    held_out = torch.from_numpy(snapshot.logits)
    task = calibrated(type(model.task)(model.labels), held_out, torch.from_numpy(snapshot.targets))
    then, now = (
        task.log_probabilities(logits).exp().amax(1).numpy()
        for logits in (held_out, torch.from_numpy(model.read(texts_of(examples)).logits))
    )
    figures = found.accuracy | {
        "true": hits(model, examples).mean(),
        "ATC": (now > np.quantile(then, 1 - found.accuracy["validation"])).mean(),
        "confidence": now.mean(),
    }
    return {name: round(float(own), 4) for name, own in figures.items()} | {"drift": found.has_drifted}


def with_labels(model: Model, examples: Sequence[Example]) -> Counts:
    """After labelling the rows that `monitor` lists."""
    listed = {own["row"] for own in checkup(Engine(model), batch_of(examples)).to_dict()["to_label"]}
    labels = model.task.targets(examples).tolist()
    items = (
        Item(row, e.text, labels=(labels[row],) if row in listed else None) for row, e in enumerate(examples)
    )
    return {
        name: round(own, 4) for name, own in checkup(Engine(model), Batch.sampled(items)).accuracy.items()
    }


def nine_to_one(examples: Sequence[Example], seed: int) -> list[Example]:
    """One class, by the seed, has nine texts in ten."""
    labels = sorted({e.label for e in examples})
    most, rest = (
        [e for e in examples if (e.label == labels[seed % len(labels)]) == own] for own in (True, False)
    )
    drawn = most[: 9 * len(rest)] + rest[: len(most) // 9]
    return random.Random(seed).sample(drawn, len(drawn))


def alarms(model: Model, examples: Sequence[Example]) -> list[bool]:
    """For the whole batch and for each of five parts, whether drift is found."""
    batches = [batch_of(own).texts for own in (examples, *(examples[start::5] for start in range(5)))]
    assert model.record.snapshot
    return [
        drift_of(believe(model.record.snapshot, own, model.read(own).logits), own).is_found for own in batches
    ]


def abstaining(model: Model, examples: Sequence[Example]) -> Counts:
    """For each target, on each half of the examples: the share answered, and its accuracy."""
    outputs, is_right = model.read(texts_of(examples)), hits(model, examples)
    answered = {target: Decider(model, target)(outputs).reasons == "" for target in TARGETS}
    return {
        str(target): [
            [round(float(own), 4) for own in (sure[half::2].mean(), is_right[half::2][sure[half::2]].mean())]
            for half in (0, 1)
            if sure[half::2].any()
        ]
        for target, sure in answered.items()
    }


def faithfulness(model: Model, examples: Sequence[Example]) -> Counts:
    """The share of answers that change without the strongest words, and without as many at random."""
    explain, rng, changed = Explainer(model), random.Random(0), {"top": 0, "random": 0}
    for example in examples:
        found = explain(example.text)
        effects = {word.word.lower(): word.effect for word in found.words if word.treatment is None}
        count = min(WORDS_REMOVED, len(effects))
        chosen = {
            "top": sorted(effects, key=lambda word: -effects[word])[:count],
            "random": rng.sample([*effects], count),
        }
        for name, words in chosen.items():
            text = example.text
            for word in reversed([word for word in found.words if word.word.lower() in words]):
                text = text[: word.start] + text[word.end :]
            changed[name] += model.task.answers(model.predict_proba([text]))[0] != found.label
    return {name: count / len(examples) for name, count in changed.items()}
