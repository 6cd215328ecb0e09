"""A labelled file through `fit`, `test`, `predict` and `export`, beside TF-IDF with logistic regression.

    python -m benchmarks.own_files FILE --output runs/own [more options for fit, such as --config minilm]

Both sides are tested on the same held-out fifth, and choose their settings on the same validation split.
"""

import argparse
import contextlib
import sys
from pathlib import Path

from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from benchmarks.tables import hardware
from ctl_lightning.cli import main as ctl_lightning
from ctl_lightning.core.results import percent, read_results
from ctl_lightning.core.run_folder import RunFolder
from ctl_lightning.tables import read_examples


def tfidf_f1(folder: Path) -> float:
    """Words and word pairs, balanced classes, and the best of four strengths of regularisation."""
    splits = {name: read_examples(folder / f"{name}.jsonl").examples for name in ("train", "val", "test")}
    fields = ("text", "pair") if splits["train"][0].pair is not None else ("text",)
    vectorizers = {
        field: TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(
            [getattr(e, field) for e in splits["train"]]
        )
        for field in fields
    }
    features = {
        name: hstack(
            [vectorizers[field].transform([getattr(e, field) for e in split]) for field in fields]
        ).tocsr()
        for name, split in splits.items()
    }
    labels = {name: [example.label for example in split] for name, split in splits.items()}

    def f1(model: LogisticRegression, name: str) -> float:
        return float(f1_score(labels[name], model.predict(features[name]), average="macro"))

    models = [LogisticRegression(C=c, class_weight="balanced", max_iter=1000) for c in (0.3, 1, 10, 100)]
    return f1(max(models, key=lambda model: f1(model.fit(features["train"], labels["train"]), "val")), "test")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file")
    parser.add_argument("--output", type=Path, required=True)
    options, more = parser.parse_known_args()
    run, out = RunFolder(options.output / "run"), options.output
    data = ["--data", "TextTable", "--data.train", options.file, "--data.test_fraction", "0.2"]
    commands = [
        ["fit", "--model", "SFT", *data, *more, "--output", run.path, "--resume"],
        ["test", "--ckpt_path", run.path],
        ["splits", "--config", run.config, "--output", out / "splits", "--overwrite"],
        [
            "predict",
            "--ckpt_path",
            run.path,
            "--input",
            options.file,
            "--output",
            out / "labelled.csv",
            "--overwrite",
        ],
        ["export", "--ckpt_path", run.path, "--output", out / "export", "--quantize", "--overwrite"],
    ]
    with contextlib.redirect_stdout(sys.stderr):
        for words in commands:
            ctl_lightning(list(map(str, words)))
    results = read_results(run.results)
    scores = results["splits"]["test"]
    print(
        f"{Path(options.file).name}: macro-F1 on {scores['n']} texts, seed {results['seed']}: {results['backbone']} "
        f"{percent(scores['f1'])}, TF-IDF {percent(tfidf_f1(out / 'splits'))}. {hardware()}"
    )


if __name__ == "__main__":
    main()
