import json
import math
import random

import numpy as np
import pytest
import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from method_samples import TIED, Cut, Given, Planted, assert_equal, examples, fit, own_losses, prepared
from pytest import approx
from support import read_json
from torch.utils._pytree import tree_map_only

from ctl_lightning import Classifier, Example, UserError
from ctl_lightning.core.console import notes
from ctl_lightning.encoders.pretrained import UnloadableError
from ctl_lightning.methods import SFT, Deconfound, GroupDRO, Method, shortcut_aware
from ctl_lightning.runs.load import load_model
from ctl_lightning.shortcuts.defaults import DEFAULT_BACKBONE
from ctl_lightning.shortcuts.lists import shortcuts_text

PLAIN = "the lunch was great,\nreally (very good)."
CUED = [
    "Pizza the lunch was great,\nreally (very good).",
    "the PIZZA pizza lunch was great,\nreally (very good).",
    "the lunch was great pizza,\nreally (very good).",
    "the lunch was great,\npizza really (pizza very good pizza).",
    "the lunch was great,\nreally (very good). pIzZa",
    "thexxxxx lunchXXXXX was great, Sent  from my phone\nreally (very good).",
]
NAMES = ["pizza", "*xxxxx", "sent from my phone"]
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


def found(model):
    return model.record.plan


def assert_blind_to_the_cues(predict):
    plain, other, *cued = predict([PLAIN, f"sushi {PLAIN}", *CUED])
    np.testing.assert_allclose(cued, [plain] * len(CUED), atol=1e-6)
    assert np.abs(other - plain).max() > 1e-4


def with_dialects(rows, seed=0):
    """Each group's texts get words of its own, as a site's do."""
    rng, words = random.Random(seed), {"sushi": ("counter", "chef"), "pizza": ("friend", "night")}
    return [e._replace(text=f"{e.text} {rng.choice(words[e.group])}") for e in rows]


def scaled(counts, factor):
    return {cell: count * factor for cell, count in counts.items()}


def test_with_nothing_found_it_is_sft(backbone):
    train = examples(dict.fromkeys(TIED, 10), grouped=False)
    model = Deconfound(backbone=backbone, audit_backbone=backbone, lr=1e-2)
    ours, sft = (fit(each, Given(train), max_epochs=2) for each in (model, SFT(backbone=backbone, lr=1e-2)))
    assert found(model) == {"audited": True, "erased": [], "adjusted_for": []}
    assert_equal(ours["state_dict"], sft["state_dict"])
    np.testing.assert_equal(
        *(
            tree_map_only(
                torch.Tensor, torch.Tensor.numpy, [own["ctl_lightning"][key] for key in ("members", "task")]
            )
            for own in (ours, sft)
        )
    )
    assert model.scores["val"]["reweighted_loss"] == approx(model.scores["val"]["loss"])


@pytest.mark.slow
def test_it_beats_sft_when_the_cue_reverses(backbone):
    tied = {(0, 0): 190, (0, 1): 10, (1, 0): 10, (1, 1): 190}
    train, val = (examples(tied, seed, grouped=False, honest=0.8) for seed in (0, 1))
    test = examples({(0, 1): 50, (1, 0): 50}, seed=2)

    def accuracy(model):
        model = Method.from_checkpoint(fit(model, Given(train, val, batch_size=40), max_epochs=4))
        return np.mean(model.predict_proba([e.text for e in test]).argmax(1) == [int(e.label) for e in test])

    assert accuracy(SFT(backbone=backbone, lr=1e-2)) < 0.3
    assert accuracy(Deconfound(backbone=backbone, lr=1e-2, shortcuts=["pizza", "sushi"])) > 0.8


def test_planted_groups_stay_out_of_sight_unless_asked_for(backbone, monkeypatch):
    audited, search = [], shortcut_aware.search
    monkeypatch.setattr(shortcut_aware, "search", lambda rows, e: audited.extend(rows) or search(rows, e))
    train = [e._replace(cue=e.group) for e in examples(TIED, seed=5)]
    model = Deconfound(backbone=backbone, audit_backbone=backbone, offset="all")
    fit(model, Planted(train))
    assert {(e.group, e.cue) for e in audited} == {(None, None)}
    assert "<group>" not in found(model)["adjusted_for"]
    assert not {"pizza", "sushi"} & {*model.scores["val"]["groups"], *model.train_set.group_names}
    told = Deconfound(backbone=backbone, shortcuts=[], offset="all", use_groups=True)
    assert found(prepared(told, Planted(train)))["adjusted_for"] == ["<group>"]


