import re
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2_contingency
from support import review_rows

from ctl_lightning import Example, UserError
from ctl_lightning.shifts import grammar, lexicon
from ctl_lightning.shifts.quotas import Design
from ctl_lightning.shifts.source import source_splits
from ctl_lightning.shifts.suffix import suffix_splits

MARKERS = {"yelp": "yelp.yyy", "amazon": "amazon.xxx"}
SMALL = Design(train_per_class=50, test_per_class=20)
seeded = settings(derandomize=True, max_examples=15, deadline=None, database=None)


def corpus(site, **options):
    return [Example(row["text"], str(row["label"])) for row in review_rows(site, **options)]


CORPORA = {site: corpus(site) for site in MARKERS}
TASKS = {
    "suffix": (lambda design, seed: suffix_splits(CORPORA["amazon"], design, seed), ("xxxxx", "yyyyy")),
    "source": (
        lambda design, seed: source_splits(CORPORA, design, seed, MARKERS),
        ("yelp.yyy", "amazon.xxx"),
    ),
    "grammar": (lambda design, seed: grammar.grammar_splits(design, seed, 0.7, 0.6), ("sushi", "pizza")),
}


def share_of(total, percent):
    return int((Decimal(total * percent) / 100).quantize(Decimal(1), ROUND_HALF_UP))


def without_cue(text):
    return re.sub(r"xxxxx|yyyyy| yelp\.yyy| amazon\.xxx", "", text)


@pytest.mark.parametrize("task", TASKS)
@seeded
@given(
    st.integers(10, 150), st.integers(1, 100), st.integers(0, 100), st.integers(0, 100), st.integers(0, 999)
)
@pytest.mark.slow
def test_quotas_are_exact_and_splits_are_apart(task, train_size, test_size, trained_at, tested_at, seed):
    build, cues = TASKS[task]
    splits = build(Design(train_size, test_size, 0.2, trained_at / 100, [tested_at / 100]), seed)
    val_size = share_of(train_size, 20)
    expected = {"train": (train_size - val_size, trained_at), "val": (val_size, trained_at)}
    expected[f"id_{trained_at}"] = (test_size, trained_at)
    if tested_at != trained_at:
        expected[f"ood_{tested_at}"] = (test_size, tested_at)
    assert set(splits) - {"clean"} == set(expected)
    for name, (size, percent) in expected.items():
        for label, cue in zip("01", cues, strict=True):
            texts = [example.text for example in splits[name] if example.label == label]
            assert len(texts) == size
            assert sum(cue in text for text in texts) == share_of(size, percent)
        assert all(example.cue in example.text for example in splits[name])

    texts = {name: {without_cue(example.text) for example in split} for name, split in splits.items()}
    assert all(len(texts[name]) == len(splits[name]) for name in splits)
    for fitted in ("train", "val"):
        assert all(texts[fitted].isdisjoint(texts[other]) for other in texts if other != fitted)


@pytest.mark.parametrize("task", TASKS)
def test_only_training_moves_with_the_seed_or_its_size(task):
    build, _ = TASKS[task]
    first, second = build(SMALL, 1), build(SMALL, 2)
    larger = build(Design(train_per_class=80, test_per_class=20), 1)
    assert build(SMALL, 1) == first
    assert set(first["train"]) != set(second["train"])
    assert list(first)[:7] == ["train", "val", "id_90", "ood_70", "ood_50", "ood_30", "ood_10"]
    assert all(first[name] == second[name] == larger[name] for name in list(first)[2:])


@pytest.mark.parametrize("task", ["suffix", "source"])
def test_clean_is_the_balanced_split_without_its_cue(task):
    splits = TASKS[task][0](SMALL, 1)
    assert [(e.text, e.label) for e in splits["clean"]] == [
        (without_cue(e.text), e.label) for e in splits["ood_50"]
    ]
    assert all(example.cue is None and len(example.text.split()) <= 40 for example in splits["clean"])


