"""Running suites: equal to `fit` and `test`, resumable, and safe from what a cell or a signal does."""

import csv
import gzip
import multiprocessing
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
import yaml
from support import assert_same_weights, read_json, read_jsonl

from ctl_lightning.cli import main
from ctl_lightning.study import report
from ctl_lightning.study.benchmark import pool

pytestmark = pytest.mark.slow

SIZES = {"train_per_class": 50, "test_per_class": 20, "batch_size": 45, "test_correlations": [0.1]}
PLUG_IN = '''
import os, signal, time
from pathlib import Path
from ctl_lightning.core.console import log
from ctl_lightning.methods import SFT

HERE = Path(__file__).parent

class Noted(SFT):
    """Notes each fit, and then does what a file beside it says."""

    def __init__(self, name: str = "", **kwargs):
        super().__init__(**kwargs)

    def prepare(self, train, val):
        name = self.hparams["name"]
        with (HERE / "fits").open("a") as file:
            print(name, self.seed, os.getpid(), file=file)
        log.warning("The data is odd.")
        if (HERE / f"{name}.raises").exists():
            raise ZeroDivisionError("no luck")
        if (HERE / f"{name}.dies").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if (HERE / f"{name}.hangs").exists():
            time.sleep(600)
        if (HERE / f"{name}.edits").exists():
            Path((HERE / f"{name}.edits").read_text()).write_text("other")
'''


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    monkeypatch.setattr(report, "write_report", lambda folder: f"report of {folder.name}")


@pytest.fixture
def forking(monkeypatch):
    """A spawned worker spends seconds on importing torch, so most tests fork theirs."""
    if sys.platform == "linux":
        monkeypatch.setattr(pool, "_CONTEXT", multiprocessing.get_context("fork"))


@pytest.fixture
def plug_in(tmp_path, monkeypatch, forking):
    """The module's folder. Only workers run its hooks."""
    folder = tmp_path / "plug_in"
    folder.mkdir()
    (folder / "noted.py").write_text(PLUG_IN)
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("noted", None)


@pytest.fixture
def benchmark(tmp_path, backbone, reviews):
    """The command line for a suite of these methods."""

    def words(methods, **changes):
        suite = {
            "seeds": [1],
            "trainer": {"max_epochs": 1},
            "model": {"backbone": backbone, "lr": 0.005},
            "methods": methods,
            "data": drawn_from(reviews["amazon"]),
        }
        (tmp_path / "suite.yaml").write_text(yaml.safe_dump(suite | changes, sort_keys=False))
        return ["benchmark", "--config", str(tmp_path / "suite.yaml"), "--output", str(tmp_path / "out")]

    return words


def drawn_from(source):
    return {"reviews": {"class_path": "SuffixShift", "init_args": SIZES | {"source": str(source)}}}


def noted(name, **arguments):
    return {"class_path": "noted.Noted", "init_args": {"name": name, **arguments}}


def fits(plug_in):
    path = plug_in / "fits"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def cell(out, method, seed=1):
    (id,) = [
        c["id"] for c in read_json(out / "suite.json")["cells"] if (c["method"], c["seed"]) == (method, seed)
    ]
    return out / "cells" / id


def test_the_precision_option_gives_the_cells_of_a_suite_that_states_it(benchmark, command):
    def listing(precision, *options):
        trainer = {"max_epochs": 1, "precision": precision}
        return command(*benchmark({"SFT": "SFT"}, trainer=trainer), "--dry_run", *options).out

    assert listing("32-true", "--precision", "bf16-mixed") == listing("bf16-mixed") != listing("32-true")


