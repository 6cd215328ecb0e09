import pytest
from table_samples import HEADER, REVIEWS, pairs, read_pairs, save

from ctl_lightning.core.errors import UserError
from ctl_lightning.tables import read_examples

CELLS = {
    "text": lambda index, text, label: text,
    "long": lambda index, text, label: f"{text} " * 4 + "So there.",
    "label": lambda index, text, label: label,
    "id": lambda index, text, label: 1000 + index,
    "stars": lambda index, text, label: 1 + index % 5,
    "site": lambda index, text, label: ("Web shop", "Phone app")[index // 20],
    "date": lambda index, text, label: f"{10 + index % 3}-Jul-18",
    "blank": lambda index, text, label: "",
}


def table_of(tmp_path, header=True, **kinds):
    """A file with a column of the given kind under each name."""
    rows = [[CELLS[kind](index, *row) for kind in kinds.values()] for index, row in enumerate(REVIEWS)]
    return save(tmp_path / "data.csv", [list(kinds), *rows] if header else rows)


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ({"label": "label", "title": "text", "content": "long"}, ("content", None, "label")),
        (
            {"text": "text", "text_pair": "long", "label": "label", "site": "site"},
            ("text", "text_pair", "label"),
        ),
        (
            {"Hypothesis": "text", "Premise": "long", "gold_label": "label"},
            ("Premise", "Hypothesis", "gold_label"),
        ),
        (
            {"sentence1": "text", "sentence2": "text", "idx": "id", "same": "label"},
            ("sentence1", "sentence2", "same"),
        ),
        (
            {
                "rating": "stars",
                "date": "date",
                "variation": "site",
                "verified_reviews": "text",
                "feedback": "label",
            },
            ("verified_reviews", None, "feedback"),
        ),
        (
            {"tweet_id": "id", "airline_sentiment": "label", "airline": "site", "tweet": "text"},
            ("tweet", None, "airline_sentiment"),
        ),
        ({"feedback": "text", "when": "date", "mood": "label"}, ("feedback", None, "mood")),
        (
            {"Class Index": "stars", "Title": "text", "Description": "long"},
            ("Description", None, "Class Index"),
        ),
        ({"review": "label", "said": "long"}, ("said", None, "review")),
        ({"split": "site", "reviewText": "text", "overall": "stars"}, ("reviewText", None, "overall")),
    ],
)
def test_columns_are_found_unasked_but_a_group_never_is(tmp_path, kinds, expected):
    table = read_examples(table_of(tmp_path, **kinds))
    assert tuple(map(table.roles.get, ("text", "pair", "label", "group"))) == (*expected, None)


def test_with_no_header_the_longer_text_is_chosen_and_the_other_named(tmp_path):
    table = read_examples(table_of(tmp_path, header=False, a="stars", b="text", c="long"))
    assert (table.roles["text"], table.roles["label"]) == (2, 0)
    assert "not column 1" in table.warnings[0]


def test_a_file_sorted_by_its_label(tmp_path):
    rows = [(f"Text number {index}", "ab"[index > 2500]) for index in range(3000)]
    assert read_examples(save(tmp_path / "data.csv", rows)).labels == {"a": 2501, "b": 499}


@pytest.mark.parametrize("group", ["Site Name", "site_name", 0, "0"])
def test_a_column_is_a_name_in_any_case_or_a_position(tmp_path, group):
    path = table_of(tmp_path, **{"Site Name": "site", "one": "text", "two": "text", "three": "label"})
    table = read_examples(path, text_column="2", pair_column="ONE", label_column=3, group_column=group)
    assert table.examples[0][:4] == (REVIEWS[0][0], "pos", REVIEWS[0][0], "Web shop")
    assert "text from column 'two', pair from column 'one'" in table.describe()


def test_a_blank_second_text_is_kept(tmp_path):
    table = read_examples(table_of(tmp_path, text="text", text_pair="blank", label="label"))
    assert {example.pair for example in table.examples} == {""}


