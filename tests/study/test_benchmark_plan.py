"""From a suite file to cells: ids, shards, order and mistakes. Nothing here trains."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from ctl_lightning.store.configs import shipped_suites
from ctl_lightning.study.benchmark import pool
from ctl_lightning.study.benchmark.cells import cells_of
from ctl_lightning.study.benchmark.contents import Contents
from ctl_lightning.study.benchmark.plan import Choice, id_of, with_earlier_ids
from ctl_lightning.study.benchmark.suite import read_suite
from ctl_lightning.study.folder import BenchmarkFolder

BASE = {"seeds": [1], "methods": {"SFT": "SFT"}, "data": {"grammar": "GrammarShift"}}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(**changes):
    Path("suite.yaml").write_text(yaml.safe_dump(BASE | changes, sort_keys=False))
    return "suite.yaml"


def cells(**changes):
    return cells_of(read_suite(written(**changes)), Contents(), runs_here=False)


def only_id(**changes):
    (cell,) = cells(**changes)
    return cell.id


def sft(**arguments):
    return {"class_path": "SFT", "init_args": arguments}


def suffix(source):
    return {"reviews": {"class_path": "SuffixShift", "init_args": {"source": source}}}


@pytest.mark.parametrize(
    "changes",
    [
        {"methods": {"renamed": "ctl_lightning.methods.sft.SFT"}},
        {"model": {"lr": "5e-5"}},
        {"grid": {"lr": [5e-5]}},
        {"trainer": {"accelerator": "gpu", "enable_progress_bar": False, "logger": False, "devices": [3]}},
        {"trainer": {"max_epochs": 10, "accumulate_grad_batches": 1, "devices": "1"}},
    ],
)
def test_spelling_and_place_leave_the_id_alone(changes):
    assert only_id(**changes) == only_id()


@pytest.mark.slow
def test_whatever_changes_the_result_changes_the_id():
    changes = [
        {},
        {"seeds": [2]},
        {"methods": {"SFT": "WISE"}},
        {"model": {"selection": "last"}},
        {"trainer": {"max_epochs": 3}},
        {"trainer": {"devices": 2}},
        {"trainer": {"precision": "bf16-mixed"}},
        {"methods": {"SFT": {"class_path": "SFT", "data": {"train_correlation": 0.5}}}},
    ]
    assert len({only_id(**change) for change in changes}) == len(changes)


def test_files_count_by_their_content(backbone):
    for name in ("a.csv", "b.csv"):
        Path(name).write_text("text,label\ngood,1\n")
    shutil.copytree(backbone, "moved")
    Path("moved/.DS_Store").touch()
    first = only_id(data=suffix("a.csv"), model={"backbone": backbone})
    assert only_id(data=suffix("b.csv"), model={"backbone": "moved"}) == first
    Path("b.csv").write_text("text,label\ngood,0\n")
    assert only_id(data=suffix("b.csv"), model={"backbone": "moved"}) != first
    Path("moved/config.json").write_text("{}")
    assert only_id(data=suffix("a.csv"), model={"backbone": "moved"}) != first


def test_a_new_argument_keeps_finished_cells_and_a_new_default_does_not():
    folder, (now,) = BenchmarkFolder("out"), cells()

    def finish(settings):
        folder.cell(id_of(settings)).mkdir(parents=True)
        (folder.cell(id_of(settings)) / "results.json").write_text(
            json.dumps({"format": 1, "settings": settings})
        )
        return id_of(settings)

    finish(now.settings | {"model.warmup": 0.1})
    assert with_earlier_ids([now], folder) == [now]
    before = finish({key: value for key, value in now.settings.items() if key != "model.warmup"})
    assert with_earlier_ids([now], folder)[0].id == before != now.id
    changed = cells(model={"warmup": 0.2})
    assert with_earlier_ids(changed, folder) == changed


def test_overrides_only_and_grids():
    found = cells(
        model={"lr": 0.1, "max_length": 10, "warmup": 0.1},
        trainer={"max_epochs": 2},
        methods={
            "a": sft(lr=0.2, max_length=20) | {"trainer": {"max_epochs": 3}, "data": {"batch_size": 7}},
            "b": {"class_path": "WISE", "only": ["x"]},
        },
        data={"x": "GrammarShift", "y": {"class_path": "GrammarShift", "model": {"max_length": 30}}},
        grid={"b": {"alpha": ["1e-1", 1]}},
    )
    assert [(c.data, c.method, c.grid) for c in found] == [
        ("x", "a", {}),
        ("x", "b", {"alpha": 0.1}),
        ("x", "b", {"alpha": 1.0}),
        ("y", "a", {}),
    ]
    keys = ("model.lr", "model.max_length", "model.warmup", "trainer.max_epochs", "data.batch_size")
    assert [[c.settings[key] for key in keys] for c in (found[0], found[1], found[3])] == [
        [0.2, 20, 0.1, 3, 7],
        [0.1, 10, 0.1, 2, 128],
        [0.2, 30, 0.1, 3, 7],
    ]


@pytest.mark.parametrize("count", [2, 3, 7])
def test_shards_split_the_cells(count):
    every = cells(methods={"a": "SFT", "b": "CTL", "a again": "SFT"}, seeds=[1, 2, 3])
    suite = read_suite("suite.yaml")
    shards = [Choice(suite, [], [], [], f"{i}/{count}").among(every) for i in range(1, count + 1)]
    assert sorted(cell.id for shard in shards for cell in shard) == sorted(cell.id for cell in every)
    sizes = [len({cell.id for cell in shard}) for shard in shards]
    assert sum(sizes) == 6 and max(sizes) - min(sizes) <= 1


def test_workers_share_the_cores_and_spread_over_the_visible_gpus(monkeypatch):
    def each(name):
        return [environment.get(name) for environment in pool.environments(3)]

    assert each("CUDA_VISIBLE_DEVICES") == [None] * 3
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    assert each("CUDA_VISIBLE_DEVICES") == ["5", "3", "5"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert each("CUDA_VISIBLE_DEVICES") == ["0", "1", "0"]
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(7), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert each("OMP_NUM_THREADS") == ["4"] * 3
    monkeypatch.delenv("OMP_NUM_THREADS")
    assert each("OMP_NUM_THREADS") == ["2"] * 3


def test_a_dry_run_needs_no_data_and_writes_nothing(command):
    suite = written(
        data=suffix("${data_dir}/a.csv") | BASE["data"], methods={"a, b": "SFT", "c": "CTL"}, seeds=[1, 2]
    )
    outcome = command(
        "benchmark", "-c", suite, "--dry_run", "--output", "out", "--methods", "a, b", "--seeds", 2
    )
    rows = [" ".join(line.split()[:6]) for line in outcome.out.splitlines()[2:]]
    assert rows == ["reviews a, b 2 no data", "grammar a, b 2 to run"]
    assert "--data_dir" in outcome.err
    assert [path.name for path in Path().iterdir()] == [suite]


@pytest.mark.parametrize(
    ("changes", "words", "expected"),
    [
        ({"seed": [1]}, [], "Did you mean seeds?"),
        ({"seeds": 3}, [], "such as [1, 2, 3]"),
        ({"seeds": [1, 1]}, [], "twice"),
        ({"format": 99}, [], "newer"),
        ({"baseline": "sft"}, [], "Did you mean SFT?"),
        ({"methods": ["SFT"]}, [], "`name: value` pairs"),
        ({"methods": {False: "SFT"}}, [], "quotes"),
        ({"methods": {"a": "WISSE"}}, [], "Did you mean WISE?"),
        ({"methods": {"a": "no_such.Class"}}, [], "Cannot load"),
        ({"methods": {"a": sft() | {"only": ["gramar"]}}}, [], "Did you mean grammar?"),
        ({"methods": {"a": sft() | {"only": []}}}, [], "nothing to run"),
        (
            {"methods": {"SFT": "SFT", "a": sft(lrr=1)}},
            ["--methods", "SFT"],
            "a on grammar: SFT has no option",
        ),
        ({"model": {"lr": "fast"}}, [], "model.lr cannot be fast"),
        ({"model": {"lr": -1}}, [], "lr must be above 0"),
        ({"model": {"backbone": "./gone"}}, [], "./gone does not exist"),
        ({"trainer": {"max_epoch": 1}}, [], "Did you mean trainer.max_epochs?"),
        ({"trainer": {"max_epochs": 0}}, [], "no step to train"),
        ({"trainer": {"accelerator": "tpu"}}, [], "torch_xla"),
        ({"grid": {"lr": 0.1}}, [], "a list of the values"),
        ({"grid": {"SFTT": {"lr": [0.1]}}}, [], "Did you mean SFT?"),
        ({"sweeps": {"K": {"split": "ood_10", "data": {1: "gramar"}}}}, [], "Did you mean grammar?"),
        ({"data": suffix("suite.yml")}, [], "Did you mean suite.yaml?"),
        ({"data": suffix("${data_dir}/a.csv")}, [], "Add --data_dir"),
        ({"data": suffix("${HOME}/a.csv")}, [], "only placeholder"),
        ({}, ["--data", "gramar"], "Did you mean grammar?"),
        ({}, ["--seeds", "2"], "Choose from 1"),
        ({}, ["--shard", "0/2"], "from 1 to N"),
        ({}, ["--workers", "0"], "1 or more"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(refusal, changes, words, expected):
    assert expected in refusal("benchmark", "--config", written(**changes), "--output", "out", *words)
    assert not Path("out").exists()


def test_a_repeated_name_is_refused(refusal):
    Path("suite.yaml").write_text("seeds: [1]\ndata: {g: GrammarShift}\nmethods:\n  a: SFT\n  a: CTL\n")
    assert "Line 5 repeats the key 'a'" in refusal("benchmark", "--config", "suite.yaml", "--dry_run")


def test_a_report_of_the_user_s_own_is_not_replaced(refusal):
    Path("report.md").write_text("mine")
    assert "report.md" in refusal("benchmark", "--config", written(), "--output", ".")


def test_list_shows_the_suites(command):
    shown = command("list").out.partition("Suites")[2]
    first_line = shipped_suites()["paper"].read_text(encoding="utf-8").splitlines()[0]
    assert first_line.removeprefix("# ") in shown
