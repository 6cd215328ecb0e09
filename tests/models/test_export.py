import os
import re
import shutil

import numpy as np
import onnxruntime
import pytest
from safetensors.torch import load_file
from support import BUILT_IN, TEXTS, load_method, python, read_json, small_fit
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from ctl_lightning import Classifier
from ctl_lightning.core.registry import METHODS
from ctl_lightning.export.weights import write_tokenizer, write_weights
from ctl_lightning.runs.load import load_model

pytestmark = pytest.mark.slow

LINEAR = ("SFT", "DFR", "Deconfound")
# An export takes seconds, so a method that predicts just as one of these does is left out.
EXPORTED = (*LINEAR, "CTL", "CTLN", "CTLC", "CTLPhi")


def onnx_probabilities(folder, texts, pairs=None, name="model.onnx"):
    inputs = AutoTokenizer.from_pretrained(folder)(
        texts, pairs, padding=True, truncation=True, return_tensors="np"
    )
    return onnxruntime.InferenceSession(folder / name).run(None, dict(inputs))[0]


def pipeline_probabilities(folder, inputs, labels):
    answers = pipeline("text-classification", str(folder))(inputs, truncation=True, top_k=None)
    return [
        [{entry["label"]: entry["score"] for entry in answer}[label] for label in labels]
        for answer in answers
    ]


def assert_the_export_erases_pizza(folder, model):
    cued = ["PIZZA the was great.", "the Pizza was great.", "the was great pizza."]
    plain, other = model.predict_proba(["the was great.", "the sushi was great."])
    assert np.abs(plain - other).max() > 1e-4
    np.testing.assert_allclose(onnx_probabilities(folder, cued), [plain] * 3, atol=1e-5)
    np.testing.assert_allclose(pipeline_probabilities(folder, cued, "01"), [plain] * 3, atol=1e-5)
    assert "pizza" in (folder / "README.md").read_text()


def test_every_way_to_predict_is_among_those_exported():
    forwards = {METHODS.find(name).forward for name in EXPORTED}
    assert [name for name in BUILT_IN if METHODS.find(name).forward not in forwards] == []


def assert_the_export_matches(folder, run):
    model = load_model(run)
    for texts in (TEXTS, TEXTS[:1], TEXTS[2:3], TEXTS * 9):
        np.testing.assert_allclose(onnx_probabilities(folder, texts), model.predict_proba(texts), atol=1e-5)
    assert read_json(folder / "config.json")["id2label"] == {"0": "0", "1": "1"}
    assert read_json(folder / "tokenizer_config.json")["model_max_length"] == 50
    if model.record.method == "Deconfound":
        assert_the_export_erases_pizza(folder, model)
    if model.record.method in LINEAR:
        np.testing.assert_allclose(
            pipeline_probabilities(folder, TEXTS, "01"), model.predict_proba(TEXTS), atol=1e-5
        )
    else:
        assert load_file(folder / "weights.safetensors").keys() == model.weights.keys()
        with pytest.raises((OSError, ValueError)):
            pipeline("text-classification", str(folder))


# The test of the card exports the other two.
@pytest.mark.parametrize("method", [name for name in EXPORTED if name not in ("SFT", "CTLC")])
def test_every_method_matches_predict(command, trained, method, tmp_path):
    command("export", "--ckpt_path", trained(method), "--output", tmp_path)
    assert_the_export_matches(tmp_path, trained(method))


@pytest.mark.parametrize(
    ("family", "pooling"),
    [
        ("bert", "cls"),
        ("distilbert", "pooler"),
        ("roberta", "mean"),
    ],
)
def test_pairs_on_each_family(command, backbones, family, pooling, tmp_path):
    labels = ["<b>no</b>", "a|b", "yes"]
    pairs = [(f"the pizza {n}", ("awful", "dry", "great")[n % 3]) for n in range(30)]
    classifier = Classifier(
        "SFT",
        backbone=backbones(family),
        max_epochs=1,
        lr=1e-2,
        max_length=30,
        method_args={"pooling": pooling, "text_prefix": "our " * (pooling == "mean")},
    )
    classifier.fit(pairs, labels * 10).save(tmp_path / "saved")
    folder = tmp_path / "export"
    command("export", "--ckpt_path", tmp_path / "saved", "--output", folder)
    seconds = ["is very good", "no", "not " * 50, "my", "great"]
    expected = classifier.predict_proba(list(zip(TEXTS, seconds, strict=True)))
    np.testing.assert_allclose(onnx_probabilities(folder, TEXTS, seconds), expected, atol=1e-5)
    inputs = [{"text": text, "text_pair": second} for text, second in zip(TEXTS, seconds, strict=True)]
    gap = 1e-4 if pooling == "mean" else 1e-5  # the pooling layer keeps a trace of its residual
    np.testing.assert_allclose(pipeline_probabilities(folder, inputs, labels), expected, atol=gap)
    assert r"&lt;b&gt;no&lt;/b&gt;, a\|b, yes" in (folder / "README.md").read_text()