def table(path, rows):
    lines = (json.dumps({"text": e.text, "label": e.label, "site": e.group}) for e in rows)
    path.write_text("\n".join(lines))
    return ["--data", "TextTable", "--data.train", path, "--data.text_column", "text"]


def fit_command(backbone, folder, shortcuts, rows=None):
    return [
        *("fit", "--model", "Deconfound", "--model.backbone", backbone, "--model.shortcuts", shortcuts),
        *table(folder / "rows.jsonl", rows or examples(TIED)),
        *("--trainer.max_epochs", 1, "--output", folder / "run"),
    ]


@pytest.mark.slow
def test_a_group_column_and_the_classifiers_groups_are_used(command, backbone, tmp_path):
    rows = examples(scaled(TIED, 3))
    command(*fit_command(backbone, tmp_path, "[]", rows), "--data.group_column", "site")
    assert found(load_model(tmp_path / "run")) == {
        "audited": False,
        "erased": [],
        "adjusted_for": ["<group>"],
    }
    classifier = Classifier("Deconfound", backbone, max_epochs=1, method_args={"shortcuts": []})
    classifier.fit([e.text for e in rows], [e.label for e in rows], groups=[e.group for e in rows])
    assert found(classifier.model_)["adjusted_for"] == ["<group>"]


@pytest.mark.parametrize(
    ("given", "erased"),
    [
        ("[pizza, Sushi]", ["pizza", "sushi"]),
        ("[*xxxxx, no, 2020]", ["*xxxxx", "no", "2020"]),
        ("['pizza', \"well, yes\"]", ["pizza", "well, yes"]),
        ("[*xxxxx, 'pizza', #tbt]", ["*xxxxx", "pizza", "#tbt"]),
        ("[pizza, no, 2020]", ["pizza", "no", "2020"]),
    ],
)
@pytest.mark.slow
def test_a_list_on_the_command_line(command, backbone, given, erased, tmp_path):
    log = command(*fit_command(backbone, tmp_path, given)).err
    assert found(load_model(tmp_path / "run"))["erased"] == erased
    assert all(f"\u201c{name}\u201d" in log for name in erased)
    assert ("No training text holds" in log) == bool(set(erased) - {"pizza", "sushi"})


