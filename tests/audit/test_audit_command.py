"""`ctl-lightning audit` and `ctl_lightning.audit`, end to end."""

import json
import re
import shlex
import subprocess
import sys
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest
from audit_samples import by_name, minilm

from ctl_lightning import Classifier, UserError, audit
from ctl_lightning.cli import main
from ctl_lightning.encoders import word_encoder
from ctl_lightning.shifts.grammar import sample

pytestmark = pytest.mark.slow

TINY = "google/bert_uncased_L-2_H-128_A-2"
HOSTILE = '</svg></style><script src="x.js">{{7*7}}</script>'


@pytest.fixture(autouse=True)
def one_encoder(monkeypatch):
    """Loads the default encoder once for all these tests."""
    load, default = word_encoder.WordEncoder, minilm()
    monkeypatch.setattr(
        word_encoder, "WordEncoder", lambda name: default if name == default.backbone else load(name)
    )


@pytest.fixture(scope="module")
def corpus():
    # With these betas the words alone say nothing, so a quickly trained model must lean on the target.
    examples = [sentence.example() for sentence in sample(1200, 0.8, 0.5, 0.5, seed=0)]
    return [e.text for e in examples], [e.label for e in examples]


@pytest.fixture
def data(corpus, tmp_path):
    path = tmp_path / "my reviews.jsonl"
    path.write_text("".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in zip(*corpus, strict=True)))
    return path


@pytest.fixture(scope="module")
def classifier(corpus):
    return Classifier("SFT", TINY, max_epochs=1, lr=5e-4, verbose=False).fit(*corpus)


def run(*arguments):
    try:
        main(["audit", *map(str, arguments)])
    except SystemExit as exit:
        return exit.code
    return 0


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_three_files_and_the_table(data, corpus, tmp_path, capsys):
    assert run(data, "--output", tmp_path / "out") == 0
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "audit.html",
        "audit.json",
        "shortcuts.txt",
    ]
    content = json.loads((tmp_path / "out/audit.json").read_text())
    pizza = next(feature for feature in content["features"] if feature["feature"] == "pizza")
    assert content["format"] == 4 and "reliance" not in pizza
    assert (pizza["label"], pizza["verdict"]) == ("1", "shortcut")
    assert pizza["count"] == len({text for text in corpus[0] if "pizza" in text})
    lines = (tmp_path / "out/shortcuts.txt").read_text().splitlines()
    assert sorted(line for line in lines if not line.startswith("#")) == ["pizza", "sushi"]
    assert re.search(r"pizza +shortcut +1 ", capsys.readouterr().out)