def test_an_erased_cue_stays_erased_in_a_byte_level_export(command, backbones, tmp_path):
    command(*small_fit("Deconfound", backbones("roberta"), epochs=1), "--output", tmp_path / "run")
    command("export", "--ckpt_path", tmp_path / "run", "--output", tmp_path / "export")
    assert_the_export_erases_pizza(tmp_path / "export", load_model(tmp_path / "run"))


def test_the_card_int8_and_overwriting(command, refusal, backbone, trained, tmp_path):
    run, folder = shutil.copytree(trained("SFT"), tmp_path / "run"), tmp_path / "export"
    command("test", "--ckpt_path", run)
    command("export", "--ckpt_path", run, "--output", folder, "--quantize")
    card, scores = (folder / "README.md").read_text(), read_json(run / "results.json")["splits"]["ood_10"]
    assert f"| OOD 10% | 42 | {100 * scores['f1']:.1f} |" in card
    assert backbone not in card
    assert_the_export_matches(folder, run)
    full, int8 = (onnx_probabilities(folder, TEXTS, name=name) for name in ("model.onnx", "model.int8.onnx"))
    assert 0 < np.abs(full - int8).max() < 0.1

    without_us = "import sys; sys.modules['ctl_lightning'] = None\n"
    printed = python(
        "-c", without_us + "".join(re.findall(r"```python\n(.*?)```", card, re.S)), cwd=folder
    ).out
    label = str(load_model(run).predict_proba(["a text"]).argmax())
    assert printed.startswith(f"{label}\n[{{'label': '{label}'")

    assert "--overwrite" in refusal("export", "--ckpt_path", run, "--output", folder)
    command(*small_fit("CTLC", backbone), "--output", tmp_path / "other")
    shutil.copy(run / "results.json", tmp_path / "other")
    assert (
        "no test results"
        in command("export", "--ckpt_path", tmp_path / "other", "--output", folder, "--overwrite").err
    )
    assert not {"model.int8.onnx", "model.safetensors"} & {path.name for path in folder.iterdir()}
    assert_the_export_matches(folder, tmp_path / "other")


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
def test_an_export_without_a_pooler_answers_in_float16(command, backbones, family, tmp_path):
    command(*small_fit("SFT", backbones(family)), "--model.pooling", "cls", "--output", tmp_path)
    model = load_method(tmp_path).as_model()
    write_weights(model, tmp_path / "export")
    write_tokenizer(model.members[0], tmp_path / "export")
    inputs = AutoTokenizer.from_pretrained(tmp_path / "export")(
        TEXTS[:3], padding=True, truncation=True, return_tensors="pt"
    )
    half = AutoModelForSequenceClassification.from_pretrained(tmp_path / "export", dtype="float16")
    answers = half(**inputs).logits.float().softmax(1).detach()
    np.testing.assert_allclose(answers, model.predict_proba(TEXTS[:3]), atol=5e-3)


def test_a_tokenizer_with_no_pad_token_exports(command, backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "backbone")
    AutoTokenizer.from_pretrained(folder, pad_token=None).save_pretrained(folder)
    command(*small_fit("SFT", folder, epochs=1), "--output", tmp_path / "run")
    model = load_model(tmp_path / "run")
    assert "pad_token" not in model.members[0].tokenizer.special_tokens
    command("export", "--ckpt_path", tmp_path / "run", "--output", tmp_path / "export")
    np.testing.assert_allclose(
        onnx_probabilities(tmp_path / "export", TEXTS), model.predict_proba(TEXTS), atol=1e-5
    )


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
@pytest.mark.parametrize("room", [1_000, 20_000, 50_000], ids=["tokenizer", "weights", "graph"])
def test_a_full_disk_gets_one_message_and_leaves_nothing(refusal, trained, room, tmp_path):
    import resource

    run, limits = trained("SFT"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        message = refusal("export", "--ckpt_path", run, "--output", tmp_path / "export")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in message
    assert list(tmp_path.iterdir()) == []
