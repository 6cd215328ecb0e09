"""Auto and `train`, on tiny encoders. The demo's test runs the real ones."""

import re

import numpy as np
import pytest
import torch
from support import opinions, read_json, read_jsonl, write_jsonl
from transformers import AutoModel, AutoTokenizer

from ctl_lightning import Classifier, UserError
from ctl_lightning.estimates.words import Texts
from ctl_lightning.methods import lineup
from ctl_lightning.methods.meanings import hypotheses, read_descriptions

pytestmark = pytest.mark.slow
NEW = ["the pizza was great", "our sushi was very awful", "the very " * 60 + "great"]


@pytest.fixture
def tiny_lineup(mix, monkeypatch):
    for name, folder in (("SENTENCES", mix["backbone"]), ("ENTAILMENT", mix["entailment"])):
        monkeypatch.setattr(lineup, name, folder)


def test_the_mix_is_the_sum_of_two_probes_on_plain_transformers(mixed_run, mix):
    model = Classifier.load(mixed_run).trained_
    hypothesis, logits = model.record.mix["members"][1]["hypothesis"], 0
    for folder, member, second in zip(
        (mix["backbone"], mix["entailment"]), model.members, (None, hypothesis), strict=True
    ):
        inputs = AutoTokenizer.from_pretrained(folder)(
            NEW[0], second, return_tensors="pt", return_token_type_ids=False
        )
        states = AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0]
        logits = logits + member.head(states[0] if second else states.mean(0))
    expected = (model.task.scale * logits + torch.tensor(model.task.shifts)).softmax(0).detach()
    np.testing.assert_allclose(model.predict_proba(NEW[:1])[0], expected, atol=1e-5)


def test_train_says_what_it_did_and_writes_a_run(command, tiny_lineup, tmp_path):
    texts, labels = opinions(260)
    train = write_jsonl(tmp_path / "train.jsonl", texts[:200], [("no", "yes")[own] for own in labels[:200]])
    test = write_jsonl(tmp_path / "test.jsonl", texts[200:], [("no", "yes")[own] for own in labels[200:]])
    described = "{yes: the pizza is great}"  # YAML's own reading of this label is true
    said = command(
        "train",
        train,
        "--output",
        tmp_path / "run",
        "--test",
        test,
        "--descriptions",
        described,
        "--shortcuts",
        "[pizza]",
    ).out
    assert [line.split(":")[0] for line in said.splitlines()] == [
        "Chose",
        "Score",
        "Shortcuts",
        "Cost",
        "Next",
    ]
    assert "asked “the pizza is great”" in said
    assert "erased “pizza”" in said
    assert "TF-IDF gets 100.0, with the shortcuts left in" in said
    command("predict", "--ckpt_path", tmp_path / "run", "--input", test, "--output", tmp_path / "out.jsonl")
    accuracy = np.mean([row["prediction"] == row["label"] for row in read_jsonl(tmp_path / "out.jsonl")])
    assert accuracy > 0.8
    assert read_json(tmp_path / "run" / "results.json")["splits"]["test"]["accuracy"] == pytest.approx(
        accuracy
    )


def test_train_resumes_as_its_message_says(command, tiny_lineup, tmp_path):
    words = ["train", write_jsonl(tmp_path / "train.jsonl", *opinions(60)), "--output", tmp_path / "run"]
    first = command(*words).out
    trained = (tmp_path / "run" / "best.ckpt").read_bytes()
    assert command(*words, "--resume").out.splitlines()[:2] == first.splitlines()[:2]
    assert (tmp_path / "run" / "best.ckpt").read_bytes() == trained


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--label_column", "nope"], "nope"),
        (["--descriptions", "{2: x y}"], "not a label"),
        (["--descriptions", "{1: [a]}"], "a sentence each"),
        (["--test", "gone.csv"], "gone.csv"),
    ],
)
def test_train_refuses_bad_input_before_any_download(refusal, monkeypatch, tmp_path, words, message):
    monkeypatch.setattr(lineup, "lineup_for", None)
    file = write_jsonl(tmp_path / "train.jsonl", *opinions(40))
    assert message in refusal("train", file, "--output", tmp_path / "run", *words)
    assert not (tmp_path / "run").exists()


def test_without_its_encoders_it_names_them_all(monkeypatch):
    monkeypatch.setattr("transformers.AutoTokenizer.from_pretrained", None)
    with pytest.raises(UserError, match=r"all-MiniLM-L6-v2, intfloat/e5-small-v2 and cross-encoder/nli"):
        Classifier().fit(*opinions(20))


