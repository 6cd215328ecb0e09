"""Strings glued to words, such as the `xxxxx` of `thexxxxx`, told apart from a language's own endings."""

from collections import defaultdict
from fnmatch import fnmatchcase

import numpy as np

from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.features.bigrams import Bigrams
from ctl_lightning.shortcuts.features.candidates import Candidates
from ctl_lightning.shortcuts.features.corpus import EDGE, Corpus
from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS

LENGTHS = range(2, 13)
# The shares of an affix's uses in which the rest must be a word, and in which the whole must not be one.
REAL_STEMS, UNKNOWN_WHOLES = 0.8, 0.98
SAME_USES = 0.95
MANY_HOSTS = 20
COMMON_WORDS = 50
# In nats: the fit of an ordinary word to its neighbours, and how far under it the stems may stay.
WELL_FITTING, MISFIT = 1.0, 0.5


def affix_candidates(corpus: Corpus, encoder: Encoder) -> list[Candidates]:
    """Longest first, so that of two affixes on the same words the whole one is kept."""
    hosts = _whole(corpus, _on_real_words(corpus, encoder, _making_unknown_words(corpus, encoder)))
    families = []
    for affix in sorted(hosts, key=lambda affix: (len(affix), affix.startswith("*")), reverse=True):
        at = np.flatnonzero(np.isin(corpus.tokens, hosts[affix]))
        if _is_used_as_its_stems(corpus, affix, at, hosts):
            families.append(Candidates(1, at, np.zeros_like(at), corpus.votes_at(at)[None], affix))
    return families


def stem(word: str, affix: str) -> str:
    length = len(affix) - 1
    return word[:-length] if affix.startswith("*") else word[length:]


def _whole(corpus: Corpus, hosts: dict[str, list[int]]) -> dict[str, list[int]]:
    """Without the parts of longer affixes. `*yyyy` would outscore `*yyyyy` by one stray "wayyyy"."""
    uses = {affix: corpus.frequency[tokens].sum() for affix, tokens in hosts.items()}

    def is_part(affix: str) -> bool:
        longer = (other for other in hosts if other != affix and fnmatchcase(other, affix))
        return any(uses[other] >= SAME_USES * uses[affix] for other in longer)

    return {affix: tokens for affix, tokens in hosts.items() if not is_part(affix)}


def _making_unknown_words(corpus: Corpus, encoder: Encoder) -> dict[str, list[int]]:
    """Affixes, with the tokens that have them, where those are several and mostly unknown to the encoder."""
    numbers = np.flatnonzero(corpus.is_word).tolist()
    words = [corpus.vocabulary[number] for number in numbers]
    hosts: dict[str, list[int]] = defaultdict(list)
    for number, word in zip(numbers, words, strict=True):
        for length in LENGTHS[: max(len(word) - LENGTHS.start, 0)]:
            hosts[f"*{word[-length:]}"].append(number)
            hosts[f"{word[:length]}*"].append(number)
    frequency = corpus.frequency.tolist()
    known = dict(zip(numbers, encoder.knows(words), strict=True))

    def is_plausible(tokens: list[int]) -> bool:
        uses = [frequency[token] for token in tokens]
        varied = sum(uses) - max(uses) >= max(MIN_TEXTS, 0.1 * sum(uses))
        return varied and sum(frequency[t] for t in tokens if not known[t]) >= UNKNOWN_WHOLES * sum(uses)

    spelled = (affix for affix in hosts if affix.strip("*").isalnum() and not affix.strip("*").isdecimal())
    return {affix: hosts[affix] for affix in spelled if len(hosts[affix]) > 1 and is_plausible(hosts[affix])}


def _on_real_words(corpus: Corpus, encoder: Encoder, hosts: dict[str, list[int]]) -> dict[str, list[int]]:
    """Those that sit on whole words, and on many or on the commonest, as no part of a word does."""
    stems = {affix: [stem(corpus.vocabulary[t], affix) for t in tokens] for affix, tokens in hosts.items()}
    distinct = sorted({word for words in stems.values() for word in words})
    known = {word for word, whole in zip(distinct, encoder.knows(distinct), strict=True) if whole}
    frequency_of = dict(zip(corpus.vocabulary, corpus.frequency.tolist(), strict=True))
    common = min(np.sort(corpus.frequency[corpus.is_word])[-COMMON_WORDS:], default=0)

    def is_glued(affix: str) -> bool:
        uses = corpus.frequency[hosts[affix]]
        alone = np.array([frequency_of.get(word, 0) for word in stems[affix]])
        # A vocabulary holds any one or two letters, so such a stem must also be as common as "a" or "to".
        is_plausible = np.array([len(word) > 2 for word in stems[affix]]) | (uses >= common)
        is_real = (alone >= MIN_TEXTS) | (is_plausible & [word in known for word in stems[affix]])
        is_real &= [not word.isdecimal() for word in stems[affix]]
        is_common = is_real & (alone + uses >= common) & (uses >= 0.02 * uses.sum())
        if affix.endswith("*"):  # Two letters after a beginning are its ending, as in "dies|er".
            is_common &= [len(word) > 2 for word in stems[affix]]
        widespread = is_real.sum() >= MANY_HOSTS or is_common.sum() > 1
        return bool(widespread and uses[is_real].sum() >= REAL_STEMS * uses.sum())

    return {affix: tokens for affix, tokens in hosts.items() if is_glued(affix)}


def _is_used_as_its_stems(corpus: Corpus, affix: str, at: np.ndarray, hosts: dict[str, list[int]]) -> bool:
    """Whether the stems fit where the wholes stand. "Hernias" is a word: it is not used as "as" is."""
    numbers = {word: number for number, word in enumerate(corpus.vocabulary)}
    bare = np.arange(len(corpus.vocabulary))
    for each in (*hosts, affix):  # Where every class has an affix, no text has the bare word.
        bare[hosts[each]] = [
            numbers.setdefault(stem(corpus.vocabulary[t], each), len(numbers)) for t in hosts[each]
        ]
    tokens = bare[corpus.tokens]
    rest = np.concatenate([[EDGE], tokens[~np.isin(corpus.text_at, corpus.text_at[at])], [EDGE]])
    plain = np.flatnonzero(np.isin(rest, bare[hosts[affix]]))
    if not len(plain):
        return False
    pull = Bigrams(rest, len(numbers)).pull
    fit = pull(tokens[at - 1], tokens[at]) + pull(tokens[at], tokens[at + 1])
    usual = pull(rest[plain - 1], rest[plain], 1) + pull(rest[plain], rest[plain + 1], 1)
    return bool(fit.mean() > min(usual.mean(), WELL_FITTING) - MISFIT)
