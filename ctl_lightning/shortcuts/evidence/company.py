"""What the other words say about a feature: those that come with it, and those that mean the same.

Everything here is a partial covariance between 0/1 columns, so one sparse product serves all features.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from ctl_lightning.shortcuts.encoder import Encoder
from ctl_lightning.shortcuts.features.corpus import Corpus
from ctl_lightning.shortcuts.features.informativeness import MIN_TEXTS
from ctl_lightning.shortcuts.features.merging import Feature
from ctl_lightning.shortcuts.patterns import NUMBER, literal

WORDS = 3000
DIRECTIONS = 64
FEWEST_DIRECTIONS = 4
TEXTS_FOR_DIRECTIONS = 5000
SYNONYMS = 10
RELATED_WORDS = 20
# With fewer meetings of a word and a feature, a z is too rough.
MEETINGS = 10
# A word seen in this many texts has its leaning halved, so that rare words cannot shout.
SHRINKAGE = 15


class Company(NamedTuple):
    """The evidence of the other words.

    Attributes:
        effect: How far the feature moves its label's share, in standard deviations, at equal text length.
        correlation: Its correlation with its label, at equal text length.
        distance: Squared Mahalanobis distance between texts of one label with and without it. 0 is none.
        distance_error: The standard error of `distance` where there is none.
        support: The effect that words of like meaning have where it is absent, as a share of its own.
        stakes: The size of related words' effects, for or against, beyond chance: whether words of its
            kind matter to the label at all.
        topicality: How much more often related words occur in its texts than in others of their label.
        entourage: The effect that the words which come with it have where it is absent.
        companion_z: The z of the word that most surely comes with it, among texts of one label.
        synonyms: The nearest words in meaning.
        companions: The related words that most come with it.
    """

    effect: float
    correlation: float
    distance: float
    distance_error: float
    support: float
    stakes: float
    topicality: float
    entourage: float
    companion_z: float
    synonyms: list[str]
    companions: list[str]


def holders(corpus: Corpus, features: Sequence[Feature]) -> sparse.csc_array:
    """Texts by features."""
    rows = np.concatenate([feature.texts for feature in features])
    bounds = np.cumsum([0, *(len(feature.texts) for feature in features)])
    return sparse.csc_array((np.ones(len(rows)), rows, bounds), shape=(len(corpus), len(features)))


def orthonormal(*columns: np.ndarray) -> np.ndarray:
    """A basis for what is to be held equal."""
    matrix = np.column_stack(columns).astype(float)
    return linalg.orth(matrix / np.abs(matrix).max(axis=0).clip(min=1e-9), rcond=1e-8)


def rest(columns: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What is left of the columns once the basis is held equal."""
    return columns - basis @ (basis.T @ columns)


def variance(held: sparse.sparray, basis: np.ndarray, least: float = 1e-3) -> np.ndarray:
    """Of each column of 0 and 1, summed over the texts, with the basis held equal."""
    return (held.sum(axis=0) - ((held.T @ basis) ** 2).sum(axis=1)).clip(min=least)


