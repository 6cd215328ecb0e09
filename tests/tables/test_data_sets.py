import datasets
import pytest
from table_samples import HEADER, REVIEWS, pairs, read_pairs, records, save, save_parquet

from ctl_lightning.core.errors import UserError
from ctl_lightning.datamodules import TextTable
from ctl_lightning.tables import limits, read_examples, split_names

NUMBERED = [(text, str(int(label == "pos"))) for text, label in REVIEWS]


def polarity():
    """Shaped like the Hub's Amazon reviews, with one unlabelled row."""
    label = datasets.ClassLabel(names=["negative", "positive"])
    features = datasets.Features(
        label=label, title=datasets.Value("string"), content=datasets.Value("string")
    )
    rows = [
        {"label": int(label), "title": text[:12], "content": text} for text, label in [*NUMBERED, ("Hm", -1)]
    ]
    return datasets.DatasetDict(
        train=datasets.Dataset.from_list(rows, features),
        validation=datasets.Dataset.from_list(rows[:6], features),
    )


def test_a_saved_data_set(tmp_path):
    polarity().save_to_disk(tmp_path)
    table = read_examples(tmp_path)
    assert (pairs(table), table.skipped, table.roles.get("pair")) == (NUMBERED, 1, None)
    assert read_pairs(tmp_path, split="val") == NUMBERED[:6]
    with pytest.raises(UserError, match="no test split"):
        read_examples(tmp_path, split="test")


def test_a_hub_id_goes_to_the_datasets_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *name, revision: {("shop/reviews", "en"): polarity()}[name]
    )
    assert read_pairs("shop/reviews:en", split="validation") == NUMBERED[:6]
    with pytest.raises(UserError, match=r"did not load as a data set.*no file here"):
        read_examples("shop/other")


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("data/train.cvs", "Did you mean train.csv"),
        ("data/train", "Did you mean train.csv"),
        ("dta/train.csv", "Check its name"),
        ("imdb", "owner/name"),
    ],
)
def test_a_mistyped_file_is_not_looked_up_on_the_hub(tmp_path, monkeypatch, name, hint):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(datasets, "load_dataset")
    save(tmp_path / "data" / "train.csv", REVIEWS)
    with pytest.raises(UserError, match=f"does not exist.*{hint}"):
        read_examples(name)


def test_a_folder_of_files_named_for_their_splits(tmp_path):
    save_parquet(tmp_path / "data" / "train-00000-of-00002.parquet", records()[:10])
    save_parquet(tmp_path / "data" / "train-00001-of-00002.parquet", records()[10:])
    save(tmp_path / "reviews_dev.csv", [HEADER, ("NA", "007")])
    save(tmp_path / "latest.csv", [HEADER, ("Not a test split", "pos")])
    assert split_names(tmp_path) == ["train", "val"]
    assert (read_pairs(tmp_path), read_pairs(tmp_path, split="validation")) == (REVIEWS, [("NA", "007")])


@pytest.mark.parametrize(
    ("names", "message"),
    [(("a.csv", "b.csv"), "It has a.csv, b.csv"), (("train.csv", "old_train.csv"), "several files")],
)
def test_a_folder_that_leaves_a_choice(tmp_path, names, message):
    for name in names:
        save(tmp_path / name, REVIEWS)
    with pytest.raises(UserError, match=message):
        read_examples(tmp_path)


def save_classes(folder, rows):
    for number, (text, label) in enumerate(rows):
        save(folder / label / f"test {number}.txt", f"{text}\n", ("utf-8", "utf-16")[number % 2])


def test_a_folder_for_each_class(tmp_path):
    save_classes(tmp_path / "alone", REVIEWS)
    save(tmp_path / "alone" / "pos" / ".DS_Store", b"\0\1")
    assert sorted(read_pairs(tmp_path / "alone")) == sorted(REVIEWS)
    save_classes(tmp_path / "split" / "train", REVIEWS[:20])
    save_classes(tmp_path / "split" / "test", REVIEWS[20:])
    assert sorted(read_pairs(tmp_path / "split", split="test")) == sorted(REVIEWS[20:])


def test_no_class_or_text_is_taken_for_a_notice_or_a_split(tmp_path):
    names = [
        "licences/1.txt",
        "readme-edits/1.txt",
        "training/1.txt",
        "pay/license_fee.txt",
        "pay/2024/3.txt",
    ]
    for name in [*names, "pay/README.md", "LICENSE"]:
        save(tmp_path / name, f"About {name}")
    assert sorted(read_pairs(tmp_path)) == sorted((f"About {name}", name.split("/")[0]) for name in names)


def test_web_pages_in_the_folders_of_classes_lose_their_tags(tmp_path):
    page = "<!DOCTYPE html><style>p {color: red}</style><!-- x --><p>Fish &amp; <b>c</b>hips</p><p>1 < 2</p>"
    save(tmp_path / "food" / "1.html", page)
    save(tmp_path / "food" / "logo.png", b"\x89PNG")
    save(tmp_path / "wine" / "1.HTM", "<body>Dry<br>red<script>if (a < b) go()</script></body>")
    table = read_examples(tmp_path)
    assert pairs(table) == [("Fish & chips 1 < 2", "food"), ("Dry red", "wine")]
    assert table.warnings == ["Left out 1 file: not text."]
    save(tmp_path / "beer" / "1.pdf", b"%PDF-")
    with pytest.raises(UserError, match="no texts in beer"):
        read_examples(tmp_path)


def test_a_hub_revision_can_be_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = {("shop/reviews", "en", "v1.old"): polarity()}
    monkeypatch.setattr(datasets, "load_dataset", lambda *name, revision: stored[*name, revision])
    assert read_pairs("shop/reviews@v1.old:en") == NUMBERED


def test_splits_of_other_names_are_mentioned_and_can_be_used(tmp_path, caplog):
    stored = polarity()
    stored["validation_matched"] = stored.pop("validation")
    stored.save_to_disk(tmp_path)
    assert len(TextTable(str(tmp_path)).build_splits(0)["val"]) == 3
    assert "own_splits: {val: validation_matched}" in caplog.text
    splits = TextTable(str(tmp_path), own_splits={"val": "validation_matched"}).build_splits(0)
    assert [example[:2] for example in splits["val"]] == NUMBERED[:6]


def test_max_rows_spares_reading_a_large_data_set(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.EXAMPLES, "most", 500)
    rows = [{"text": f"Text number {n}", "label": n // 2000} for n in range(4000)]
    datasets.Dataset.from_list(rows).save_to_disk(tmp_path)
    train = TextTable(str(tmp_path), max_rows={"train": 100}, sample_pool=300).build_splits(0)["train"]
    assert len(train) == 100
    assert 30 < sum(example.label == "1" for example in train) < 70
    assert all(int(example.text.split()[-1]) // 2000 == int(example.label) for example in train)
