"""The package as a new user gets it."""

import ast
import os
import re
import shlex
import shutil
import zipfile

import pytest
from support import REPOSITORY, python, read_json

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    root = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    for name in ("ctl_lightning", "methods", "datamodules", "configs"):
        shutil.copytree(REPOSITORY / name, root / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, root)
    python("-m", "build", "--no-isolation", cwd=root)  # through an sdist
    return next((root / "dist").glob("*.whl"))


def test_the_wheel_holds_every_source_file_under_one_name(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    walked = os.walk(REPOSITORY / "ctl_lightning", followlinks=True)
    sources = {
        os.path.relpath(f"{folder}/{name}", REPOSITORY) for folder, _, files in walked for name in files
    }
    assert names == {name for name in sources if "__pycache__" not in name}


def test_the_demo_runs_from_the_wheel(wheel, tmp_path):
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert python("-c", "import ctl_lightning; print(ctl_lightning.__file__)", **options).out.startswith(
        str(tmp_path)
    )
    table = python("-m", "ctl_lightning", "demo", **options).out
    assert table.startswith("Leak: ")
    plain, ours = (
        [*map(float, re.search(rf"^{name}  (.*)$", table, re.M)[1].split())]
        for name in ("plain fine-tuning", "train")
    )
    assert min(ours) > 90
    assert plain[-1] < ours[-1] - 5
    mix = read_json(tmp_path / "demo" / "auto" / "results.json")["mix"]
    assert [own["backbone"] for own in mix["members"]] == [
        "intfloat/e5-small-v2",
        "cross-encoder/nli-deberta-v3-xsmall",
    ]
    assert (tmp_path / "demo" / "f1-under-shift.png").read_bytes().startswith(b"\x89PNG")


def test_the_tutorial(command, tmp_path, monkeypatch, capsys):
    """Its commands and code as printed, and those of the page on Python. The demo has tried the default size."""
    import pandas as pd

    from ctl_lightning.methods import lineup

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        lineup, "lineup_for", lambda *_: lineup.Lineup("it is quick", lineup.DEFAULT_BACKBONE)
    )
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    tutorial, in_python = (
        (REPOSITORY / "docs" / name).read_text("utf-8") for name in ("tutorial.md", "python.md")
    )
    exec(re.search(r"```python\n(.*?)```", tutorial, re.S)[1], {})
    said = {}
    for words in map(shlex.split, re.findall(r"^ctl-lightning (.+)$", tutorial, re.M)):
        if words[0] == "adapt":
            table = pd.read_csv("checkup/to-label.csv")
            table.assign(label=pd.read_csv("later.csv")["label"].where(table["wanted"])).to_csv(
                "checkup/to-label.csv", index=False
            )
        said[words[0]] = command(*words, *["--port=0"] * (words[0] == "serve")).out
    assert said.keys() >= {"train", "review", "serve", "monitor", "adapt"}
    ours, baseline = map(
        float,
        re.search(r"macro-F1 ([\d.]+), on 120 test texts. TF-IDF gets ([\d.]+\d)", said["train"]).groups(),
    )
    assert said["train"].startswith("Leak: ") and ours > 85 and baseline < 60
    assert {11, 51, 91} <= set(pd.read_csv("review/review.csv")["row"][:10])
    assert read_json("runs/second/adaptation.json")["labelled"] == 50
    exec(re.search(r"```python\n(.*?)```", in_python, re.S)[1], {})
    assert "The soup was cold." in capsys.readouterr().out


def test_no_class_uses_a_private_member_that_another_module_defines():
    """Ruff's SLF rule covers every other object, but not `self`."""
    foreign = {}
    for folder in ("ctl_lightning", "methods", "datamodules"):
        for path in (REPOSITORY / folder).rglob("*.py"):
            source = path.read_text("utf-8")
            used = set(re.findall(r"\b(?:self|cls|super\(\))\.(_[a-z]\w*)", source))
            own = re.findall(r"def (_\w+)|^    (_\w+)(?::| =)", source, re.M)
            stored = (
                n for n in ast.walk(ast.parse(source)) if isinstance(getattr(n, "ctx", None), ast.Store)
            )
            defined = {"".join(names) for names in own} | {getattr(node, "attr", "") for node in stored}
            foreign |= dict.fromkeys(used - defined, path.name)
    # Those of NamedTuple, argparse and Lightning.
    assert foreign.keys() <= {"_replace", "_option_string_actions", "_trainer"}, foreign