def test_a_cell_equals_fit_and_test_whatever_ran_before_it(benchmark, command, tmp_path, reviews):
    methods = {
        "before": {"class_path": "SWA", "trainer": {"deterministic": True}},
        "first": {"class_path": "CTL", "init_args": {"selection": "last"}},
        "second": {"class_path": "CTL", "init_args": {"selection": "val_accuracy"}},
    }
    data = drawn_from(reviews["amazon"])
    words = benchmark(methods, data=data, seeds=[2], trainer={"max_epochs": 3})
    outcome = command(*words, "--keep_weights")
    assert outcome.out == "report of out\n"
    assert "3 of 3 cell(s) on 1 worker(s)" in outcome.err
    assert "[1/3] before on reviews, seed 2" in outcome.err

    ours, run = cell(tmp_path / "out", "second", 2), tmp_path / "run"
    backbone = yaml.safe_load((tmp_path / "suite.yaml").read_text())["model"]["backbone"]
    command(
        *("fit", "--model", "CTL", "--model.backbone", backbone, "--model.lr", 0.005, "--seed_everything", 2),
        *(
            "--data",
            yaml.safe_dump(data["reviews"]),
            "--trainer.max_epochs",
            3,
            "--config",
            "{trainer: {devices: 1}}",
        ),
        *("--model.selection", "val_accuracy"),
        *("--output", run),
    )
    command("test", "--ckpt_path", run)
    expected, results = read_json(run / "results.json"), read_json(ours / "results.json")
    assert {key: results[key] for key in expected} == expected
    assert results["selection"]["epoch"] < 3, "the two rules must pick different weights"
    assert results["validation"]["accuracy"] == results["selection"]["value"]
    assert (ours / "log.txt").read_text().count("Epoch 3: validation loss") == 1
    assert_same_weights(ours / "best.ckpt", run / "best.ckpt")
    assert (ours / "metrics.csv").read_text() == (run / "metrics.csv").read_text()
    assert yaml.safe_load((ours / "config.yaml").read_text()) == yaml.safe_load(
        (run / "config.yaml").read_text()
    )
    with (run / "metrics.csv").open() as file:
        last_loss = [row["val_loss"] for row in csv.DictReader(file) if row["val_loss"]][-1]
    last = read_json(cell(tmp_path / "out", "first", 2) / "results.json")
    assert last["validation"]["loss"] == pytest.approx(float(last_loss))

    command("test", "--ckpt_path", ours)
    assert read_json(ours / "test.json")["splits"] == expected["splits"]
    assert read_json(ours / "results.json") == results

    command("splits", "--config", ours / "config.yaml", "--output", tmp_path / "splits")
    with gzip.open(ours / "predictions.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "ood_10"]
    examples = read_jsonl(tmp_path / "splits" / "ood_10.jsonl")
    assert [(r["label"], r["group"]) for r in rows] == [(e["label"], e["group"]) for e in examples]
    hits = sum(row["prediction"] == row["label"] for row in rows)
    assert hits / len(rows) == pytest.approx(expected["splits"]["ood_10"]["accuracy"])
    from ctl_lightning.runs.load import load_model

    probabilities = load_model(run).predict_proba([example["text"] for example in examples])
    assert [float(row["p_1"]) for row in rows] == pytest.approx(probabilities[:, 1], abs=1e-4)


def test_failures_cost_only_their_cell_and_are_tried_again(benchmark, command, plug_in, tmp_path):
    out, words = tmp_path / "out", benchmark({name: noted(name) for name in "abcd"})
    (plug_in / "a.raises").touch()
    (plug_in / "b.dies").touch()
    outcome = command(*words, code=1)
    assert "a on reviews, seed 1 FAILED: ZeroDivisionError: no luck" in outcome.err
    assert "b on reviews, seed 1 FAILED: Its process died" in outcome.err
    assert outcome.err.count("The data is odd.") == 1
    assert "Traceback" in (cell(out, "a") / "error.txt").read_text()
    assert [(cell(out, name) / "results.json").exists() for name in "abcd"] == [False, False, True, True]
    a, b, c, d = (fit[2] for fit in fits(plug_in))
    assert a != b != c == d, "one process runs cell after cell, until it crashes"
    states = [line.split()[3] for line in command(*words, "--dry_run").out.splitlines()[2:]]
    assert states == ["failed", "failed", "finished", "finished"]

    (plug_in / "a.raises").unlink()
    (plug_in / "b.dies").unlink()
    assert "[4/4]" in command(*words, "--workers", 2).err
    assert sorted(fit[0] for fit in fits(plug_in)[4:]) == ["a", "b"]
    assert "nothing to run" in command(*words).err
    assert not [*out.rglob("error.txt"), *out.rglob("*.ckpt"), *out.rglob(".partial*")]


def test_a_copied_shard_counts_and_the_rest_runs_seed_by_seed(benchmark, command, plug_in, tmp_path):
    words = benchmark({"a": noted("a"), "b": noted("b"), "a again": noted("a")}, seeds=[5, 3])
    command(*words[:-1], tmp_path / "other", "--shard", "1/4")
    shutil.copytree(tmp_path / "other", tmp_path / "out", dirs_exist_ok=True)
    command(*words)
    assert [fit[:2] for fit in fits(plug_in)] == [["a", "5"], ["b", "5"], ["a", "3"], ["b", "3"]]
    assert len(read_json(tmp_path / "other" / "suite.json")["cells"]) == 6
    assert "4 of 4 cell(s) are finished" in command(*words).err


def test_data_that_changes_meanwhile_fails_its_cell(benchmark, command, plug_in, tmp_path, reviews):
    source = shutil.copy(reviews["amazon"], tmp_path)
    (plug_in / "a.edits").write_text(source)
    data = drawn_from(source)
    assert "changed while the benchmark ran" in command(*benchmark({"a": noted("a")}, data=data), code=1).err


def test_a_failing_report_loses_nothing(benchmark, command, tmp_path, monkeypatch, forking):
    monkeypatch.setattr(report, "write_report", lambda folder: 1 / 0)
    assert "report could not be written" in command(*benchmark({"SFT": "SFT"}), code=1).err
    assert (cell(tmp_path / "out", "SFT") / "results.json").exists()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads /proc")
@pytest.mark.parametrize(
    ("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)], ids=str
)
def test_workers_end_with_the_command(benchmark, plug_in, sent, code):
    words = benchmark({"a": noted("a")}, seeds=[1, 2])
    (plug_in / "a.hangs").touch()

    def run():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        main([*words, "--workers", "2"])

    parent = multiprocessing.get_context("fork").Process(target=run)
    parent.start()
    try:
        until(lambda: len(fits(plug_in)) == 2)
        workers = {fit[2] for fit in fits(plug_in)}
        assert len(workers) == 2 and all(map(is_running, workers))
        os.kill(parent.pid, sent)
        until(lambda: parent.exitcode is not None and not any(map(is_running, workers)))
        assert parent.exitcode == code
    finally:
        parent.kill()
