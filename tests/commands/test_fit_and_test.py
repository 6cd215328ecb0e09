import csv
import shutil

import pytest
import torch
import yaml
from pytest import approx
from sklearn import metrics
from support import BUILT_IN, assert_same_weights, read_json, read_jsonl, small_fit

from ctl_lightning.core.registry import DATAMODULES
from ctl_lightning.runs.load import load_model
from ctl_lightning.store.configs import shipped_configs
from ctl_lightning.testing import check_datamodule

SPLITS = ["train", "id_90", "ood_70", "ood_50", "ood_30", "ood_10"]
RULES = {
    "Deconfound": "val_reweighted_loss",
    "GroupDRO": "val_worst_group_accuracy",
    "JTT": "val_worst_group_accuracy",
    "DFR": "last",
    "PoE": "val_accuracy",
}
SIZES = ["--data.train_per_class", 30, "--data.test_per_class", 10]


def validation_rows(run):
    with (run / "metrics.csv").open() as file:
        return [row for row in csv.DictReader(file) if row["val_loss"]]


def printed_config(command, *words):
    return yaml.safe_load(command("fit", *words, "--print_config").out)


@pytest.mark.parametrize("method", BUILT_IN)
@pytest.mark.slow
def test_results_equal_scikit_learn_and_the_best_epoch_by_its_own_rule_is_selected(
    command, trained, method, tmp_path
):
    run = shutil.copytree(trained(method), tmp_path / "run")
    table = command("test", "--ckpt_path", run).out
    command("splits", "--config", run / "config.yaml", "--output", tmp_path / "splits")
    results, model = read_json(run / "results.json"), load_model(run)
    assert (results["format"], results["method"], results["seed"], list(results["splits"])) == (
        3,
        method,
        1,
        SPLITS,
    )
    assert [line[:7].strip() for line in table.splitlines()[2:]] == [
        "train",
        "ID 90%",
        *(f"OOD {n}0%" for n in "7531"),
    ]

    for name in [*SPLITS, "val"]:
        rows = read_jsonl(tmp_path / "splits" / f"{name}.jsonl")
        labels, probabilities = (
            [int(row["label"]) for row in rows],
            model.predict_proba([row["text"] for row in rows]),
        )
        if name == "val":
            rule = RULES.get(method, "val_loss")
            epochs = validation_rows(run)[-2:]  # JTT's first stage comes before them
            pick = min if rule.endswith("loss") else max
            best = epochs[-1] if rule == "last" else pick(epochs, key=lambda row: float(row[rule]))
            assert metrics.log_loss(labels, probabilities) == approx(float(best["val_loss"]), abs=1e-5)
            assert (results["selection"]["rule"], results["selection"]["value"]) == (
                rule,
                None if rule == "last" else approx(float(best[rule])),
            )
        else:
            scores = results["splits"][name]
            assert scores["n"] == len(rows)
            assert scores["loss"] == approx(metrics.log_loss(labels, probabilities), abs=1e-5)
            assert scores["f1"] == approx(
                metrics.f1_score(labels, probabilities.argmax(1), average="macro"), abs=1e-6
            )


def test_fit_is_quiet_and_writes_only_the_run(command, backbone, tmp_path, monkeypatch, recwarn):
    monkeypatch.chdir(tmp_path)
    outcome = command(*small_fit("SFT", backbone), "--output", "run")
    assert outcome.out == ""
    assert {line.split()[0] for line in outcome.err.splitlines()} == {
        "Training",
        "Expected",
        "Epoch",
        "Selected",
    }
    assert [
        str(warning.message) for warning in recwarn if warning.category in (UserWarning, FutureWarning)
    ] == []
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert written == {
        f"run/{name}" for name in ("config.yaml", "best.ckpt", "last.ckpt", "metrics.csv", "status.json")
    }
    assert "optimizer_states" not in torch.load("run/best.ckpt", weights_only=True)


def test_another_rule_and_early_stopping(command, backbone, tmp_path):
    options = ["--model.selection", "val_f1", "--model.patience", 2, "--output", tmp_path]
    command(*small_fit("SFT", backbone, epochs=40), *options)
    scores = [float(row["val_f1"]) for row in validation_rows(tmp_path)]
    selection = load_model(tmp_path).record.selection
    assert (selection["rule"], selection["epoch"]) == ("val_f1", scores.index(max(scores)) + 1)
    assert len(scores) == selection["epoch"] + 2


