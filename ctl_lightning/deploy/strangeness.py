"""What the model's own vectors, and its members' quarrels, say about a batch of new texts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from ctl_lightning.estimates.drift import Change
from ctl_lightning.model.model import Model, Outputs
from ctl_lightning.shortcuts.features.function_words import is_function_word

#: The share of ordinary texts that count as unfamiliar.
UNFAMILIAR = 0.05
# A share must rise by so many standard errors, and by this much more.
_ERRORS, _LEAST_RISE = 2.5, 0.01
_TEXTS_A_GROUP, _MOST_GROUPS, _SHOWN, _EXCERPT = 15, 5, 3, 200


def signals_of(model: Model, outputs: Outputs) -> list[Change]:
    """The shares that have risen by more than chance explains."""
    found, familiarity, snapshot = [], model.familiarity(outputs), model.record.snapshot
    if familiarity is not None:
        found.append(("share of unfamiliar texts", UNFAMILIAR, float(np.mean(familiarity < UNFAMILIAR))))
    if len(model.members) > 1 and model.record.mix:
        then = model.record.mix["disagreement"]
        found.append(("disagreement among the encoders", then, model.task.disagreement(outputs.by_member)))
    sizes = 1 / len(outputs.texts) + 1 / (len(snapshot.logits) if snapshot else 1)
    return [
        Change(name, then, float(now), float(2 * (np.arcsin(now**0.5) - np.arcsin(then**0.5))))
        for name, then, now in found
        if now > then + _LEAST_RISE + _ERRORS * np.sqrt(max(then * (1 - then), 0.02) * sizes)
    ]


def unfamiliar_groups(model: Model, outputs: Outputs) -> Iterator[dict[str, Any]]:
    """The largest first, each with its telling words and its most typical texts."""
    familiarity, texts = model.familiarity(outputs), outputs.texts
    rows = np.flatnonzero(familiarity < UNFAMILIAR) if familiarity is not None else np.zeros(0, int)
    if not len(rows):
        return
    vectors = outputs.vectors[rows]
    count = int(np.clip(len(np.unique(vectors, axis=0)) // _TEXTS_A_GROUP, 1, _MOST_GROUPS))
    distances = KMeans(count, random_state=0).fit_transform(vectors)
    for group, size in Counter(distances.argmin(1).tolist()).most_common():
        own = np.flatnonzero(distances.argmin(1) == group)
        members = texts.at(rows[own[np.argsort(distances[own, group])]])
        lift = {
            word: held * np.log(held / size / (texts.counts[word] / len(texts)))
            for word, held in members.counts.items()
            if word.isalpha() and not is_function_word(word)
        }
        yield {
            "share": size / len(texts),
            "words": sorted(lift, key=lambda word: (-lift[word], word))[: 2 * _SHOWN],
            "examples": [text[:_EXCERPT] for text in members.whole[:_SHOWN]],
        }
