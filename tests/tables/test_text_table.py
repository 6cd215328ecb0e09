import pytest
from table_samples import HEADER, REVIEWS, delimited, json_lines, records, save

from ctl_lightning.core.errors import UserError
from ctl_lightning.datamodules.text_table import TextTable

OTHERS = [("A new dish, and good.", "pos"), ("Another dish, and bad.", "neg")]


@pytest.fixture
def train(tmp_path):
    return str(save(tmp_path / "train.csv", [("Review", "Mood"), *REVIEWS]))


def loaded(seed=0, **arguments):
    data = TextTable(**arguments)
    data.load(seed)
    return data


def texts_and_labels(examples):
    return [example[:2] for example in examples]


def test_one_file_is_split_by_shares_of_the_whole(train):
    data = loaded(train=train, val_fraction=0.2, test_fraction=0.3)
    assert {name: len(split) for name, split in data.splits.items()} == {"train": 15, "val": 6, "test": 9}
    assert sorted(row for split in data.splits.values() for row in texts_and_labels(split)) == sorted(REVIEWS)
    assert data.columns == {"text": "Review", "label": "Mood"}


def test_what_was_resolved_for_the_training_file_is_kept(tmp_path):
    train = save(tmp_path / "a.csv", delimited([row[::-1] for row in REVIEWS], delimiter=";"), "utf-16")
    assert loaded(train=str(train)).reading == {
        "kind": "delimited",
        "encoding": "utf-16",
        "separator": ";",
        "text_column": 1,
        "label_column": 0,
    }


def test_by_default_a_tenth_is_held_out_by_the_seed_and_nothing_for_testing(train):
    splits = loaded(train=train).splits
    assert {name: len(split) for name, split in splits.items()} == {"train": 27, "val": 3}
    assert splits == loaded(train=train).splits != loaded(seed=1, train=train).splits


def test_other_files_are_read_like_the_training_file(tmp_path, train):
    files = {
        "reordered": [("MOOD", "label", "text", "review"), *((b.upper(), "x", "y", a) for a, b in OTHERS)],
        "bare": OTHERS,
        "renamed": [HEADER, *OTHERS],
    }
    tests = {name: str(save(tmp_path / f"{name}.csv", rows)) for name, rows in files.items()}
    val = save(tmp_path / "val.jsonl", json_lines(records(OTHERS)))
    splits = loaded(train=train, val=str(val), test=tests).splits
    assert texts_and_labels(splits.pop("train")) == REVIEWS
    assert {name: texts_and_labels(split) for name, split in splits.items()} == dict.fromkeys(
        ["val", *files], OTHERS
    )


def test_files_with_no_header_share_their_positions(tmp_path):
    rows = [
        (f"Topic {index % 3}", text, f"Author {chr(65 + index)}", label)
        for index, (text, label) in enumerate(REVIEWS)
    ]
    train, test = (
        str(save(tmp_path / name, part)) for name, part in (("a.csv", rows[:20]), ("b.csv", rows[20:]))
    )
    data = loaded(train=train, test=test, text_column=0, pair_column=1, group_column=2, label_column=3)
    assert [(e.text, e.pair, e.group, e.label) for e in data.splits["test"]] == rows[20:]


def test_float_labels_match_whole_ones_and_a_test_file_may_have_one_class(tmp_path):
    train = save(tmp_path / "a.csv", [HEADER, *((text, int(label == "pos")) for text, label in REVIEWS)])
    test = save(tmp_path / "b.csv", [HEADER, ("Fine", "1.0")])
    assert texts_and_labels(loaded(train=str(train), test=str(test)).splits["test"]) == [("Fine", "1")]


def test_a_data_set_brings_its_own_splits_unless_they_are_unlabelled(tmp_path, train, caplog):
    save(tmp_path / "dev.csv", [HEADER, *OTHERS])
    save(tmp_path / "test.csv", [HEADER, *OTHERS[:1]])
    sizes = {name: len(split) for name, split in loaded(train=str(tmp_path)).splits.items()}
    assert sizes == {"train": 30, "val": 2, "test": 1}
    for rows in ([HEADER, ("Hidden", -1)], [("id", "Review"), (1, "Hidden"), (2, "Also hidden")]):
        save(tmp_path / "test.csv", rows)
        caplog.clear()
        assert list(loaded(train=str(tmp_path)).splits) == ["train", "val"]
        assert "test split, which is unlabelled" in caplog.text


def test_test_files_alone_serve_to_score_a_trained_model(train):
    assert texts_and_labels(loaded(test=train).splits["test"]) == REVIEWS


@pytest.mark.parametrize(("label", "message"), [(-1, "1 unlabelled row"), ("meh", "'meh'")])
def test_test_labels_that_training_lacks(tmp_path, train, label, message):
    with pytest.raises(UserError, match=message):
        data = loaded(train=train, test=str(save(tmp_path / "test.csv", [HEADER, *OTHERS, ("Hm", label)])))
        data.check_labels(data.labels)


def test_pairs_need_pairs_to_test_on(tmp_path, train):
    paired = save(
        tmp_path / "pairs.csv", [("premise", "hypothesis", "label"), *((a, a, b) for a, b in REVIEWS)]
    )
    with pytest.raises(UserError, match="no column 'hypothesis'"):
        loaded(train=str(paired), test=train)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"train": None}, "needs data"),
        ({"val_fraction": 10}, "below 1"),
        ({"val_fraction": 0.5, "test_fraction": 0.5}, "nothing to train on"),
        ({"test": "test.csv", "test_fraction": 0.1}, "Both test and test_fraction"),
        ({"test": {"val": "test.csv"}}, "cannot be named 'val'"),
        ({"test": {"../up": "test.csv"}}, "cannot be named"),
    ],
)
def test_arguments_that_cannot_work(train, arguments, message):
    with pytest.raises(UserError, match=message):
        loaded(**{"train": train, **arguments})
