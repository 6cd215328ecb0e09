"""Sets of interchangeable words: merging, swapping, growing, and their tie to the label."""

import random
from dataclasses import replace

import numpy as np
import pytest
import yaml
from audit_samples import minilm, noise
from pytest import approx
from scipy.stats import chi2_contingency
from tokenizers import Regex, normalizers

from ctl_lightning import Example, UserError, audit
from ctl_lightning.shortcuts.invariances.growth import grown
from ctl_lightning.shortcuts.invariances.reading import built_in, invariances_text, read_invariances
from ctl_lightning.shortcuts.invariances.swaps import swapped
from ctl_lightning.shortcuts.invariances.ties import tie_of
from ctl_lightning.shortcuts.invariances.word_set import merged, merges


def by_tokenizer(text, sets):
    steps = [normalizers.Replace(Regex(old), new) for old, new in merges(sets)]
    return normalizers.Sequence(steps).normalize_str(text)


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        ("identity", "An Asian met a Muslim.", "a <mask> met a <mask>."),
        ("identity", "anti-GAY people's Middle-Eastern person", "anti-<mask>'s <mask>"),
        ("identity", "young black women, black and white families", "<mask>, <mask> and <mask> families"),
        ("identity", "Anna is black, I\u2019m not blind", "Anna is <mask>, I\u2019m not <mask>"),
        ("identity", "black coffee, the sky is white. It is old; manage Germany", None),
        (
            "gender",
            "She said her son hurt himself, Mr. Hershey",
            "they said their child hurt themselves, mx. Hershey",
        ),
        ("names", "Will Jamal mark an Ahmed essay?", "Will Alex mark an Alex essay?"),
        ([["寿司", "披萨"], ["c++", "a.b"]], "我爱披萨 in A.B, not axb", "我爱寿司 in c++, not axb"),
        ([["Hull", "York"], ["Boston", "New York"]], "York, New York", "Hull, Boston"),
        ([["ab", "cd"], ["ef", "gh"], ["cd", "gh"]], "ab cd ef gh", "ab ab ab ab"),
    ],
)
def test_both_engines_merge_members_and_leave_ordinary_uses(names, text, expected):
    sets = read_invariances(names)
    assert merged([text], sets) == [expected or text] == [by_tokenizer(text, sets)]


@pytest.mark.parametrize("names", ["identity", "gender", "names", "gender, names, identity"])
def test_no_swap_changes_what_is_read(names):
    sets, rng = read_invariances(names), random.Random(0)
    members = [rng.choice(own.members) for own in sets for _ in range(200 // len(sets))]
    others = ["a", "an", "is", "people", "black", "old", "brother", "and", "coffee", ",", "being"] * 15
    texts = [" ".join(rng.choices(members + others, k=6)) for _ in range(150)]
    for part in sets:
        others = [swapped(Example(text, ""), [replace(part, of_people=())], rng).text for text in texts]
        assert others != texts
        assert merged(others, sets) == merged(texts, sets)


def test_a_swap_keeps_the_grammar():
    def swap(text, sets):
        return swapped(Example(text, ""), read_invariances(sets), random.Random(0)).text

    assert swap("She lost her keys, so I told her to wait for her.", "gender") == (
        "He lost his keys, so I told him to wait for him."
    )
    assert swap("His own cup is his.", "gender") == "Her own cup is hers."
    assert swap("An APPLE, and an apple", [["apple", "pear"]]) == "A PEAR, and a pear"


def test_an_edited_copy_of_a_built_in_list_keeps_its_settings(tmp_path):
    (identity,) = built_in("identity")
    (tmp_path / "sets.txt").write_text(
        ", ".join([*identity.words[:20], "Black", "Taoist"]) + "\nnames\ntea, mate"
    )
    own, names, drinks = read_invariances(tmp_path / "sets.txt")
    assert (own.stand_in, own.of_people, own.words[-1]) == ("<mask>", ("Black",), "Taoist")
    assert (names,) == built_in("names")
    assert (drinks.stand_in, drinks.unlike) == ("tea", ())


def test_the_file_that_a_run_writes_gives_its_sets_again(tmp_path):
    sets = read_invariances(["gender", "identity", ["no", "007"]])
    (tmp_path / "used.yaml").write_text(invariances_text([own.record() for own in sets]))
    again = read_invariances(tmp_path / "used.yaml")
    assert merges(again) == merges(sets)
    assert [(own.exact, own.mention_counts) for own in again] == [(True, own.mention_counts) for own in sets]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format": 2, "a": ["b", "c"]}, "format 2"),
        ({"a": {"word": ["b", "c"]}}, "Did you mean words"),
        ({"a": {"words": ["b", "c"], "exact": "maybe"}}, "true or false"),
        ({"a": ["b", "c" * 101]}, "over 100 characters"),
        ({"a": [f"w{n}" for n in range(20_001)]}, "limit is 20,000"),
    ],
)
def test_bad_sets_are_refused(tmp_path, content, message):
    (tmp_path / "sets.yaml").write_text(yaml.safe_dump(content))
    with pytest.raises(UserError, match=message):
        read_invariances(tmp_path / "sets.yaml")