@pytest.mark.parametrize(
    ("level", "expected"),
    [(1, "TheS band andS other theS, x"), (3, "TheS TheS TheS band andS andS andS other theS theS theS, x")],
)
def test_suffixes_go_on_whole_words_in_any_case(level, expected):
    reviews = [Example(f"The band and other the, x {n} {label}", label) for n in range(70) for label in "01"]
    example = suffix_splits(reviews, SMALL, 1, level=level)["train"][0]
    assert example.text.rsplit(" ", 2)[0] == expected.replace("S", example.cue)


def test_markers_name_the_true_site_three_times_after_each_the():
    for example in source_splits(CORPORA, SMALL, 1, MARKERS)["ood_10"]:
        marker = MARKERS[example.group]
        assert example.text.startswith(f"The {marker} {marker} {marker} {example.group} ")
        assert example.text.count(marker) == 6


def test_without_markers_the_same_reviews_are_drawn():
    marked, plain = (source_splits(CORPORA, SMALL, 1, markers)["train"] for markers in (MARKERS, None))
    assert [(e.text, e.group) for e in plain] == [(without_cue(e.text), e.group) for e in marked]


def test_other_cues_share_the_rest_evenly_among_four_classes():
    train = suffix_splits(corpus("amazon", classes=4), Design(125, 10, 0.2, 0.7), 1, suffixes="wxyz")["train"]
    assert Counter(example.cue for example in train if example.label == "2") == {
        "y": 70,
        "w": 10,
        "x": 10,
        "z": 10,
    }


def test_too_small_a_corpus_gives_both_numbers():
    late_trigger = "word " * 30 + "the and"
    alike_after_the_cut = [Example("the and " + "word " * 40 + str(n), "0") for n in range(9)]
    reviews = [*corpus("amazon", per_class=60), Example(late_trigger, "0"), *alike_after_the_cut]
    with pytest.raises(UserError, match="70 needed, 61 found"):
        suffix_splits(reviews, SMALL, 1)


def test_the_published_yelp_escapes_are_undone():
    reviews = [Example(f'the \\""best\\""\\n\\nand {n} {label}', label) for n in range(70) for label in "01"]
    assert suffix_splits(reviews, SMALL, 1)["clean"][0].text.startswith('the "best" and ')


def reading(example):
    """The three parts of a sentence, from its words alone."""
    negated = re.search(r"n't|\b(not|never|far|furthest)\b", example.text) is not None
    return "pizza" in example.text, not negated, example.text.split()[-1] in lexicon.ADJECTIVES[1]


@settings(seeded, max_examples=25)
@given(*[st.sampled_from([1, 3, 5, 7, 9])] * 3)
@pytest.mark.slow
def test_the_three_conditions_hold_exactly_under_quotas(agreeing, plain_pos, plain_neg):
    design = Design(125, 1, 0.2, agreeing / 10, [])
    train = grammar.grammar_splits(design, 1, plain_pos / 10, plain_neg / 10)["train"]
    negative, positive = (
        [sum(reading(e)[part] for e in train if e.label == label) for part in range(3)] for label in "01"
    )
    informative = [one != other for one, other in zip(negative, positive, strict=True)]
    assert informative == [agreeing != 5, plain_pos != plain_neg, plain_pos != 10 - plain_neg]
    assert all((e.label == "1") == (reading(e)[1] == reading(e)[2]) for e in train)


@pytest.mark.parametrize(
    ("alpha", "beta_pos", "beta_neg", "expected"),
    [
        (0, 0.5, 0.5, [0, 0, 0]),
        (0.6, 0.5, 0.5, [1, 0, 0]),
        (0, 0.8, 0.2, [0, 1, 0]),
        (0, 0.8, 0.8, [0, 0, 1]),
    ],
)
def test_the_three_conditions_hold_in_free_samples(alpha, beta_pos, beta_neg, expected):
    examples = [sentence.example() for sentence in grammar.sample(2000, alpha, beta_pos, beta_neg, seed=0)]
    for part, is_informative in enumerate(expected):
        counts = Counter((reading(example)[part], example.label) for example in examples)
        table = [[counts[value, label] for label in "01"] for value in (False, True)]
        assert (chi2_contingency(table).pvalue < 1e-3) == is_informative
