"""The package as a new user gets it."""

import ast
import os
import re
import shlex
import shutil
import zipfile

import pytest
from support import REPOSITORY, python, read_json

import ctl_lightning
from ctl_lightning import datamodules, methods, testing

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


def test_the_tutorial(command, backbone, tmp_path, monkeypatch, capsys):
    """Its commands and code as printed, on a spreadsheet of the same form and a tiny encoder."""
    import openpyxl
    from support import review_rows

    monkeypatch.chdir(tmp_path)
    book = openpyxl.Workbook()
    for row in [
        ("Review", "Liked"),
        *((row["text"], float(row["label"])) for row in review_rows("yelp", 40)),
    ]:
        book.active.append(row)
    book.save("Restaurant_Reviews.xlsx")
    tutorial = (REPOSITORY / "docs" / "tutorial.md").read_text(encoding="utf-8")
    lines = re.findall(r"^ctl-lightning (.+)$", tutorial.replace("\\\n", ""), re.M)
    for words in map(shlex.split, lines):
        command(*words, *(["--model.backbone", backbone] if words[0] == "fit" else []))
    assert {"inspect", "fit", "test", "predict", "export"} <= {line.split()[0] for line in lines}
    in_python = (REPOSITORY / "docs" / "python.md").read_text(encoding="utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", tutorial + in_python, re.S):
        exec(code.replace("sentence-transformers/all-MiniLM-L6-v2", backbone), names)
        assert capsys.readouterr().out


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (ctl_lightning, "Audit Checkup Classifier Example Explanation UserError audit"),
        (
            methods,
            "Batch CTL CTLC CTLN CTLPhi DFR Deconfound Encoded GroupDRO Inputs JTT MMD Method PoE "
            "SFT SFT0 SWA Split WISE",
        ),
        (datamodules, "DataModule GrammarShift Simulator SourceShift SuffixShift TextTable"),
        (testing, "check_datamodule check_method"),
    ],
)
def test_the_public_names(module, names):
    assert sorted(module.__all__) == names.split()
    assert all(getattr(module, name).__doc__ for name in module.__all__)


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