def test_a_mistyped_name_gets_the_right_one():
    with pytest.raises(UserError, match="Did you mean identity"):
        read_invariances(["idenity"])


@pytest.mark.slow
def test_a_long_list_grows_by_near_words_and_a_short_one_by_plurals():
    fruit = "apple pear plum peach cherry grape lemon lime mango melon banana orange berry apricot fig papaya"
    words = [*fruit.split(), "strawberry", "raspberry", "pineapple", "coconut", "blueberry"]
    long, short = grown(read_invariances([words, ["hi", "pizza"]]), minilm())
    assert long.near and "table" not in long.members
    assert short.members == ("hi", "pizza", "pizzas")


def with_words(cells):
    """From (word, label) to the number of texts."""
    rows = [cell for cell, count in cells.items() for _ in range(count)]
    return [
        Example(f"{e.text} {word}", label) for e, (word, label) in zip(noise(len(rows)), rows, strict=True)
    ]


def test_a_tie_is_the_chi_squared_test_of_members_against_labels():
    table = np.array([[10, 30], [20, 20], [200, 120]])
    cells = {
        (w, y): n
        for w, row in zip(["gay", "deaf", ""], table, strict=True)
        for y, n in zip("ab", row, strict=True)
    }
    tie = tie_of(built_in("identity"), with_words(cells))
    assert tie.explained == approx((chi2_contingency(table).statistic - 2) / 400)
    assert (tie.is_tied, tie.count, tie.label, tie.members[0]) == (True, 80, "b", ("gay", 40, 0.75))
    assert tie.z == approx((0.75 - 0.425) / (0.425 * 0.575 / 40) ** 0.5)


def test_gender_is_tied_by_which_pronoun_and_not_by_having_one():
    def is_tied(he, she):
        cells = {("he", "a"): he, ("he", "b"): 100 - he, ("she", "a"): she, ("she", "b"): 100 - she}
        return tie_of(built_in("gender"), with_words(cells | {("", "a"): 100, ("", "b"): 100})).is_tied

    assert is_tied(80, 20) and not is_tied(90, 90)


@pytest.mark.slow
def test_the_audit_leads_with_a_tie_and_neither_acts_nor_fails_unasked(tmp_path):
    class Biased:
        def predict(self, texts):
            return ["a" if text.endswith(" he") else "b" for text in texts]

    rows = with_words({("he", "a"): 80, ("he", "b"): 20, ("she", "a"): 20, ("she", "b"): 80})
    texts, labels = [e.text for e in rows], [e.label for e in rows]
    result = audit(texts, labels, model=Biased(), shortcuts=[], stress_features=0)
    first = str(result).splitlines()[0]
    assert "changes 100%" in first and first.endswith("--invariances gender.")
    (tie,) = result.to_dict()["invariances"]
    assert (tie["name"], tie["count"], tie["z"], tie["swap"]["share"]) == ("gender", 200, approx(6), 1)
    assert "invariances" not in result.to_dict()["plan"]
    assert not [own for own in result.failures(0) if "invariance" in own]
    result.save(tmp_path / "report")
    assert "<h2>Sets of words" in (tmp_path / "report" / "audit.html").read_text().partition("</h2>")[0]
    asked = audit(texts, labels, model=Biased(), shortcuts=[], stress_features=0, invariances="gender")
    assert asked.failures(0.5)[-1:] == [
        "Editing the invariance 'gender' changes 100.0% of predictions, over the limit of 50.0%."
    ]