def test_a_few_steps_are_validated_and_selected(command, backbone, tmp_path):
    command(*small_fit("CTL", backbone), "--trainer.max_steps", 2, "--output", tmp_path)
    selection = load_model(tmp_path).record.selection
    assert (selection["rule"], selection["step"]) == ("val_loss", 2)


@pytest.mark.slow
def test_a_moved_run_needs_no_backbone_and_finds_its_data(command, backbone, reviews, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(backbone, "encoder")
    shutil.copy(reviews["amazon"], "reviews.jsonl")
    data = ["--data", "SuffixShift", "--data.source", "reviews.jsonl", *SIZES]
    command(
        "fit",
        "--model",
        "CTL",
        "--model.backbone",
        "encoder",
        *data,
        "--trainer.max_epochs",
        1,
        "--output",
        "run",
    )
    table = command("test", "--ckpt_path", "run").out
    shutil.rmtree("encoder")
    shutil.move("run", "moved")
    (tmp_path / "alone").mkdir()
    shutil.copy("moved/best.ckpt", "alone/model.ckpt")
    monkeypatch.chdir("alone")
    assert (
        command("test", "--ckpt_path", "../moved").out
        == command("test", "--ckpt_path", "model.ckpt").out
        == table
    )
    assert "clean" in table
    loss = load_model("model.ckpt").record.selection["value"]
    assert float(command("validate", "--ckpt_path", "../moved").out.split()[-1]) == approx(loss, abs=1e-5)


@pytest.mark.slow
def test_other_data_is_scored_and_the_earlier_results_are_kept(command, trained, reviews, tmp_path):
    run = shutil.copytree(trained("SFT"), tmp_path / "run")
    command("test", "--ckpt_path", run)
    first = read_json(run / "results.json")
    tables = command("test", "--ckpt_path", run, "--data", "TextTable", "--data.test", reviews["yelp"]).out
    assert read_json(run / "results.json")["splits"]["test"]["n"] == 600
    assert read_json(run / f"results-{first['data_fingerprint']}.json") == first
    assert "confusion matrix" in tables


@pytest.mark.slow
def test_new_test_files_need_neither_the_training_file_nor_its_columns(command, backbone, reviews, tmp_path):
    train, run = shutil.copy(reviews["yelp"], tmp_path / "train.jsonl"), tmp_path / "run"
    data = ["--data", "TextTable", "--data.train", train, "--data.test_fraction", 0.1]
    command(
        "fit",
        "--model",
        "SFT0",
        "--model.backbone",
        backbone,
        *data,
        "--trainer.max_epochs",
        1,
        "--output",
        run,
    )
    (tmp_path / "other.csv").write_text("body,note,label\nvery great,a b,1\nvery bad,c d,0\nso dry,e f,0\n")
    command("test", "--ckpt_path", run, "--data.test", tmp_path / "other.csv", "--data.text_column", "body")
    assert read_json(run / "results.json")["splits"]["test"]["n"] == 3
    train.unlink()
    command("test", "--ckpt_path", run, "--data.test", reviews["amazon"])
    assert read_json(run / "results.json")["splits"]["test"]["n"] == 600


@pytest.mark.slow
def test_the_command_line_overrides_the_checkpoint_where_it_can(command, refusal, trained, tmp_path):
    losses = set()
    for options in (
        [],
        ["--model.num_samples", 1],
        ["--model.phi_source", "batch"],
        ["--model.max_length", 4],
    ):
        command("test", "--ckpt_path", trained("CTL"), *options, "--output", tmp_path / "results.json")
        losses.add(read_json(tmp_path / "results.json")["splits"]["ood_10"]["loss"])
    assert len(losses) == 4
    assert "fixed at 10" in refusal("test", "--ckpt_path", trained("CTL"), "--model.num_patches", 3)
    assert "holds CTL" in refusal("test", "--ckpt_path", trained("CTL"), "--model", "SFT")
    assert "bank holds 128" in refusal("test", "--ckpt_path", trained("CTL"), "--model.num_samples", 999)


@pytest.mark.slow
def test_a_runs_config_trains_the_same_model_again(command, trained, tmp_path):
    command("fit", "--config", trained("CTL") / "config.yaml", "--output", tmp_path)
    assert_same_weights(tmp_path / "best.ckpt", trained("CTL") / "best.ckpt")


@pytest.mark.parametrize("name", shipped_configs())
@pytest.mark.slow
def test_every_shipped_config_trains(command, backbone, reviews, name, tmp_path):
    corpora = {
        "amazon": ["--data.source", reviews["amazon"]],
        "yelp": ["--data.source", reviews["yelp"]],
        "source": ["--data.amazon", reviews["amazon"], "--data.yelp", reviews["yelp"]],
    }
    small = ["--model.backbone", backbone, *SIZES, "--trainer.max_epochs", 1]
    on_cpu = ["--trainer.accelerator", "cpu", "--trainer.devices", 1]
    start = ["fit", "--model", "SFT", "--data", "GrammarShift", "--config", name]
    command(*start, *corpora.get(name, []), *small, *on_cpu, "--output", tmp_path)
    command("test", "--ckpt_path", tmp_path)
    results, config = (
        read_json(tmp_path / "results.json"),
        yaml.safe_load(shipped_configs()[name].read_text()),
    )
    assert results["method"] == config.get("model", {}).get("class_path", "SFT")
    assert results["datamodule"] == config.get("data", {}).get("class_path", "GrammarShift")
    assert results["splits"]["ood_10"]["n"] == 20


@pytest.mark.parametrize("name", DATAMODULES.entries)
def test_datamodule_contract(name, reviews):
    sizes, files = (
        {"train_per_class": 50, "test_per_class": 20},
        {site: str(path) for site, path in reviews.items()},
    )
    arguments = {
        "SuffixShift": {"source": files["amazon"], **sizes},
        "SourceShift": files | sizes,
        "TextTable": {"train": files["yelp"], "test_fraction": 0.2},
    }
    check_datamodule(DATAMODULES.find(name)(**arguments.get(name, sizes)))


def test_the_defaults_are_the_papers(command):
    config = printed_config(command, "--config", "ctl", "--config", "amazon")
    model, data = config["model"]["init_args"], config["data"]["init_args"]
    assert (model["num_patches"], model["num_samples"], model["as_written"]) == (10, 20, True)
    assert (data["batch_size"], data["train_per_class"], data["test_per_class"]) == (128, 5000, 2000)
    assert (data["source"], config["trainer"]["max_epochs"]) == ("fancyzhx/amazon_polarity", 10)


def test_switching_the_method_drops_the_former_ones_defaults(command, tmp_path):
    complete = tmp_path / "sft0.yaml"
    complete.write_text(command("fit", "--config", "sft0", "--model.max_length", 33, "--print_config").out)
    switched = printed_config(command, "--config", complete, "--model", "CTL")["model"]["init_args"]
    assert (switched["lr"], switched["max_length"]) == (5e-5, 33)
    assert printed_config(command, "--config", "ctl", "--model", "SFT0")["model"]["init_args"]["lr"] == 5e-4
    assert printed_config(command, "--model.lr", 0.1, "--model=SFT0")["model"]["init_args"]["lr"] == 0.1


@pytest.mark.slow
def test_tensorboard_wandb_and_callbacks_join_ours_and_get_the_config(
    command, backbone, tmp_path, monkeypatch
):
    import wandb
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    for name in ("DIR", "CONFIG_DIR", "CACHE_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    trainer = {
        "logger": [
            {"class_path": "TensorBoardLogger", "init_args": {"save_dir": str(tmp_path / "board")}},
            {"class_path": "WandbLogger", "init_args": {"save_dir": str(tmp_path), "offline": True}},
        ],
        "callbacks": [
            "LearningRateMonitor",
            {"class_path": "ModelCheckpoint", "init_args": {"dirpath": str(tmp_path / "own")}},
        ],
        "log_every_n_steps": 1,
    }
    (tmp_path / "extra.yaml").write_text(yaml.safe_dump({"trainer": trainer}))
    run = tmp_path / "run"
    command(*small_fit("WISE", backbone), "--config", tmp_path / "extra.yaml", "--output", run)
    sent = wandb.run.config.as_dict()
    wandb.teardown()

    stored = yaml.safe_load((run / "config.yaml").read_text())
    assert (sent["data"], sent["model"], sent["seed_everything"]) == (stored["data"], stored["model"], 1)
    board = tmp_path / "board" / "lightning_logs" / "version_0"
    assert yaml.safe_load((board / "hparams.yaml").read_text())["data"] == stored["data"]
    logged = [event.value for event in EventAccumulator(str(board)).Reload().Scalars("val_loss")]
    assert logged == approx([float(row["val_loss"]) for row in validation_rows(run)])
    assert "lr-AdamW" in (run / "metrics.csv").read_text()
    assert_same_weights(next((tmp_path / "own").glob("*.ckpt")), run / "last.ckpt")
