"""A list is never complete, so the encoder adds inflections and near words to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ctl_lightning.core.examples import Example, names_of
from ctl_lightning.shortcuts.encoder import Encoder, Vocabulary
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.function_words import is_function_word
from ctl_lightning.shortcuts.invariances.word_set import WordSet
from ctl_lightning.shortcuts.patterns import fold

# Fewer words do not show what a set is about.
LEAST_TO_GROW = 20
_CANDIDATES, _BACKGROUND = 2500, 1500
# The words that a set names as unlike count for this much of all other words.
_UNLIKE_WEIGHT = 0.3
# Scores from which a word is a member, and from which it is one where it describes people.
_SURE, _LIKELY = 0.6, 0.1
_SAME_WORD = 0.6
# A word is evidence if its texts have a label so much more often than the members' texts do.
_EVIDENCE_Z, _EVIDENCE_SHARE = 2.0, 0.2


def grown(sets: Sequence[WordSet], examples: Sequence[Example], encoder: Vocabulary) -> list[WordSet]:
    result = list(sets)
    for position, own in enumerate(sets):
        if not own.exact:
            scores = _nearness(own, encoder)
            spared = _evidence(list(scores), own, examples)
            near = [word for word in _free(list(scores), result) if word not in spared]
            sure = [word for word in near if scores[word] >= _SURE]
            likely = [word for word in near if scores[word] < _SURE and own.of_people]
            own = replace(
                own, words=(*own.words, *sure), of_people=(*own.of_people, *likely), near=(*sure, *likely)
            )
            result[position] = inflected(own, encoder, result, spared)
    return result


def inflected(
    own: WordSet, encoder: Encoder, others: Sequence[WordSet] = (), spared: Sequence[str] = ()
) -> WordSet:
    """With each plural and singular that the encoder takes for the same word: "Jews", but not "his" for "hi"."""
    base = {form: word for word in map(fold, own.words) for form in _other_number(word)}
    forms = [form for form in _free(list(base), [own, *others]) if form not in spared]
    if not forms:
        return own
    first, second = (normalize(encoder(words)) for words in (forms, [base[form] for form in forms]))
    same = np.array(forms)[(first * second).sum(axis=1) >= _SAME_WORD].tolist()
    return replace(own, words=(*own.words, *same), forms=tuple(same))


def _other_number(word: str) -> list[str]:
    if len(word) < 3 or not (word.isascii() and word[-1].isalpha()):
        return []
    if word.endswith("man"):
        return [f"{word[:-3]}men", f"{word}s"]
    if word.endswith("y") and word[-2] not in "aeiou":
        return [f"{word[:-1]}ies"]
    if word.endswith("s") and not word.endswith("ss"):
        return [word[:-1]] * (len(word) > 3)
    return [word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")]


def _free(words: Sequence[str], sets: Sequence[WordSet]) -> list[str]:
    """Those that no set has a say on."""
    taken = {fold(word) for own in sets for word in (*own.members, own.stand_in)}
    taken |= {form for own in sets for word in map(fold, own.unlike) for form in (word, *_other_number(word))}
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


def _evidence(words: Sequence[str], own: WordSet, examples: Sequence[Example]) -> list[str]:
    """A slur is near the name of its target. What sets it apart is that it tells the label far better."""
    if not (words and examples):
        return []
    corpus = Corpus.build([f"{e.text} {e.pair or ''}" for e in examples], np.zeros(len(examples), int), 1)
    labels = sorted({name for example in examples for name in names_of(example.label)})
    has = np.array([[name in names_of(example.label) for name in labels] for example in examples])
    held = np.array([bool(own.members_in(example)) for example in examples])
    usual = (has[held].sum(axis=0) + has.mean(axis=0)) / (held.sum() + 1)
    columns = np.flatnonzero(np.isin(corpus.vocabulary, words))
    holders = corpus.words[:, columns][corpus.text_of_row]
    texts = holders.sum(axis=0)[:, None]
    excess = holders.T @ has / texts - usual
    z = excess / np.sqrt((usual * (1 - usual)).clip(min=1e-6) / texts)
    is_evidence = ((z >= _EVIDENCE_Z) & (excess >= _EVIDENCE_SHARE) & (usual > has.mean(axis=0))).any(axis=1)
    return [corpus.vocabulary[column] for column in columns[is_evidence]]