def test_the_reports_commands_work_and_obey_an_edited_list(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(data, "--output", "out")
    (tmp_path / "out/shortcuts.txt").write_text("Pizza\ntakeaway\npiza\n")
    *audits, fit = re.findall(r"<pre>(.*?)</pre>", (tmp_path / "out/audit.html").read_text())
    for command in audits:
        main(shlex.split(unescape(command))[1:])
        assert "No text holds the listed shortcut 'piza'" in capsys.readouterr().err
        erased = (tmp_path / "out/erased.jsonl").read_text()
        assert "sushi" in erased and "pizza" not in erased and "takeaway" not in erased
        features = json.loads((tmp_path / "out/audit.json").read_text())["features"]
        assert {f["feature"]: f["verdict"] for f in features} == {"pizza": "shortcut", "sushi": "unsure"}
    main([*shlex.split(unescape(fit))[1:], "--size", "small"])
    assert list(tmp_path.glob("runs/*/best.ckpt"))


def test_a_run_is_stressed_and_the_limit_sets_the_exit_status(data, classifier, tmp_path, capsys):
    classifier.save(tmp_path / "run")
    (tmp_path / "sets.txt").write_text("lunch, takeaway\n")
    flags = [
        data,
        "--ckpt_path",
        tmp_path / "run",
        "--invariances",
        tmp_path / "sets.txt",
        "--stress_texts",
        30,
    ]
    assert run(*flags, "--output", tmp_path / "strict", "--max_reliance", 0.5) == 1
    failures = capsys.readouterr().err
    assert "failed: Editing the shortcut 'pizza'" in failures and "the invariance" not in failures
    content = json.loads((tmp_path / "strict/audit.json").read_text())
    assert all(feature["reliance"] > 0.8 for feature in content["features"])
    assert content["invariances"][0]["swap"]["texts"] == 30
    assert run(*flags, "--output", tmp_path / "lax", "--max_reliance", 1) == 0


def test_python_takes_arrays_and_a_classifier(corpus, classifier):
    texts, labels = np.array([*corpus[0], " "]), np.array([*corpus[1], "0"]).astype(int)
    result = audit(texts, labels, model=classifier, invariances=[("pizza", "sushi")], stress_texts=20)
    pizza = by_name(result.features)["pizza"]
    assert pizza.label == pizza["label"] == "1" and pizza.reliance > 0.8
    assert len(result.failures(0.5)) == 3
    assert "pizza" in Tags(result._repr_html_()).text and "1,200 texts" in repr(result)


def test_users_text_stays_text(corpus, tmp_path):
    class Fickle:
        def predict(self, texts):
            return [HOSTILE * (len(text) % 2) for text in texts]

    labels = [HOSTILE + label for label in corpus[1]]
    texts = [f"{text} {HOSTILE}" if "pizza" in text else text for text in corpus[0]]
    result = audit(
        texts + texts[:1],
        [*labels, "\x1b[2J"],
        groups=[*labels, None],
        model=Fickle(),
        invariances=[[HOSTILE, "the"]],
    )
    result.save(tmp_path / "<b>")
    for page in (Tags((tmp_path / "<b>/audit.html").read_text()), Tags(result._repr_html_())):
        assert HOSTILE in page.text
        assert not page.tags & {"script", "b", "link", "img"} and not page.attributes & {"src", "href"}
    assert "\x1b" not in repr(result)


def test_repeats_and_conflicts_are_reported(corpus):
    texts, labels = ["Same  text", "same text", "same text", "twice", "twice", "once"], "aabbba"
    content = audit(texts, list(labels)).to_dict()
    assert (content["repeated_rows"], content["conflicting_texts"], content["features"]) == (3, 1, [])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--max_reliance", "0.1"], "--ckpt_path"),
        (["--max_reliance", "5", "--ckpt_path", "."], "0 to 1"),
        (["--invariances", "sets.txt"], "tested on a model"),
        (["--ckpt_path", "no/such/run"], "does not exist"),
        (["--shortcuts", "none.txt"], "not a file"),
        (["--backbone", "./no/such/model"], "not a folder"),
        (["--stress_texts", "0"], "1 or more"),
        (["--group_column", "site"], "site"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(data, tmp_path, capsys, flags, message):
    assert run(data, "--output", tmp_path / "out", *flags) == 2
    assert message in capsys.readouterr().err.split("error: ")[1]
    assert not (tmp_path / "out").exists()


def test_a_folder_in_use_is_kept(data, tmp_path):
    assert run(data, "--output", tmp_path) == 2
    assert not (tmp_path / "audit.json").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"model": 3}, "predict"), ({"pairs": ["x"]}, "1 pairs"), ({"groups": "ab"}, "groups")],
)
def test_python_mistakes(corpus, options, message):
    with pytest.raises(UserError, match=message):
        audit(*corpus, **options)


def test_too_many_classes_are_refused_with_the_limit():
    with pytest.raises(UserError, match="501 classes, and the audit's limit is 500"):
        audit([f"text {n}" for n in range(5010)], [f"c{n % 501}" for n in range(5010)])


def test_help_loads_no_heavy_library():
    code = "import sys, ctl_lightning.cli.audit; sys.exit(bool({'torch', 'scipy'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