def test_the_lineup_follows_the_language_the_pairs_and_the_labels():
    from ctl_lightning import Example

    english, german = (
        [Example("the soup was cold", "a")],
        [Example("Die Suppe schmeckte leider überhaupt nicht", "a")],
    )
    assert "multilingual" in lineup.lineup_for(german, 2, "auto").first
    assert lineup.lineup_for([english[0]._replace(pair="it was")], 3, "auto")[1:] == (
        lineup.ENTAILMENT,
        (),
        None,
    )
    assert lineup.lineup_for(english, 2, "small")[1:] == ("sentence-transformers/all-MiniLM-L6-v2", (), None)
    assert lineup.lineup_for(english, 2, "auto").entailment
    assert not lineup.lineup_for(english, 3, "auto").entailment
    assert lineup.lineup_for(english, 3, "auto", is_described=True).entailment


def test_names_become_sentences_and_numbers_do_not(tmp_path):
    assert hypotheses({}, ["not_spam", "0"])[0] == "This text is not spam."
    (tmp_path / "d.yaml").write_text("no: It is bad.\n007: A spy.\n")
    assert read_descriptions(str(tmp_path / "d.yaml")) == {"no": "It is bad.", "007": "A spy."}


def test_tuning_moves_the_first_encoder_alone(mix):
    fits = [
        Classifier(lr=3e-3, batch_size=8, method_args=mix | {"tune": tune}).fit(*opinions(600)).trained_
        for tune in (False, True)
    ]
    assert fits[1].record.selection["epoch"] == 1
    is_same = [
        all(map(torch.equal, *(own.members[place].encoder.parameters() for own in fits))) for place in (0, 1)
    ]
    assert is_same == [False, True]


def test_a_tuned_mix_plans_one_epoch_and_knows_how_its_members_now_disagree(command, mix, tmp_path):
    new, options = opinions(200, 3), mix | {"tune": True, "lr": 3e-3}
    said = command(
        "fit",
        "--model=Auto",
        *(f"--model.{name}={value}" for name, value in options.items()),
        "--data=TextTable",
        f"--data.train={write_jsonl(tmp_path / 'train.jsonl', *opinions(600))}",
        f"--data.val={write_jsonl(tmp_path / 'val.jsonl', *new)}",
        "--data.batch_size=8",
        f"--output={tmp_path / 'run'}",
    ).err
    model = Classifier.load(tmp_path / "run").trained_
    assert model.record.selection["epoch"] == 1
    first, second = model.read(Texts(new[0])).by_member.argmax(2).T
    assert model.record.mix["disagreement"] == pytest.approx(np.mean(first != second))
    assert "for 1 epoch(s)" in said
    assert "max_epochs" not in said


def test_several_labels_and_pairs(mix):
    texts, labels = opinions(200)
    tags = np.array([labels, ["pizza" in text for text in texts]]).T.astype(int)
    assert (Classifier(method_args=mix).fit(texts, tags).predict(texts) == tags).mean() > 0.75
    pairs = list(zip(texts[::-1], texts, strict=True))
    assert Classifier(method_args=mix).fit(pairs, [0, 1] * 100).predict_proba(pairs[:3]).shape == (3, 2)


def test_the_cards_recipe_gives_the_mixs_answers_and_familiarity(command, mixed_run, tmp_path, monkeypatch):
    command("export", "--ckpt_path", mixed_run, "--output", tmp_path / "model")
    monkeypatch.chdir(tmp_path / "model")
    code, names = (
        re.search(r"```python\n(.*?)```", (tmp_path / "model" / "README.md").read_text(), re.S)[1],
        {},
    )
    exec(code.replace('["a text"]', repr(NEW)), names)
    model = Classifier.load(mixed_run)
    np.testing.assert_allclose(names["probabilities"], model.predict_proba(NEW), atol=1e-4)
    np.testing.assert_allclose(
        names["session"].run(None, names["inputs"])[1], model.familiarity(NEW), atol=1e-3
    )


def test_the_cache_changes_no_answer_and_reads_each_text_once(mix, tmp_path, monkeypatch):
    expected = Classifier(method_args=mix).fit(*opinions(40)).predict_proba(NEW)
    monkeypatch.setenv("CTL_VECTOR_CACHE", str(tmp_path / "vectors.db"))
    Classifier(method_args=mix).fit(*opinions(40))
    with monkeypatch.context() as patch:
        patch.setattr("ctl_lightning.model.member.Member.read", None)
        again = Classifier(method_args=mix).fit(*opinions(40))
    np.testing.assert_allclose(again.predict_proba(NEW), expected, atol=1e-4)
