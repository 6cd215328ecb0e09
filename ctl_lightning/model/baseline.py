"""TF-IDF and a logistic regression: the score that any encoder has to beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union

from ctl_lightning.core.examples import Example
from ctl_lightning.core.splitting import folds_of
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.tasks import Task

_MOST_TEXTS, _MOST_CHARACTERS = 10_000, 2000


def tfidf_model(several_labels: bool = False) -> Any:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|\S")
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, max_features=30_000)
    linear = LogisticRegression(C=10, class_weight="balanced", max_iter=1000)
    return make_pipeline(
        make_union(words, letters), OneVsRestClassifier(linear) if several_labels else linear
    )


def tfidf_f1(task: Task, train: Sequence[Example], test: Sequence[Example] = ()) -> float:
    """Its macro-F1 on `test`; or without any, cross-validated."""
    train = train[:: 1 + len(train) // _MOST_TEXTS]
    examples, pipeline = [*train, *test], tfidf_model(task.has_several)
    texts = [text[:_MOST_CHARACTERS] for text in texts_of(examples).whole]
    features, targets = (
        pipeline[0].fit(texts[: len(train)]).transform(texts),
        task.targets(examples).long().numpy(),
    )
    folds = np.array([-1] * len(train) + [0] * len(test) if test else folds_of(train))
    found = np.zeros(targets.shape)
    for fold in np.unique(folds[folds >= 0]):
        if len(np.unique(targets[folds != fold], axis=0)) > 1:
            fitted = pipeline[1].fit(features[folds != fold], targets[folds != fold])
            predict = fitted.predict_proba if task.has_several else fitted.predict
            found[folds == fold] = predict(features[folds == fold])
    answers = found[folds >= 0]
    if task.has_several:  # at one threshold for all, a rare label would hardly ever be given
        shares = targets[: len(train)].mean(axis=0)
        thresholds = [np.quantile(own, 1 - share) for own, share in zip(answers.T, shares, strict=True)]
        answers = np.where(answers > thresholds, 1.0, 0.0)
    return float(f1_score(targets[folds >= 0], answers.astype(int), average="macro", zero_division=0))
