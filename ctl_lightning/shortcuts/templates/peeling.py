"""Which of a data set's templates are leaks. It peels them off one by one, and looks again at what is left."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import numpy as np
import regex
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.examples import Example, label_counts, names_of
from ctl_lightning.shortcuts import edits, slots
from ctl_lightning.shortcuts.patterns import TOKEN, erase, is_word, part_of
from ctl_lightning.shortcuts.templates.leak import Leak, shortened
from ctl_lightning.shortcuts.templates.structure import inner_templates_in, templates_in

_MOST_TEXTS, _CHECKED, _MOST_ROUNDS, _FOLDS = 1000, 200, 24, 3
_LEAST_HOLDERS, _LEAST_WORDS_LEFT = 10, 3
# A leak points to a class this surely, on the way from its prior to 1, and in this share of its texts.
# What has slots or is long can hardly be people's own words, so it needs to be in fewer.
_PRECISION, _RECALL, _RECALL_OF_A_FORM = 0.6, 0.5, 0.15
# On the way from chance to 1, what the rest of the texts must score; and beyond luck.
_REST = 0.1
# A harmless template in so many texts is peeled off too, in case it hides a leak. It stays if none is found.
_COMMON = 0.3
_LONGEST_FIELD = 12
_PLAIN_WORD = regex.compile(r"(?<!\S)\p{Ll}+(?=[,.!?]*(?!\S))")
_HEADER = f"{slots.START} {slots.HEADER}"


def find_leaks(examples: Sequence[Example]) -> tuple[list[Leak], list[str]]:
    """The leaks, worst first; and the templates to erase, in their order."""
    sizes = label_counts(examples)
    distinct = sorted(
        {(e.text, min(sorted(names_of(e.label)), key=sizes.__getitem__, default="")) for e in examples}
    )
    sample = random.Random(0).sample(distinct, min(len(distinct), _MOST_TEXTS))
    texts, classes = (
        [text for text, _ in sample],
        np.unique([label for _, label in sample], return_inverse=True)[1],
    )
    if len(texts) < 3 * _LEAST_HOLDERS or not classes.any():
        return [], []
    peeled = dict(_peeled(texts, classes))
    leaking = [name for name, parts in peeled.items() if parts]
    if not leaking:
        return [], []
    names = [name for name in peeled if _must_go(name, peeled)]
    rest, chance = erase(texts, names), 1 / (classes.max() + 1)
    least = chance + max(_REST * (1 - chance), 2.5 * np.sqrt(chance * (1 - chance) / len(texts)))
    carries = balanced_accuracy_score(classes, _answers(rest, classes)[0]) >= least
    moved = edits.with_templates_moved(texts, classes.tolist(), names)
    scores = [float((own == classes).mean()) for own in _answers(texts, classes, rest, moved)]
    leaks = [
        Leak(
            name,
            shortened(next(filter(None, peeled[name]))),
            float(np.mean([bool(part) for part in peeled[name]])),
            float((_answers(peeled[name], classes)[0] == classes).mean()),
            "erase" if carries else "none",
            dict(zip(("as_is", "without", "moved"), scores, strict=True)),
        )
        for name in leaking
    ]
    return sorted(leaks, key=lambda leak: -leak.accuracy), names if carries else []


def _peeled(texts: list[str], classes: np.ndarray) -> Iterator[tuple[str, list[str]]]:
    """Each template; and if it leaks, what it covers of each text."""
    tried = set[str]()
    for _ in range(_MOST_ROUNDS):
        for name in chain([_HEADER], templates_in(texts), inner_templates_in(texts)):
            parts = [] if name in tried else _parts(texts, name)
            tried.add(name)
            if not parts:
                continue
            is_leak = _gives_away(_without_prose(parts) if name == _HEADER else parts, classes, name)
            if is_leak or np.mean([bool(part) for part in parts]) >= _COMMON:
                yield name, parts if is_leak else []
                texts = erase(texts, [name])
                break
        else:
            return


def _must_go(name: str, peeled: dict[str, list[str]]) -> bool:
    """A harmless template that may cover prose goes only if a leak lies further in."""
    if slots.TEXT not in name and slots.LINES not in name:
        return True
    inner = list(peeled)[list(peeled).index(name) :]
    return any(peeled[own] and own.startswith(slots.START) == name.startswith(slots.START) for own in inner)


def _parts(texts: list[str], name: str) -> list[str]:
    """Nothing, unless enough texts hold the template and have words of their own beside it."""
    parts = []
    with suppress(UserError):  # too many slots
        parts = [part_of(text, name) for text in texts]
    holders = [text for text, part in zip(texts, parts, strict=False) if part]
    if len(holders) < _LEAST_HOLDERS or not any(map(is_word, TOKEN.findall(" ".join(parts)))):
        return []
    left = erase(holders[:_CHECKED], [name])
    if np.mean([len(TOKEN.findall(text[:200])) >= _LEAST_WORDS_LEFT for text in left]) < 0.9:
        return []
    if name == _HEADER:
        is_structure = max(_prose_fields(parts).values(), default=0) <= _LONGEST_FIELD
    else:
        is_structure = _own_words(left) >= _own_words(holders[:_CHECKED]) / 2
    return parts if is_structure else []


def _own_words(texts: list[str]) -> int:
    """How many of their words are the writers' choice: no names, and not in most of the texts."""
    counts = Counter(word for text in texts for word in set(_PLAIN_WORD.findall(text)))
    return sum(count for count in counts.values() if count < 0.8 * len(texts))