def companies(
    corpus: Corpus,
    features: Sequence[Feature],
    encoder: Encoder,
    in_slot: np.ndarray,
    hosts: Sequence[list[str]],
) -> list[Company]:
    """The company of each feature.

    Args:
        in_slot: Marks features that look put in, which may displace each other even within one label.
        hosts: For each feature, words that it is attached to, and which therefore count as its own.
    """
    counts = _Counts(corpus, features, hosts)
    if not counts.words:
        return [Company(0, 0, 0, np.inf, 0, 0, 0, 0, 0, [], [])] * len(features)
    names = [literal(feature.name).replace(NUMBER, "0") for feature in features]
    vectors = encoder([*counts.words, *names]).astype(np.float32)
    vectors = normalize(vectors - vectors[: len(counts.words)].mean(axis=0))
    word_vectors, feature_vectors = np.split(vectors, [len(counts.words)])
    similarity = np.where(counts.own, -1, feature_vectors @ word_vectors.T)
    nearest = np.argsort(-similarity, axis=1)[:, :RELATED_WORDS]

    effect, correlation, leaning, weight = counts.effects()
    near_leaning, near_weight, near = (
        np.take_along_axis(m, nearest, 1) for m in (leaning, weight, similarity)
    )
    by_synonyms = _by_synonyms(near_leaning[:, :SYNONYMS], near_weight[:, :SYNONYMS], near[:, :SYNONYMS])
    expected = (by_synonyms + _by_regression(leaning, counts, word_vectors, feature_vectors)) / 2
    by_chance = np.sqrt(
        2 / np.pi * near_weight * (1 - near_weight) / SHRINKAGE
    )  # the mean size of normal noise
    stakes = (np.abs(near_leaning) - by_chance).sum(axis=1) / near_weight.sum(axis=1).clip(min=1e-9)

    attraction, texts = counts.attraction() * ~counts.own, counts.has_feature.sum(axis=0)
    sureness = attraction * np.sqrt(texts * (1 - texts / len(corpus)))[:, None]
    companion_z = (sureness * (counts.together >= MEETINGS)).max(axis=1)
    comes_with = np.where(sureness > 4, sureness.clip(max=8), 0)
    entourage = (comes_with * leaning).sum(axis=1) / ((comes_with * weight).sum(axis=1) + 4)
    attraction = np.take_along_axis(attraction, nearest, axis=1)
    topicality = attraction.sum(axis=1) / np.sqrt(RELATED_WORDS)
    closest = np.take_along_axis(nearest, np.argsort(-attraction, axis=1), axis=1)
    named = np.array(counts.words)[[nearest[:, :3], closest[:, :3]]].tolist()
    distances, support = counts.distances(word_vectors, in_slot), expected / effect.clip(min=0.1)
    columns = effect, correlation, *distances, support, stakes, topicality, entourage, companion_z, *named
    return [Company(*own) for own in zip(*columns, strict=True)]


