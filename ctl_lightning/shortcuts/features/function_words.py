"""The words that hold a sentence together and name nothing, and those that negate. Model-written lists."""

import numpy as np

from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.patterns import literal, tokenize

_BY_LANGUAGE = {
    "English": """a about above after again all also am an and any are as at be because been before being
    between both but by can could did do does doing down during each few for from had has have having he her
    here hers herself him himself his how i if in into is it its itself just may me might more most much must
    my myself of off on once only onto or other our ours out over own same shall she should so some such than
    that the their theirs them themselves then there these they this those through to too under until up upon
    us very was we were what when where whether which while who whom whose why will with would you your yours
    yourself across against along although among another anyone anything around behind below beside besides
    beyond despite either else even ever every everyone everything hence however many ourselves per several
    since someone something still therefore though throughout thus toward towards unless via whatever whenever
    whereas within yet""",
    "German": """aber als am an auch auf aus bei bis da das dass dem den der des die diese dieser dieses du
    durch ein eine einem einen einer eines er es für gegen haben hat hatte ich ihr ihre im in ist man mit nach
    noch nur oder sei sein seine seinem seinen seiner sich sie sind so um und unter vom von vor war was wenn
    werden wie wir wird wurde wurden zu zum zur über""",
    "French": """à au aux avec ce ces cette comme dans de des du elle elles en est et il ils je la le les leur
    mais me mon nous on ont ou par pour que qui sa se ses si son sont sur tu très un une vous y été""",
    "Spanish": """a al como con cuando de del el ella ellos en es esta este fue ha la las le lo los me mi muy
    más o para pero por que se si son su sus un una y ya yo él""",
    "Chinese": "的 了 是 在 我 你 他 她 它 们 这 那 和 也 都 就 很 有 个 吗 呢 吧 啊 把 被 与 及",
}
_NEGATIONS = """not no never none nobody nothing neither nor without cannot non dont didnt doesnt isnt wasnt
cant wont nicht kein keine keinen nie niemals nichts ohne ne pas jamais rien sans nunca nada sin não niet
geen inte ikke nie не нет ни değil لا ليس नहीं 안 않다 不 没 无 未 没有 ない ません ไม่"""
_ENGLISH, _NEGATING = frozenset(_BY_LANGUAGE["English"].split()), frozenset(_NEGATIONS.split())
# A list is of the corpus's language if it covers this share of the running words.
_COVERAGE = 0.15
_COMMONEST = 30


def function_words(corpus: Corpus) -> frozenset[str]:
    """Those of the corpus's language. For a language with no list, its commonest words stand in."""
    uses = corpus.frequency * corpus.is_word
    frequency = dict(zip(corpus.vocabulary, uses.tolist(), strict=True))
    covered = {
        words: sum(frequency.get(word, 0) for word in words.split()) for words in _BY_LANGUAGE.values()
    }
    best = max(covered, key=covered.__getitem__)
    if covered[best] < _COVERAGE * uses.sum():
        return frozenset(corpus.vocabulary[token] for token in np.argsort(-uses, kind="stable")[:_COMMONEST])
    listed = set(best.split())
    return frozenset(w for w in corpus.vocabulary if w.partition("'")[0] in listed or negates(w))


def is_function_word(word: str) -> bool:
    """In English, the language of the default encoder."""
    return word in _ENGLISH or word in _NEGATING or word.endswith("n't")


def negates(name: str) -> bool:
    """Whether the name holds a negation, and is too short to be a sentence of its own."""
    tokens = tokenize(literal(name))
    is_negation = (token in _NEGATING or token.endswith("n't") for token in [*tokens, "".join(tokens)])
    return len(tokens) <= 4 and any(is_negation)
