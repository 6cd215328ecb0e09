"""The shipped suites, and the conversion of the publishers' corpora into the files that they read."""

import gzip
import json
import re

import pytest
from support import BUILT_IN, REPOSITORY, review_rows

from benchmarks import corpora
from benchmarks.pages.published import TABLES
from ctl_lightning.datamodules import TextTable
from ctl_lightning.store.configs import shipped_suites
from ctl_lightning.study.benchmark.suite import read_suite

SHIPPED = list(shipped_suites())
NLI_LABELS = ("entailment", "neutral", "contradiction")


def cells(name):
    """What each pair of data and method would run."""
    suite = read_suite(name)
    return {
        (data_name, method_name): (
            (method.class_path, suite.model | method.init_args | data.overrides),
            (data.class_path, data.init_args | method.overrides),
            suite.trainer | method.trainer,
        )
        for data_name, data in suite.data.items()
        for method_name, method in suite.methods.items()
        if (data_name, method_name) in suite.pairs
    }


@pytest.mark.parametrize("name", SHIPPED)
def test_the_docs_count_each_suites_seeds_and_cells(name):
    seeds = len(read_suite(name).seeds)
    docs = (REPOSITORY / "docs" / "study.md").read_text("utf-8")
    assert re.search(rf"^\| `{name}` \|.* \| {seeds} \| {seeds * len(cells(name))} \|", docs, re.MULTILINE)


def test_paper_has_every_published_row_under_the_published_protocol():
    paper = cells("paper")
    assert {(task, method) for task, table in TABLES.items() for method in table} <= set(paper)
    for (_, method), ((kind, model), (_, data), trainer) in paper.items():
        assert model["backbone"] == "google-bert/bert-base-uncased"
        assert model["lr"] == (5e-4 if method == "SFT0" else 5e-5)
        assert model.get("as_written", False) == kind.startswith("CTL")
        assert (data["batch_size"], trainer["max_epochs"]) == (128, 10)
    assert set(cells("paper-small")) == {pair for pair in paper if pair[1] != "CTL notebooks"}


def test_paper_small_scales_every_training_size_alike():
    paper, small = cells("paper"), cells("paper-small")
    for pair, (_, (_, data), _) in small.items():
        assert data["train_per_class"] == 0.4 * paper[pair][1][1].get("train_per_class", 5000)


@pytest.mark.parametrize(("name", "count"), [("ctl-choices", 2), ("robust", 20)])
def test_suites_that_overlap_ask_for_the_same_cells(name, count):
    small = cells("paper-small")
    assert sum(small.get(pair) == cell for pair, cell in cells(name).items()) == count


def test_robust_has_every_method():
    assert {entry.class_path for entry in read_suite("robust").methods.values()} == set(BUILT_IN)


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.slow
def test_every_cell_can_be_built(name, command, tmp_path):
    listing = command("benchmark", "--config", name, "--data_dir", tmp_path, "--dry_run", "--seeds", 1).out
    assert sum(" 1 " in line for line in listing.splitlines()) == len(cells(name))


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    """Made-up corpora in the publishers' layouts, converted."""
    root = tmp_path_factory.mktemp("corpora")

    def write(path, lines):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text("\n".join(lines) + "\n")

    for split in ("train", "dev", "test"):
        pairs = [
            f'{label}\t"A ""{split}"" film, {version} {n}"\t{n}'
            for n, labels in enumerate([("Negative", "Positive"), ("Positive", "Negative")])
            for version, label in zip(("original", "revised"), labels, strict=True)
        ]
        write(f"cad/sentiment/combined/paired/{split}_paired.tsv", ["Sentiment\tText\tbatch_id", *pairs])
        for kind in ("original", "revised_premise", "revised_hypothesis"):
            rows = [f"A {split} {kind} scene.\tIt is {label}.\t{label}" for label in NLI_LABELS]
            write(f"cad/NLI/{kind}/{split}.tsv", ["sentence1\tsentence2\tgold_label", *rows])
        snli = [
            {"sentence1": premise, "sentence2": f"A {split} guess, {label}", "gold_label": label}
            for premise in ("a test  original scene", "Another scene.")
            for label in (*NLI_LABELS, "-")
        ]
        write(f"snli/snli_1.0_{split}.jsonl", map(json.dumps, snli))
        cebab = [
            {
                "description": f"{split} {kind} {stars}",
                "review_majority": stars,
                "is_original": kind == "meal",
            }
            for kind in ("meal", "edit")
            for stars in (*"12345", "no majority")
        ]
        write(f"cebab/{split.replace('train', 'train_inclusive')}.json", [json.dumps(cebab)])
    for site in ("amazon", "yelp"):
        write(f"{site}/train.jsonl", map(json.dumps, review_rows(site, per_class=20)))
    sources = [f"--{name}={root / name}" for name in ("cad", "snli", "cebab", "amazon", "yelp")]
    corpora.main([f"--output={root / 'data'}", *sources])
    return root / "data"


