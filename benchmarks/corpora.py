"""Convert the publishers' corpora into the files that the studies read. README.md says where to get them.

    python -m benchmarks.corpora --output data --amazon fancyzhx/amazon_polarity --cebab CEBaB-v1.1

Give only those that your study needs.
"""

import argparse
import csv
import gzip
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.files import atomic_file
from ctl_lightning.tables import read_examples

Files = Iterator[tuple[str, list[dict[str, Any]]]]

_SPLITS = ("train", "dev", "test")
_NLI_KINDS = ("original", "revised_premise", "revised_hypothesis")
# Enough for every suite, and quick to read in each cell.
_REVIEWS, _PAIRS = 60_000, 20_000


def reviews(name: str, source: str) -> Files:
    sample = _some(read_examples(source).examples, _REVIEWS)
    yield name, [{"text": e.text.replace("\\n", " "), "label": e.label} for e in sample]


def counterfactuals(folder: Path) -> Files:
    for split in _SPLITS:
        rows = _tsv(folder / "sentiment" / "combined" / "paired" / f"{split}_paired.tsv")
        texts = [{"text": r["Text"], "label": r["Sentiment"].lower()} for r in rows]
        # Each original is followed by its revision.
        yield f"imdb_cad_{split}_original", texts[0::2]
        yield f"imdb_cad_{split}_revised", texts[1::2]
        for kind in _NLI_KINDS:
            yield f"snli_cad_{split}_{kind}", list(map(_pair, _tsv(folder / "NLI" / kind / f"{split}.tsv")))


def snli(folder: Path, cad: Path) -> Files:
    """SNLI's dev and test pairs, each marked if the counterfactual sets use its premise."""
    paths = [cad / "NLI" / kind / f"{split}.tsv" for kind in _NLI_KINDS for split in _SPLITS]
    used = {_key(row["sentence1"]) for path in paths for row in _tsv(path)}
    lines = [line for split in ("dev", "test") for line in _lines(folder / f"snli_1.0_{split}.jsonl")]
    pairs = [_pair(row) for row in map(json.loads, lines) if row["gold_label"] != "-"]
    yield "snli", [pair | {"premise_in_cad": _key(pair["text"]) in used} for pair in pairs]


def cebab(folder: Path) -> Files:
    for split, name in zip(_SPLITS, ("train_inclusive", "dev", "test"), strict=True):
        rows = json.loads("".join(_lines(folder / f"{name}.json")))
        yield (
            f"cebab_{split}",
            [
                {"text": r["description"], "label": r["review_majority"], "is_original": r["is_original"]}
                for r in rows
            ],
        )


def banking77(folder: Path) -> Files:
    for split in ("train", "test"):
        rows = _csv(folder / "banking_data" / f"{split}.csv")
        yield f"real/banking77_{split}", [{"text": row["text"], "label": row["category"]} for row in rows]


def davidson(folder: Path) -> Files:
    """Hate and offensive language become one class."""
    rows = _csv(folder / "data" / "labeled_data.csv")
    yield from _split("davidson", {row["tweet"]: "ok" if row["class"] == "2" else "toxic" for row in rows})


def stormfront(folder: Path) -> Files:
    """Without the sentences that its annotators skipped, or could judge only beside others."""
    labels = {"hate": "toxic", "noHate": "ok"}
    rows = [row for row in _csv(folder / "annotations_metadata.csv") if row["label"] in labels]
    texts = ("".join(_lines(folder / "all_files" / f"{row['file_id']}.txt")).strip() for row in rows)
    yield from _split(
        "stormfront", {text: labels[row["label"]] for text, row in zip(texts, rows, strict=True)}
    )


def mnli(folder: Path) -> Files:
    for split, name in (("train", "train"), ("test", "dev_matched")):
        rows = map(json.loads, _lines(folder / f"multinli_1.0_{name}.jsonl"))
        yield f"real/mnli_{split}", _some([_pair(row) for row in rows if row["gold_label"] != "-"], _PAIRS)


def _split(name: str, labels: dict[str, str]) -> Files:
    """A fifth is held out of a corpus that has no test split."""
    rows = _some([{"text": text, "label": label} for text, label in labels.items()], len(labels))
    yield f"real/{name}_train", rows[len(rows) // 5 :]
    yield f"real/{name}_test", rows[: len(rows) // 5]


def _some(rows: list[Any], most: int) -> list[Any]:
    return random.Random(0).sample(rows, min(most, len(rows)))


def _pair(row: dict[str, str]) -> dict[str, Any]:
    return {"text": row["sentence1"], "text_pair": row["sentence2"], "label": row["gold_label"]}


def _key(premise: str) -> str:
    return "".join(filter(str.isalnum, premise.casefold()))


def _tsv(path: Path) -> list[dict[str, str]]:
    return _csv(path, "\t")


def _csv(path: Path, separator: str = ",") -> list[dict[str, str]]:
    return list(csv.DictReader(_lines(path), delimiter=separator))


def _lines(path: Path) -> list[str]:
    require(path.is_file(), f"{path} does not exist. Give the folder as its publisher ships it, unpacked.")
    with path.open(encoding="utf-8", newline="") as file:
        return list(file)


_ALONE = (cebab, banking77, davidson, stormfront, mnli)


def _converted(options: argparse.Namespace) -> Files:
    require(options.cad or not options.snli, "--snli needs --cad, to mark the premises that the two share.")
    if options.cad:
        yield from counterfactuals(options.cad)
    if options.snli:
        yield from snli(options.snli, options.cad)
    for convert in _ALONE:
        if folder := getattr(options, convert.__name__):
            yield from convert(folder)
    for site in ("amazon", "yelp"):
        if source := getattr(options, site):
            yield from reviews(site, source)


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--output", type=Path, required=True)
    for site in ("amazon", "yelp"):
        parser.add_argument(f"--{site}", help="a Hub id or a file, labelled 0 (negative) and 1")
    for corpus in ("cad", "snli", *(convert.__name__ for convert in _ALONE)):
        parser.add_argument(f"--{corpus}", type=Path, help="the publisher's folder")
    options = parser.parse_args(words)
    try:
        files = dict(_converted(options))
        require(files, "Nothing to convert. Give a corpus; --help lists them.")
        for name, rows in files.items():
            with atomic_file(options.output / f"{name}.jsonl.gz") as scratch:
                scratch.write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode()))
    except UserError as error:
        parser.exit(2, f"error: {error}\n")
    for name, rows in files.items():
        print(f"{options.output / name}.jsonl.gz: {len(rows):,} rows")


if __name__ == "__main__":
    main()
