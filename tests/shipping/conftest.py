import pytest
from shipping_samples import meals, written

from ctl_lightning import Classifier
from ctl_lightning.cli import main


@pytest.fixture(scope="session")
def meal_runs(backbone, tmp_path_factory):
    """A run by the name of what it knows, made once. The dish agrees with 90% of its labels."""
    root = tmp_path_factory.mktemp("meals")
    plain, grouped = (
        written(root / f"{len(own)}.jsonl", meals(3000, 0.9), *own) for own in (["label"], ["label", "group"])
    )
    (root / "dishes.yaml").write_text("- [pizza, sushi]\n")
    options = {
        "nothing": ["SFT", "--data.train", plain],
        "cues": ["Deconfound", "--data.train", plain, "--model.shortcuts", "[pizza, sushi]"],
        "groups": [
            "Deconfound",
            "--data.train",
            grouped,
            "--data.group_column=group",
            "--model.shortcuts=[]",
        ],
        "invariance": ["Deconfound", "--data.train", plain, "--model.invariances", root / "dishes.yaml"],
    }

    def run_of(name):
        if not (root / name).exists():
            words = ["fit", "--model", *options[name], "--model.backbone", backbone, "--model.lr=3e-3"]
            words += ["--data=TextTable", "--data.val_fraction=0.3", "--data.batch_size=64"]
            main([*map(str, words), "--trainer.max_epochs=3", f"--output={root / name}"])
        return root / name

    return run_of


@pytest.fixture(scope="session")
def judge(meal_runs):
    return Classifier.load(meal_runs("cues"))