def _prose_fields(headers: list[str]) -> dict[str, float]:
    """The common fields that people fill in freely, such as a subject, with their mean number of words."""
    values: dict[str, list[str]] = {}
    for header in headers:
        for key, value in regex.findall(rf"(?m)^({slots.FIELD})(.*)", header):
            values.setdefault(key, []).append(value)
    words = {
        key: float(np.mean([len(regex.findall(r"(?<!\S)\p{L}+(?!\S)", v)) for v in own]))
        for key, own in values.items()
    }
    free = (key for key, own in values.items() if len(set(own)) > len(own) / 2 >= _LEAST_HOLDERS)
    return {key: words[key] for key in free if words[key] >= 2.5}


def _without_prose(headers: list[str]) -> list[str]:
    keys = tuple(_prose_fields(headers))
    return ["\n".join(line for line in own.splitlines() if not line.startswith(keys)) for own in headers]


def _gives_away(parts: list[str], classes: np.ndarray, name: str) -> bool:
    is_held, sizes = np.array([bool(part) for part in parts]), np.bincount(classes)
    answers = _answers(parts, classes)[0]
    given = np.bincount(answers[is_held], minlength=len(sizes))
    hits = np.bincount(classes[is_held & (answers == classes)], minlength=len(sizes))
    is_form = len(name.split()) > 8 or len(set(parts)) > is_held.sum() / 3
    prior, recall = sizes / len(classes), _RECALL_OF_A_FORM if is_form else _RECALL
    is_sure = hits >= given * (prior + _PRECISION * (1 - prior))
    is_no_luck = hits - given * prior > 4 * np.sqrt(given * prior * (1 - prior))
    return bool((is_sure & is_no_luck & (hits >= np.maximum(recall * sizes, _LEAST_HOLDERS))).any())


def _answers(texts: list[str], classes: np.ndarray, *variants: list[str]) -> list[np.ndarray]:
    """A linear model's, out of fold: for the texts, and for each variant of them."""
    words = TfidfVectorizer(token_pattern=r"\w+|\S|^$", binary=True)  # to be blank is a feature too
    features = [words.fit_transform(texts), *map(words.transform, variants)]
    folds = np.arange(len(texts)) % _FOLDS
    answers = [np.zeros_like(classes) for _ in features]
    for fold in range(_FOLDS):
        model = RidgeClassifier(solver="lsqr", tol=1e-2).fit(
            features[0][folds != fold], classes[folds != fold]
        )
        for own, found in zip(features, answers, strict=True):
            found[folds == fold] = model.predict(own[folds == fold])
    return answers
