"""A list is never complete, so the encoder adds inflections and near words to it.

The training texts have no say. Their labels would spare the very words that they are most biased against,
and a stored set must tell nothing of them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ctl_lightning.shortcuts.encoder import Encoder, Vocabulary
from ctl_lightning.shortcuts.features.function_words import is_function_word
from ctl_lightning.shortcuts.invariances.word_set import WordSet, other_number
from ctl_lightning.shortcuts.patterns import fold

# Fewer words do not show what a set is about.
LEAST_TO_GROW = 20
_CANDIDATES, _BACKGROUND = 2500, 1500
# The words that a set names as unlike count for this much of all other words.
_UNLIKE_WEIGHT = 0.3
# Scores from which a word is a member, and from which it is one where it describes people.
_SURE, _LIKELY = 0.6, 0.1
_SAME_WORD = 0.6


def grown(sets: Sequence[WordSet], encoder: Vocabulary) -> list[WordSet]:
    result = list(sets)
    for position, own in enumerate(sets):
        if not own.exact:
            scores = _nearness(own, encoder)
            near = _free(list(scores), result)
            sure = [word for word in near if scores[word] >= _SURE]
            likely = [word for word in near if scores[word] < _SURE and own.of_people]
            own = replace(
                own, words=(*own.words, *sure), of_people=(*own.of_people, *likely), near=(*sure, *likely)
            )
            result[position] = inflected(own, encoder, result)
    return result


def inflected(own: WordSet, encoder: Encoder, others: Sequence[WordSet] = ()) -> WordSet:
    """With each plural and singular that the encoder takes for the same word: "Jews", but not "his" for "hi"."""
    base = {form: word for word in map(fold, own.words) for form in other_number(word)}
    forms = _free(list(base), [own, *others])
    if not forms:
        return own
    first, second = (normalize(encoder(words)) for words in (forms, [base[form] for form in forms]))
    same = np.array(forms)[(first * second).sum(axis=1) >= _SAME_WORD].tolist()
    return replace(own, words=(*own.words, *same), forms=tuple(same))


def _free(words: Sequence[str], sets: Sequence[WordSet]) -> list[str]:
    """Those that no set has a say on."""
    taken = {fold(word) for own in sets for word in (*own.members, own.stand_in)}
    taken |= {form for own in sets for word in map(fold, own.unlike) for form in (word, *other_number(word))}
    return [word for word in words if word not in taken and not is_function_word(word)]


def _nearness(own: WordSet, encoder: Vocabulary) -> dict[str, float]:
    """The words of the encoder's vocabulary that a classifier of members against all words takes for members."""
    members = [fold(word) for word in own.words]
    if len(members) < LEAST_TO_GROW or encoder.knows(members).mean() < 0.5:
        return {}
    vocabulary = encoder.words_by_nearness(members)
    candidates, background = vocabulary[:_CANDIDATES], vocabulary[:: max(len(vocabulary) // _BACKGROUND, 1)]
    if len(vocabulary) <= _CANDIDATES:
        return {}
    parts = [
        (members, 1.0),
        (background, 1.0),
        *[([*map(fold, own.unlike)], _UNLIKE_WEIGHT)] * bool(own.unlike),
    ]
    words, centre = [word for part, _ in parts for word in part], encoder(background).mean(axis=0)
    weights = np.concatenate([np.full(len(part), 100 * weight / len(part)) for part, weight in parts])
    model = LogisticRegression(C=10).fit(
        normalize(encoder(words) - centre), np.arange(len(words)) < len(members), weights
    )
    scores = model.decision_function(normalize(encoder(candidates) - centre))
    return {candidates[i]: scores[i] for i in np.argsort(-scores, kind="stable") if scores[i] >= _LIKELY}