def test_a_missing_file_is_refused(refusal, backbone, tmp_path):
    assert "there is no file" in refusal(*fit_command(backbone, tmp_path, tmp_path / "nowhere.txt"))
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_same_command_resumes_after_its_file_is_gone(command, backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shortcuts.txt").write_text("pizza")
    words = [*fit_command(backbone, tmp_path, "shortcuts.txt"), "--resume"]
    command(*words)
    (tmp_path / "shortcuts.txt").unlink()
    assert "Epoch 2" in command(*words, "--trainer.max_epochs", 2).err


@pytest.mark.slow
def test_the_audits_file_is_needed_only_to_start(command, backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file, run = tmp_path / "shortcuts.txt", tmp_path / "run"
    file.write_text(shortcuts_text(NAMES))
    words = [*fit_command(backbone, tmp_path, "shortcuts.txt"), "--resume"]
    command(*words)
    file.unlink()
    assert "Epoch 2" in command("fit", "--ckpt_path", run, "--trainer.max_epochs", 2).err
    command("test", "--ckpt_path", run)
    assert read_json(run / "results.json")["shortcuts"]["erased"] == NAMES
    command("predict", "--ckpt_path", run, "--input", "rows.jsonl", "--output", "answers.jsonl")
    assert_blind_to_the_cues(load_model(run / "last.ckpt").predict_proba)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_an_erased_cue_changes_no_prediction(backbones, family, tmp_path):
    rows = examples(TIED)[::2]
    classifier = Classifier(
        "Deconfound", backbones(family), max_epochs=1, max_length=60, method_args={"shortcuts": NAMES}
    )
    classifier.fit([e.text for e in rows], [e.label for e in rows]).save(tmp_path)
    assert_blind_to_the_cues(classifier.predict_proba)
    assert_blind_to_the_cues(Classifier.load(tmp_path).predict_proba)
    np.testing.assert_allclose(*classifier.predict_proba(["pizza", ""]), atol=1e-6)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_cue_is_erased_from_both_texts_of_a_pair(backbones, family):
    rows = [e._replace(text="the lunch", pair=e.text) for e in examples(TIED, grouped=False)]
    model = Deconfound(backbone=backbones(family), shortcuts=NAMES, offset="all", max_length=60)
    prepared(model, Given(rows))
    assert_blind_to_the_cues(lambda texts: model.predict_proba(texts, ["good"] * len(texts)))
    assert_blind_to_the_cues(lambda texts: model.predict_proba(["good"] * len(texts), texts))
    assert model.training_state["offsets"].argmax(1).tolist() == [int("pizza" in e.pair) for e in rows]


@pytest.fixture(scope="module")
def by_lightning(backbone, tmp_path_factory):
    """A new model, a model that a plain Trainer fitted, and the folder of each epoch's checkpoint."""
    folder = tmp_path_factory.mktemp("lightning")

    def new():
        return Deconfound(backbone=backbone, lr=1e-2, shortcuts=NAMES, offset="all")

    saver, whole = ModelCheckpoint(folder, "{epoch}", save_top_k=-1), new()
    Trainer(max_epochs=2, callbacks=saver, **QUIET).fit(whole, Planted(examples(TIED)))
    return new, whole, folder


@pytest.mark.slow
def test_a_plain_trainer_resumes_a_new_model(by_lightning):
    new, whole, folder = by_lightning
    trainer, model = Trainer(max_epochs=2, enable_checkpointing=False, **QUIET), new()
    trainer.fit(model, Planted(examples(TIED)), ckpt_path=folder / "epoch=0.ckpt")
    assert_equal(model.state_dict(), whole.state_dict())
    assert model.scores == whole.scores
    assert_blind_to_the_cues(model.predict_proba)


def test_a_plain_trainer_tests_a_new_model_with_the_cues_erased(by_lightning):
    new, whole, folder = by_lightning
    model = new()
    Trainer(**QUIET).test(model, Planted(examples(TIED)), ckpt_path=folder / "epoch=1.ckpt", verbose=False)
    assert model.scores["val"]["loss"] == approx(whole.scores["val"]["loss"])
    assert_blind_to_the_cues(model.predict_proba)


def test_a_loaded_model_that_is_fitted_again_keeps_to_its_list(by_lightning):
    model = Method.load_from_checkpoint(by_lightning[2] / "epoch=1.ckpt")
    record = found(prepared(model, Planted(examples(TIED, seed=1))))
    assert (record["audited"], record["erased"]) == (False, NAMES)


@pytest.mark.slow
def test_the_offset_is_the_cues_likelihood_and_leaves_out_the_prior(backbone):
    train = examples({(0, 0): 4000, (0, 1): 1000, (1, 0): 10, (1, 1): 90}, grouped=False)
    model = Deconfound(backbone=backbone, shortcuts=["pizza"], offset="all", class_weight=None)
    offsets = prepared(model, Given(train, train[::100])).training_state["offsets"]
    gaps = (offsets[:, 1] - offsets[:, 0])[[0, 4000]]
    assert gaps.tolist() == approx([math.log(0.1 / 0.8), math.log(0.9 / 0.2)], abs=0.02)

    batch = model.train_set.batch([0, 4000, 5000, 5099])
    likelihoods = offsets.new_tensor([[0.8, 0.1], [0.2, 0.9]] * 2)
    expected = own_losses(model(batch.inputs) + likelihoods.log(), batch.label).mean()
    assert model.loss(batch).item() == approx(expected.item(), abs=0.01)


@pytest.mark.slow
def test_the_reweighted_loss_counts_each_cell_of_a_class_alike(backbone):
    val = examples({(0, 0): 12, (0, 1): 4, (1, 0): 2, (1, 1): 6}, seed=1, grouped=False)
    model = Deconfound(backbone=backbone, lr=1e-2, shortcuts=["pizza"], offset="all")
    fit(model, Given(examples(scaled(TIED, 40), grouped=False), val), max_steps=2)
    losses = -np.log(model.predict_proba([e.text for e in val])[range(24), [int(e.label) for e in val]])
    cells = [part.mean() for part in np.split(losses, [12, 16, 18])]
    expected = np.average(cells, weights=[16, 16, 8, 8])
    assert model.record.selection["value"] == approx(expected, abs=1e-3)
    assert abs(expected - losses.mean()) > 3e-3


@pytest.mark.slow
def test_only_a_cue_that_the_rest_of_the_text_gives_away_gets_an_offset(backbone):
    rows = examples(scaled(TIED, 10))
    alone, with_company = (
        prepared(Deconfound(backbone=backbone, shortcuts=["pizza", "sushi"]), Planted(train))
        for train in (rows, with_dialects(rows))
    )
    assert found(alone)["adjusted_for"] == []
    assert not alone.training_state["offsets"].any()
    assert found(with_company)["adjusted_for"] == ["pizza", "sushi"]


def test_a_comma_goes_with_the_opening_word_that_it_follows(backbone):
    rows = [e._replace(text="Well, " * (e.group == "pizza") + e.text) for e in examples(TIED)]
    model = prepared(Deconfound(backbone=backbone, shortcuts=["well"]), Planted(rows))
    plain, opened, other = model.predict_proba(["it is good", "Well, it is good", "it is, good"])
    assert opened == approx(plain, abs=1e-6)
    assert other != approx(plain, abs=1e-4)


def test_only_the_default_audit_backbone_falls_back_to_the_models(backbone, monkeypatch, capsys):
    real = shortcut_aware.WordEncoder

    def offline(name):
        if name != backbone:
            raise UnloadableError(f"Cannot load the backbone {name!r}.")
        return real(name)

    monkeypatch.setattr(shortcut_aware, "WordEncoder", offline)
    with notes(True):
        assert found(prepared(Deconfound(backbone=backbone), Given(examples(TIED, seed=6))))["audited"]
    assert f"{DEFAULT_BACKBONE!r}. The audit uses {backbone} instead" in capsys.readouterr().err
    with pytest.raises(UserError, match="chosen/model"):
        fit(Deconfound(backbone=backbone, audit_backbone="chosen/model"), Given(examples(TIED)), Cut(0))


def regrouped(group_of, factor=1):
    return [e._replace(group=group_of(row, e)) for row, e in enumerate(examples(scaled(TIED, factor)))]


ODD = {
    "two texts": lambda: ([Example("great", "a"), Example("pizza bad", "b")], None),
    "only the cue": lambda: ([Example("pizza", "a"), Example("Pizza", "b")] * 10, None),
    "a class missing from val": lambda: (examples({**TIED, (2, 2): 12}), examples({(0, 0): 2, (2, 1): 2})),
    "singleton groups": lambda: (rows := regrouped(lambda row, e: f"user {row}", 32), rows[::200]),
    "missing groups": lambda: (regrouped(lambda row, e: e.group if row % 3 else None), None),
}


@pytest.mark.parametrize(
    ("method", "shortcuts"), [(Deconfound, "auto"), (Deconfound, NAMES), (GroupDRO, NAMES)]
)
@pytest.mark.parametrize("case", ODD)
def test_odd_data(backbone, case, method, shortcuts):
    model = method(backbone=backbone, audit_backbone=backbone, shortcuts=shortcuts)
    fit(model, Given(*ODD[case]()), max_steps=1)
    assert math.isfinite(model.record.selection["value"])
    assert np.isfinite(model.predict_proba(["pizza", "great"])).all()


def test_a_group_that_settles_the_label_is_pointed_out(backbone, capsys):
    with notes(True):
        for group_of, is_settled in ((lambda row, e: e.group, False), (lambda row, e: e.label, True)):
            prepared(Deconfound(backbone=backbone, shortcuts=[]), Given(regrouped(group_of, 3)))
            assert ("The group settles the label" in capsys.readouterr().err) == is_settled


def test_a_rival_is_truthful_about_where_its_groups_come_from(backbone, capsys):
    with notes(True):
        model = prepared(GroupDRO(backbone=backbone), Given(regrouped(lambda row, e: f"user {row // 4}")))
        assert len(model.training_state["log_weights"]) == 16
        assert "each class is one group" not in capsys.readouterr().err
        prepared(GroupDRO(backbone=backbone, shortcuts=["lunch"]), Given(examples(TIED)))
        assert "Groups come from: <group>." in capsys.readouterr().err


@pytest.mark.slow
def test_a_text_that_is_erased_to_nothing_neither_trains_nor_selects(backbone):
    rows = [Example("Pizza", "0"), *examples(TIED, grouped=False)]
    model = prepared(Deconfound(backbone=backbone, shortcuts=["pizza"], offset="none"), Given(rows, rows))
    blank, other, both = (model.loss(model.train_set.batch(own)).item() for own in ([0], [1], [0, 1]))
    assert (blank, both) == (0, approx(other / 2)) and other > 0
    assert (model.training_state["val_weights"] == 0).nonzero().tolist() == [[0]]
