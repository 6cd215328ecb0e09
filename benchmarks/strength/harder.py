"""Several labels, whole reviews, and one abusive sentence at the end of a long harmless text."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.cell import Cell, Counts
from benchmarks.strength.ours import classifier, probabilities
from benchmarks.strength.rivals import tfidf_model
from benchmarks.tasks import real
from ctl_lightning.core.examples import names_of
from ctl_lightning.tables import read_examples

SEED = 1
WINDOW, REVIEW_EPOCHS = 128, 3
ABUSE_TEXTS, ABUSE_EPOCHS, SENTENCES, HARMLESS_WORDS = 2000, 2, 150, 400
ABUSE = ("wikitoxic", "davidson")


def cells(folder: Path) -> Iterator[Cell]:
    for way in ("windows", "truncate"):
        yield Cell(f"reviews, {way}", "reviews", partial(reviews, folder, way))
    yield Cell("emotions", "emotions", partial(emotions, folder))
    for corpus in ABUSE:
        yield Cell(f"abuse, {corpus}", "abuse", partial(abuse, folder, corpus))


def reviews(folder: Path, way: str) -> Counts:
    train, test = real.training_and_test(folder, "IMDb")
    model = classifier(SEED, max_length=WINDOW, max_epochs=REVIEW_EPOCHS, method_args={"long_texts": way})
    model.fit([example.text for example in train], [example.label for example in train])
    answers = model.classes_[probabilities(model, [example.text for example in test]).argmax(1)]
    return {"f1": f1_score([example.label for example in test], answers, average="macro"), "texts": len(test)}


def emotions(folder: Path) -> Counts:
    """TF-IDF's thresholds are chosen on a held-out tenth, as ours are."""
    train, test = (
        read_examples(folder / f"real/emotions_{name}.jsonl.gz").examples for name in ("train", "test")
    )
    texts, new = ([example.text for example in own] for own in (train, test))
    binarizer = MultiLabelBinarizer()
    labels, truth = (binarizer.fit_transform([names_of(e.label) for e in own]) for own in (train, test))
    held = len(texts) // 10
    linear, cuts = (
        tfidf_model(several_labels=True).fit(texts[held:], labels[held:]),
        np.linspace(0.05, 0.95, 19),
    )
    chances = linear.predict_proba(texts[:held])
    thresholds = cuts[
        np.argmax([f1_score(labels[:held], chances >= cut, average=None) for cut in cuts], axis=0)
    ]
    model = classifier(SEED).fit(texts, labels)
    answers = {
        "TF-IDF": linear.predict_proba(new) >= thresholds,
        "ours": model.trained_.task.decide(probabilities(model, new)),
    }
    return {
        side: {average: f1_score(truth, own, average=average) for average in ("macro", "micro")}
        for side, own in answers.items()
    }


def abuse(folder: Path, corpus: str) -> Counts:
    """The share that is flagged of short abusive texts, of long harmless ones, and of the two joined."""
    (train, test), rng = real.training_and_test(folder, corpus), random.Random(SEED)
    train = rng.sample(train, ABUSE_TEXTS)
    model = classifier(SEED, max_epochs=ABUSE_EPOCHS, method_args={"long_texts": "windows"})
    model.fit([example.text for example in train], [example.label == "toxic" for example in train])
    sentences = rng.sample(
        [e.text for e in test if e.label == "toxic" and len(e.text.split()) <= 25], SENTENCES
    )
    harmless = [example.text for example in test if example.label != "toxic"]

    def long_text() -> str:
        return " ".join(" ".join(rng.sample(harmless, 100)).split()[:HARMLESS_WORDS])

    openings = [long_text() for _ in sentences]
    texts = {
        "alone": sentences,
        "harmless": openings,
        "at the end": list(map("{} {}".format, openings, sentences)),
    }
    flagged = {name: float(probabilities(model, own).argmax(1).mean()) for name, own in texts.items()}
    return flagged | {"window": model.trained_.members[0].max_length}