def test_naming_the_text_leaves_out_the_pair(tmp_path):
    path = table_of(tmp_path, premise="long", hypothesis="text", label="label")
    table = read_examples(path, text_column="hypothesis")
    assert (pairs(table), table.roles.get("pair")) == (REVIEWS, None)


@pytest.mark.parametrize(
    ("kinds", "options", "message"),
    [
        ({"pros": "text", "cons": "text", "label": "label"}, {}, "'pros', 'cons'. Set text_column"),
        ({"text": "text", "stars": "stars", "site": "site"}, {}, "'stars', 'site'. Set label_column"),
        (
            {"text": "text", "topic": "site", "sentiment": "label"},
            {},
            "'topic', 'sentiment'. Set label_column",
        ),
        ({"text": "text", "label": "label"}, {"label_column": "lable"}, "Did you mean label"),
        ({"text": "text", "label": "label"}, {"text_column": 2}, "no column 2"),
        ({"text": "text", "label": "label"}, {"text_column": 0, "label_column": "text"}, "both"),
        ({"id": "id", "text": "text"}, {}, "no column that holds labels"),
        ({"id": "id", "label": "label"}, {}, "no column that holds text"),
        ({"site": "site", "review": "blank", "label": "label"}, {}, "'review' is blank in every row"),
        ({"text": "text", "label": "blank"}, {}, "unlabelled"),
        ({"text": "text", "label": "id"}, {}, "ids or free text"),
    ],
)
def test_columns_that_cannot_be_chosen(tmp_path, kinds, options, message):
    with pytest.raises(UserError, match=message):
        read_examples(table_of(tmp_path, **kinds), **options)


def labels_read(tmp_path, labels):
    rows = [HEADER, *((f"Text number {index}", label) for index, label in enumerate(labels))]
    return [label for _, label in read_pairs(save(tmp_path / "data.csv", rows))]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["1.0", "0.0", "1", "1,0", "0.000000e+00"], ["1", "0", "1", "1", "0"]),
        (["Pos", "pos ", "Pos", "very  bad", "very bad", "very bad"], ["Pos"] * 3 + ["very bad"] * 3),
        (["007", "7", "1,000", "1.10", "1.1", "1E5"] * 2, None),
        (["-1", "1"] * 3, None),
        ([f"{stars / 2}" for stars in range(1, 11)] * 3, None),
    ],
)
def test_each_class_has_one_spelling_and_the_users_own(tmp_path, written, read):
    assert labels_read(tmp_path, written) == (read or written)


def test_merged_and_lone_labels_are_named(tmp_path, caplog):
    labels_read(tmp_path, ["pos", "neg"] * 10 + ["POS", "nge"])
    assert "'POS' as 'pos'" in caplog.text
    assert "Only one row has the label 'nge'" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [([index % 50 / 50 for index in range(200)], "scores, not classes"), ([-1] * 5, "unlabelled")],
)
def test_labels_that_are_not_classes(tmp_path, labels, message):
    with pytest.raises(UserError, match=message):
        labels_read(tmp_path, labels)


@pytest.mark.parametrize(
    "labels",
    [
        *([f"fee{mark}card", "fee", "card"] for mark in (",", ", ", "|", "#", ";")),
        ["fee+card", "card+fee", "loan"],
        ["fee card", "card fee", "loan"],
        ["a,b", "b,c", "c,d"],
        ["3,12", "3", "12"],
    ],
)
def test_several_labels_in_a_cell_are_refused(tmp_path, labels):
    with pytest.raises(UserError, match=r"several labels in a cell.*label_separator"):
        labels_read(tmp_path, labels * 5)


@pytest.mark.parametrize(
    "labels",
    [
        ["Food, drink", "Food", "Travel"],
        ["Paris, France", "Paris, Texas", "Lyon, France"],
        ["food#price", "food#taste", "drink#price"],
        ["C#", "C", "C++", "F#"],
        ["1", "1,5", "2", "2,5", "5"],
        ["Sci/Tech", "very good", "good"],
        ["(0, 10]", "(10, 20]"],
    ],
)
def test_a_class_may_have_a_separator_in_its_name(tmp_path, labels):
    assert labels_read(tmp_path, labels * 5) == labels * 5
