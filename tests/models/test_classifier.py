import os
import pickle
import random

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import python, read_jsonl

from ctl_lightning import Classifier, UserError
from ctl_lightning.shifts.lexicon import NOUN_PHRASES

WORDS = ("awful", "dry", "great")
TEXTS = [
    f"{frame.format(dish)} {word}" for frame in NOUN_PHRASES for dish in ("pizza", "sushi") for word in WORDS
]
POSITIONS = np.arange(len(TEXTS)) % 3


@pytest.fixture
def classifier(backbone):
    return Classifier("SFT", backbone=backbone, max_epochs=6, lr=1e-2, batch_size=16, verbose=False)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([10, 2, -1])[POSITIONS],
        np.array(["10", "2", "007"])[POSITIONS].tolist(),
        np.array([3.0, 1.0, 2.0])[POSITIONS],
        pd.Series(POSITIONS == 1, index=np.arange(len(TEXTS))[::-1]),
        pd.Series(np.array(["b", "a", "c"])[POSITIONS], dtype="category"),
    ],
    ids=["ints", "numeric strings", "floats", "bools", "categories"],
)
@pytest.mark.slow
def test_labels_keep_their_type_through_fit_save_and_load(classifier, labels, tmp_path):
    classifier.fit(pd.Series(TEXTS), labels).save(tmp_path)
    for model in (classifier, Classifier.load(tmp_path), pickle.loads(pickle.dumps(classifier))):
        assert model.classes_.tolist() == sorted(set(labels))
        assert model.classes_.dtype == np.asarray(labels).dtype
        assert model.score(np.array(TEXTS), labels) > 0.9
        np.testing.assert_array_equal(model.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
        assert model.get_params() == classifier.get_params()


@pytest.mark.slow
def test_scikit_learns_tools(classifier):
    texts, folds = (
        np.array(TEXTS),
        list(StratifiedKFold(2, shuffle=True, random_state=0).split(TEXTS, POSITIONS)),
    )
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), clone(classifier))
    scores = cross_val_score(pipeline, np.char.upper(texts), POSITIONS, cv=folds, scoring="neg_log_loss")
    for score, (train, test) in zip(scores, folds, strict=True):
        probabilities = clone(classifier).fit(texts[train], POSITIONS[train]).predict_proba(texts[test])
        assert score == pytest.approx(np.log(probabilities[np.arange(len(test)), POSITIONS[test]]).mean())
    with pytest.raises(NotFittedError):
        classifier.predict(TEXTS)


@pytest.mark.slow
def test_fit_leaves_no_trace_and_follows_its_seed(classifier, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    classifier.set_params(max_epochs=1, method="CTL")
    before = (random.getstate(), torch.get_rng_state().tolist(), os.environ.get("PL_GLOBAL_SEED"))
    groups = [text.split()[0] for text in TEXTS]
    first, again, other = (
        clone(classifier).set_params(seed=s).fit(TEXTS, POSITIONS, groups=groups) for s in (1, 1, 2)
    )
    assert (random.getstate(), torch.get_rng_state().tolist(), os.environ.get("PL_GLOBAL_SEED")) == before
    assert (list(tmp_path.iterdir()), capsys.readouterr()) == ([], ("", ""))
    np.testing.assert_array_equal(first.predict_proba(TEXTS), again.predict_proba(TEXTS))
    assert not np.allclose(first.predict_proba(TEXTS), other.predict_proba(TEXTS))
    assert first.predict([]).shape == (0,)


@pytest.mark.slow
def test_pairs(classifier):
    pairs = [tuple(text.rsplit(" ", 1)) for text in TEXTS]
    assert classifier.fit(pairs, POSITIONS).score(pd.DataFrame(pairs), POSITIONS) > 0.9
    with pytest.raises(UserError, match="trained on pairs"):
        classifier.predict(TEXTS)


def test_runs_and_saved_classifiers_open_each_other(command, classifier, trained, tmp_path):
    of_run = Classifier.load(trained("WISE"))
    assert (of_run.classes_.tolist(), of_run.method, of_run.lr) == (["0", "1"], "WISE", 5e-3)
    of_run.save(tmp_path / "saved")
    with pytest.raises(UserError, match="overwrite=True"):
        of_run.save(tmp_path / "saved")
    (tmp_path / "in.csv").write_text("text\n" + "\n".join(TEXTS))
    command(
        "predict",
        "--ckpt_path",
        tmp_path / "saved",
        "--input",
        tmp_path / "in.csv",
        "--output",
        tmp_path / "out.jsonl",
    )
    written = [row["probabilities"]["1"] for row in read_jsonl(tmp_path / "out.jsonl")]
    np.testing.assert_allclose(written, of_run.predict_proba(TEXTS)[:, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("one text", [1], "in a list"),
        (["a", None], [0, 1], "Text 1"),
        (["a", "b"], [0, 1, 1], "one for each"),
        (["a", "b"], ["x", np.nan], "Label 1 is missing"),
        (["a", "b"], ["x", 1], "mix"),
        (["a", "b"], [0.2, 0.9], "continuous"),
        (["a", "b"], [1, 1], "needs two"),
    ],
)
def test_bad_input(classifier, texts, labels, message):
    with pytest.raises(UserError, match=message):
        classifier.fit(texts, labels)


def test_importing_the_package_does_not_import_torch():
    assert python("-c", "import sys, ctl_lightning; print('torch' in sys.modules)").out == "False\n"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "b", ""], "Label 2 is missing or blank"),
        (["a", " ", "b"], "Label 1 is missing or blank"),
        (["a", ["a", "b"], "b"], "each text a list"),
        ([["a"], ["a", None], ["b"]], "missing, blank or nested"),
        ([[0.5, 0], [0, 1], [1, 1]], "continuous scores"),
        (["a", "b", "a|b"], "several labels"),
    ],
)
def test_labels_that_are_no_classes(classifier, labels, message):
    with pytest.raises(UserError, match=message):
        classifier.fit(TEXTS, pd.Series([labels[position] for position in POSITIONS]))


def test_a_table_with_its_label_a_data_set_and_sample_weights_are_refused_with_the_cure(classifier):
    frame = pd.DataFrame({"text": TEXTS, "label": np.array(["x", "y", "z"])[POSITIONS]})
    for table, labels in ((frame, frame.label), (frame[["label", "text"]], POSITIONS)):
        with pytest.raises(UserError, match="holds the labels"):
            classifier.fit(table, labels)
    with pytest.raises(UserError, match=r"column of texts, one of \['text', 'label'\]"):
        classifier.fit(Dataset.from_pandas(frame), POSITIONS)
    with pytest.raises(UserError, match="class_weight"):
        classifier.fit(TEXTS, POSITIONS, sample_weight=np.ones(len(TEXTS)))


def test_a_pair_model_knows_the_order_of_its_columns(classifier, tmp_path):
    frame = pd.DataFrame({"claim": TEXTS, "evidence": TEXTS[::-1]})
    classifier.set_params(max_epochs=1).fit(frame, POSITIONS).save(tmp_path)
    for model in (classifier, Classifier.load(tmp_path)):
        assert model.feature_names_in_.tolist() == ["claim", "evidence"]
        np.testing.assert_array_equal(model.predict_proba(frame), model.predict_proba(frame.to_numpy()))
        with pytest.raises(UserError, match="same order"):
            model.predict(frame[["evidence", "claim"]])
