"""What needs real processes: signals, DDP, and an installed plug-in."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from pytest import approx
from support import (
    ACROSS_DEVICES,
    BUILT_IN,
    REPOSITORY,
    TEXTS,
    assert_same_weights,
    opinions,
    python,
    read_json,
    small_fit,
    write_backbone,
)

from ctl_lightning.runs.load import load_model

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


def environment(*paths):
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (HERE.parent, *paths)))}


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """The folder that pip installed the example plug-in into."""
    root = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(REPOSITORY / "examples" / "plugin", root / "source")
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--target",
        root / "site",
        source,
    )
    return root / "site"


@pytest.fixture(scope="module")
def without_dropout(tmp_path_factory):
    return write_backbone(
        tmp_path_factory.mktemp("plain"), "bert", hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0
    )


@pytest.fixture(scope="module")
def ddp_runs(backbone, without_dropout, plugin, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ddp")
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc_per_node",
        2,
    ]
    script = [HERE / "under_torchrun.py", backbone, without_dropout, folder, *BUILT_IN, "HardExamples"]
    python(*torchrun, *script, env=environment(plugin))
    return folder


@pytest.mark.skipif(os.name == "nt", reason="needs fork and SIGKILL")
def test_after_a_signal_a_fit_resumes_to_the_same_weights(backbone, trained, tmp_path):
    methods = ["SFT", "CTL", "Deconfound", "SWA"]  # every method is cut and resumed in two processes, below
    codes = json.loads(
        python(HERE / "kill_and_resume.py", backbone, tmp_path, *methods, env=environment()).out
    )
    assert codes == {f"{method}-SIGKILL": [-9, 0] for method in methods} | {"SFT-SIGTERM": [143, 0]}
    for name in codes:
        for checkpoint in ("best.ckpt", "last.ckpt"):
            assert_same_weights(tmp_path / name / checkpoint, trained(name.partition("-")[0]) / checkpoint)


@pytest.mark.parametrize("method", [*BUILT_IN, "HardExamples"])
def test_two_processes_resume_exactly(ddp_runs, method):
    for checkpoint in ("best.ckpt", "last.ckpt"):
        assert_same_weights(
            ddp_runs / f"{method}-whole" / checkpoint, ddp_runs / f"{method}-cut" / checkpoint
        )


@pytest.mark.parametrize("method", BUILT_IN)
def test_two_processes_score_as_one_does(command, ddp_runs, method, tmp_path):
    run = ddp_runs / f"{method}-whole"
    command("test", "--ckpt_path", run, "--output", tmp_path / "alone.json")
    alone, shared = read_json(tmp_path / "alone.json")["splits"], read_json(run / "results.json")["splits"]
    assert [scores["n"] for scores in shared.values()] == [80, 42, 42, 42, 42, 42]
    for name, scores in shared.items():
        assert (scores["confusion"], scores["loss"]) == (
            alone[name]["confusion"],
            approx(alone[name]["loss"]),
        )


@pytest.mark.parametrize("method", ACROSS_DEVICES)
def test_a_config_trains_the_same_model_on_one_device_and_on_two(
    command, ddp_runs, without_dropout, method, tmp_path
):
    # 80 examples: each step is shared 7 to 6, and the last 1 to 1.
    command(*small_fit(method, without_dropout), "--data.batch_size", 13, "--output", tmp_path)
    one, two = (load_model(run / "last.ckpt") for run in (tmp_path, ddp_runs / f"{method}-uneven"))
    np.testing.assert_allclose(one.predict_proba(TEXTS), two.predict_proba(TEXTS), atol=1e-4)


def test_a_cue_stays_erased_after_two_processes_resume(ddp_runs):
    model = load_model(ddp_runs / "Deconfound-cut")
    plain, cued, other = model.predict_proba(["the was great", "the Pizza was great", "the sushi was great"])
    assert cued == approx(plain, abs=1e-6)
    assert other != approx(plain, abs=1e-4)


def test_the_plugins_state_hears_from_both_processes(ddp_runs):
    checkpoint = torch.load(ddp_runs / "HardExamples-cut" / "last.ckpt", weights_only=True)
    assert len(checkpoint["optimizer_states"]) == 2
    assert checkpoint["ctl_lightning"]["training_state"]["running_loss"].ne(1).sum() == 80


def test_the_plugin_keeps_the_contract(plugin, tmp_path):
    code = f"from ctl_lightning.testing import check_method; check_method('HardExamples', {str(tmp_path)!r})"
    python("-c", code, env=environment(plugin))
    assert (tmp_path / "cut" / "best.ckpt").exists()


def test_lightning_starts_the_second_process_itself(backbone, ddp_runs, tmp_path):
    outcome = python(
        "-m",
        "ctl_lightning",
        *small_fit("CTL", backbone),
        "--trainer.devices",
        2,
        "--output",
        "run",
        cwd=tmp_path,
    )
    assert_same_weights(tmp_path / "run" / "best.ckpt", ddp_runs / "CTL-whole" / "best.ckpt")
    assert outcome.out == ""
    assert [line.split()[0] for line in outcome.err.splitlines()] == [
        "Training",
        "Expected",
        "Epoch",
        "Epoch",
        "Selected",
    ]


def test_broken_and_clashing_plugins_warn_and_stop_nothing(backbone, plugin, tmp_path):
    (tmp_path / "broken.py").write_text("raise RuntimeError('no driver')")
    (tmp_path / "rival.py").write_text("from ctl_lightning import methods\nclass SFT(methods.WISE): pass")
    info = tmp_path / "rival-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: rival\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[ctl_lightning.methods]\nBroken = broken:X\nSFT = rival:SFT\nAlias = rival:SFT\n"
    )
    fits = [[*small_fit(name, backbone, epochs=1), "--output", name] for name in ("SFT", "Alias")]
    code = f"from ctl_lightning.cli import main\nfor words in {[['list'], *fits]!r}: main(words)"
    outcome = python("-c", code, env=environment(tmp_path, plugin), cwd=tmp_path)
    assert "HardExamples  Give more weight" in outcome.out
    assert "warning: Cannot load the method Broken from rival: RuntimeError: no driver" in outcome.err
    assert "warning: Name clash: ctl-lightning and rival" in outcome.err
    paths = [
        torch.load(tmp_path / name / "best.ckpt")["ctl_lightning"]["record"]["class_path"]
        for name in ("SFT", "Alias")
    ]
    assert paths == ["ctl_lightning.methods.SFT", "rival.SFT"]


@pytest.mark.parametrize("name", ["few", "many"])
def test_two_processes_start_from_a_probe_and_read_windows(ddp_runs, name):
    texts, labels = opinions(100, seed=1)
    assert (load_model(ddp_runs / name).predict_proba(texts).argmax(1) == labels).mean() > 0.75


@pytest.mark.gpu
@pytest.mark.skipif(not (torch.version.cuda and shutil.which("nvidia-smi")), reason="there is no GPU")
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
def test_every_method_on_a_gpu(command, backbone, precision, tmp_path):
    gpu = ["--trainer.accelerator", "gpu", "--trainer.devices", "1"]
    commands = []
    for method in BUILT_IN:
        commands.append(
            [*small_fit(method, backbone), *gpu, "--trainer.precision", precision, "--output", method]
        )
        commands.append(["test", "--ckpt_path", method, *gpu])
    code = f"from ctl_lightning.cli import main\nfor words in {commands!r}: main(words)"
    python("-c", code, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": os.environ["VISIBLE_GPUS"]})
    for method in BUILT_IN:
        command("test", "--ckpt_path", tmp_path / method, "--output", tmp_path / "cpu.json")
        on_cpu, on_gpu = (
            read_json(tmp_path / name)["splits"]["ood_10"] for name in ("cpu.json", f"{method}/results.json")
        )
        assert on_gpu["loss"] == approx(on_cpu["loss"], abs=1e-3)