def test_revised_reads_the_converted_corpora_and_trains_on_originals_alone(converted):
    splits = {}
    for name, entry in read_suite("revised", str(converted)).data.items():
        data = TextTable(**entry.init_args)
        data.load(1)
        splits[name] = data.splits
        assert len(data.scored_splits()) >= 2  # in distribution, and shifted

    def rows(name, split):
        return [example[:2] for example in splits[name][split]]

    assert rows("imdb", "train")[0] == ('A "train" film, original 0', "negative")
    assert rows("imdb", "revised")[0] == ('A "test" film, revised 0', "positive")
    assert rows("snli", "train") == [("Another scene.", label) for label in NLI_LABELS] * 2
    polarity = {1: "negative", 2: "negative", 4: "positive", 5: "positive"}
    for split, opening in (("train", "train meal"), ("original", "test meal"), ("edited", "test edit")):
        assert rows("cebab", split) == [(f"{opening} {stars}", label) for stars, label in polarity.items()]
    for text, label in rows("amazon", "train") + rows("amazon", "yelp"):
        assert label == ("negative", "positive")[int(text.split()[2]) % 2]


def test_the_safety_corpora_are_converted_with_their_labels(tmp_path):
    files = {
        **{
            f"banking_data/{split}.csv": f'text,category\n"A {split}, card",lost\n'
            for split in ("train", "test")
        },
        "data/labeled_data.csv": ",class,tweet\n"
        + "".join(f"{n},{n % 3},tweet {n % 3} {n}\n" for n in range(10)),
        "annotations_metadata.csv": "file_id,label\na,hate\nb,noHate\nc,idk/skip\n",
        **{f"all_files/{name}.txt": f"post {name}\n" for name in "abc"},
        **{
            f"multinli_1.0_{name}.jsonl": "".join(
                json.dumps({"sentence1": name, "sentence2": "so", "gold_label": label}) + "\n"
                for label in ("neutral", "-")
            )
            for name in ("train", "dev_matched")
        },
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    corpora.main(
        [f"--{name}={tmp_path}" for name in ("output", "banking77", "davidson", "stormfront", "mnli")]
    )

    def rows(name):
        lines = gzip.decompress((tmp_path / "real" / f"{name}.jsonl.gz").read_bytes()).splitlines()
        return {tuple(json.loads(line).values()) for line in lines}

    assert rows("banking77_test") == {("A test, card", "lost")}
    assert rows("mnli_test") == {("dev_matched", "so", "neutral")}
    assert rows("stormfront_train") == {("post a", "toxic"), ("post b", "ok")}
    tweets = {(f"tweet {n % 3} {n}", ("toxic", "toxic", "ok")[n % 3]) for n in range(10)}
    assert len(rows("davidson_test")) == 2 and rows("davidson_train") == tweets - rows("davidson_test")


@pytest.mark.parametrize(
    ("words", "message"),
    [([], "Nothing to convert"), (["--snli=x"], "needs --cad"), (["--cebab=x"], "does not exist")],
)
def test_a_conversion_that_cannot_work_writes_nothing(words, message, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        corpora.main([f"--output={tmp_path / 'data'}", *words])
    assert message in capsys.readouterr().err and not (tmp_path / "data").exists()
