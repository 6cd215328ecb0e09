import gc
import os

# The models are tiny, so more threads only get in each other's way. The GPU tests undo the second line.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("VISIBLE_GPUS", os.environ.get("CUDA_VISIBLE_DEVICES", "0"))
os.environ["CUDA_VISIBLE_DEVICES"] = ""

import pytest
from support import Outcome, as_sentence_encoder, small_fit, write_backbone, write_reviews

from ctl_lightning.cli import main


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that the workers finish together."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="module", autouse=True)
def _short_collections():
    """Walking the libraries' objects again and again took a tenth of the tests' time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """The folder of a tiny random encoder, by family."""
    root = tmp_path_factory.mktemp("backbones")
    return lambda family: str(
        root / family if (root / family).exists() else write_backbone(root / family, family)
    )


@pytest.fixture(scope="session")
def backbone(backbones):
    return backbones("bert")


@pytest.fixture(scope="session")
def sentence_encoder(backbone, tmp_path_factory):
    return as_sentence_encoder(backbone, tmp_path_factory.mktemp("sentences") / "encoder")


@pytest.fixture(scope="session")
def reviews(tmp_path_factory):
    """Files of made-up reviews, by site."""
    root = tmp_path_factory.mktemp("reviews")
    return {site: write_reviews(root / f"{site}.jsonl", site) for site in ("amazon", "yelp")}


@pytest.fixture(scope="session")
def trained(backbone, tmp_path_factory):
    """A finished run of a method, made once. Copy it before changing it."""
    root = tmp_path_factory.mktemp("runs")

    def run_of(method):
        main([*small_fit(method, backbone), "--output", str(root / method), "--resume"])
        return root / method

    return run_of


@pytest.fixture(scope="session")
def mix(sentence_encoder, backbones):
    """Auto's arguments for a mix of two tiny encoders."""
    return {
        "backbone": sentence_encoder,
        "entailment": backbones("deberta-v2"),
        "audit_backbone": sentence_encoder,
    }


@pytest.fixture(scope="session")
def mixed_run(mix, tmp_path_factory):
    """A saved mix that tells `good` from `bad`."""
    from support import opinions

    from ctl_lightning import Classifier

    texts, labels = opinions(300)
    folder = tmp_path_factory.mktemp("mixed") / "run"
    Classifier(method_args=mix, verbose=False).fit(texts, [("bad", "good")[own] for own in labels]).save(
        folder
    )
    return folder


@pytest.fixture
def command(capsys):
    """Runs the command line in this process, and expects the given exit code."""

    def run(*words, code=0):
        capsys.readouterr()
        try:
            main([str(word) for word in words])
            actual = 0
        except SystemExit as stop:
            actual = stop.code or 0
        outcome = Outcome(*capsys.readouterr())
        assert actual == code, outcome.err
        return outcome

    return run


@pytest.fixture
def refusal(command):
    """Expects exit 2 with one message, and returns the message."""

    def run(*words):
        outcome = command(*words, code=2)
        last_line = outcome.err.strip().splitlines()[-1]
        assert last_line.startswith("error: ")
        assert outcome.err.count("error: ") == 1
        assert outcome.out == ""
        return last_line

    return run