def _by_synonyms(leaning: np.ndarray, weight: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    closeness = (similarity - 0.7 * similarity[:, -1:]).clip(min=0) * weight
    return (closeness * leaning).sum(axis=1) / (closeness * weight).sum(axis=1).clip(min=1e-9)


def _by_regression(
    leaning: np.ndarray, counts: "_Counts", word_vectors: np.ndarray, feature_vectors: np.ndarray
) -> np.ndarray:
    """Ridge regression of words' leanings on their vectors, leaving out each feature's own words."""
    weighted = word_vectors.T * (counts.word_texts / (counts.word_texts + 40)).astype(np.float32)
    gram = weighted @ word_vectors + np.eye(word_vectors.shape[1], dtype=np.float32)
    influence = np.linalg.solve(gram, feature_vectors.T).T @ weighted
    return (influence * leaning).sum(axis=1) / (1 - (influence * counts.own).sum(axis=1).clip(0, 0.8))


class _Counts:
    """Which texts hold each feature and each frequent word, and how often the two meet."""

    def __init__(self, corpus: Corpus, features: Sequence[Feature], hosts: Sequence[list[str]]) -> None:
        self.votes = corpus.votes
        self.sides = np.array([feature.side for feature in features], dtype=float)
        frequent = np.argsort(-corpus.frequency * corpus.is_word, kind="stable")[:WORDS]
        frequent = frequent[corpus.is_word[frequent] & (corpus.frequency[frequent] >= MIN_TEXTS)]
        self.words = [corpus.vocabulary[number] for number in frequent]
        self.has_word = corpus.words[:, frequent]
        self.has_feature = holders(corpus, features)
        self.word_texts = self.has_word.sum(axis=0).astype(float)
        self.together = (self.has_feature.T @ self.has_word).toarray()

        self.own = np.zeros(self.together.shape, dtype=bool)
        other = np.ones(len(corpus.tokens), dtype=bool)
        for row, feature in enumerate(features):
            self.own[row] = np.isin(frequent, corpus.tokens[feature.positions])
            self.own[row] |= np.isin(self.words, hosts[row]) if hosts[row] else False
            other[feature.positions] = False
        self.is_attached = np.array([bool(own) for own in hosts])
        # A planted phrase lengthens its text, so length is measured without the features.
        self.length = np.bincount(corpus.text_at[other], minlength=len(corpus)).astype(float)
        self.equal_length = orthonormal(np.ones(len(corpus)), self.length, np.sqrt(self.length))
        self.equal_label = orthonormal(self.votes, self.length, np.sqrt(self.length))

    def effects(self) -> tuple[np.ndarray, ...]:
        """Features' effects and correlations; and by words, each word's effect beside the feature, and its weight."""
        basis, priors = self.equal_length, self.sides @ self.votes.mean(axis=0)
        votes, spread = rest(self.votes, basis), np.sqrt(priors * (1 - priors))
        own_variance = variance(self.has_feature, basis)
        slope = ((self.has_feature.T @ votes) * self.sides).sum(axis=1) / own_variance
        label_variance = (self.sides @ (votes.T @ votes) * self.sides).sum(axis=1).clip(min=1e-9)
        with_feature = self._covariances(basis)
        covariance = self.sides @ (self.has_word.T @ votes).T - with_feature * slope[:, None]
        left = (variance(self.has_word, basis, 1) - with_feature**2 / own_variance[:, None]).clip(min=0)
        trust = ~self.own / (left + SHRINKAGE)
        correlation = slope * np.sqrt(own_variance / label_variance)
        return slope / spread, correlation, covariance * trust / spread[:, None], left * trust

    def attraction(self) -> np.ndarray:
        """Features by words: how much likelier the word is beside the feature, within a label, in its SDs."""
        basis = self.equal_label
        word_spread = np.sqrt(variance(self.has_word, basis, 1) / len(self.votes))
        return self._covariances(basis) / variance(self.has_feature, basis)[:, None] / word_spread

    def distances(self, word_vectors: np.ndarray, in_slot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Between sums of word vectors, and lengths. Leaves out the feature, and the rivals it displaces."""
        own_variance = variance(self.has_feature, self.equal_label)
        explained = self.has_feature.T @ self.equal_label
        avoids = (self.has_feature.T @ self.has_feature).toarray() < explained @ explained.T
        competes = (self.sides @ self.sides.T == 0) | np.outer(in_slot, in_slot)
        rivals = (avoids & competes) @ sparse.csr_array(self.own, dtype=np.float32)
        counted = ~self.own & (rivals == 0)
        whitened = self._whitened(word_vectors)
        shift = (self._covariances(self.equal_label) * counted) @ whitened / own_variance[:, None]

        labels = orthonormal(self.votes)
        length = rest(self.length, labels)
        longer = self.has_feature.T @ length / max(length.std(), 1e-9) / variance(self.has_feature, labels)
        longer *= ~self.is_attached  # A longer text is likelier to have a host.
        dimensions = whitened.shape[1] + 1
        distance = (shift**2).sum(axis=1) + longer**2 - dimensions / own_variance
        if dimensions < FEWEST_DIRECTIONS:
            return distance, np.full_like(distance, np.inf)  # With no rest of the text, nothing is known.
        return distance, np.sqrt(2 * dimensions) / own_variance

    def _whitened(self, word_vectors: np.ndarray) -> np.ndarray:
        """Word vectors in the directions along which texts of one label vary most, scaled to variance 1."""
        rows = np.random.default_rng(0).permutation(len(self.votes))[:TEXTS_FOR_DIRECTIONS]
        texts = rest(
            self.has_word[rows] @ word_vectors, orthonormal(self.equal_label[rows]).astype(np.float32)
        )
        variances, directions = np.linalg.eigh(texts.T @ texts / len(rows))
        kept = np.flatnonzero(variances > max(1e-4 * variances[-1], 1e-8))[-DIRECTIONS:]
        return word_vectors @ (directions[:, kept] / np.sqrt(variances[kept]))

    def _covariances(self, basis: np.ndarray) -> np.ndarray:
        """Of each feature with each word, with `basis` held equal."""
        return self.together - (self.has_feature.T @ basis) @ (self.has_word.T @ basis).T
