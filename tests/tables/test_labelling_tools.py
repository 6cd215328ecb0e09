"""Files as Label Studio, Prodigy, spaCy, Rasa and fastText write them."""

import json

import pytest
from table_samples import REVIEWS, json_lines, pairs, read_pairs, save

from ctl_lightning.core.errors import UserError
from ctl_lightning.core.examples import LabelSet
from ctl_lightning.datamodules import TextTable
from ctl_lightning.tables import read_examples

TAGGED = [(text, [label, "food"][: 1 + n % 2]) for n, (text, label) in enumerate(REVIEWS)]
SETS = [(text, LabelSet(names)) for text, names in TAGGED]


def annotation(cancelled=False, kind="choices", truth=False, **answers):
    result = [{"from_name": name, "type": kind, "value": {kind: value}} for name, value in answers.items()]
    result.append({"from_name": "why", "type": "textarea", "value": {"text": ["Because it says so."]}})
    return {"result": result, "was_cancelled": cancelled, "ground_truth": truth}


def export(path, tasks):
    guess = [{"result": annotation(mood=["unsure"])["result"]}]
    stored = [
        {"id": n, "annotations": done, "predictions": guess, "data": {"text": text}}
        for n, (text, done) in enumerate(tasks)
    ]
    return save(path, json.dumps(stored))


def test_label_studio_leaves_out_cancelled_annotations(tmp_path):
    tasks = [(text, [annotation(True, mood=["meh"]), annotation(mood=[label])]) for text, label in REVIEWS]
    tasks += [("Skipped", [annotation(True, mood=["pos"])]), ("Not yet labelled", [])]
    table = read_examples(export(tmp_path / "a.json", tasks))
    assert (pairs(table), table.skipped) == (REVIEWS, 2)


def test_label_studio_annotators_must_agree_unless_one_is_the_ground_truth(tmp_path):
    tasks = [(text, [annotation(mood=names), annotation(mood=names[::-1])]) for text, names in TAGGED]
    assert read_pairs(export(tmp_path / "a.json", tasks)) == SETS
    tasks[0][1].append(annotation(mood=["neg"]))
    path = export(tmp_path / "b.json", tasks)
    with pytest.raises(UserError, match=r"record 1.*annotators differ"):
        read_examples(path)
    assert read_pairs(path, label_column="annotations.0.result.0.value.choices") == SETS
    tasks[0][1][-1]["ground_truth"] = True
    assert read_pairs(export(tmp_path / "c.json", tasks))[0][1].names == ("neg",)


def test_label_studio_questions_are_kept_apart(tmp_path):
    tasks = [(text, [annotation(mood=[label], length=["short"])]) for text, label in REVIEWS]
    path = export(tmp_path / "a.json", tasks[:20])
    with pytest.raises(UserError, match=r"several questions.*'mood', 'length'"):
        read_examples(path)
    test = export(tmp_path / "b.json", tasks[20:])
    splits = TextTable(str(path), test=str(test), label_column="mood", val_fraction=0).build_splits(0)
    assert [example[:2] for example in splits["train"] + splits["test"]] == REVIEWS


def test_label_studio_taxonomies_and_ratings(tmp_path):
    tasks = [(text, [annotation(kind="taxonomy", mood=[["meal", label]])]) for text, label in REVIEWS]
    assert read_pairs(export(tmp_path / "a.json", tasks)) == [(text, f"meal/{own}") for text, own in REVIEWS]
    tasks = [(text, [annotation(kind="rating", stars=1 + n % 2)]) for n, (text, _) in enumerate(REVIEWS)]
    assert read_examples(export(tmp_path / "b.json", tasks)).labels == {"1": 15, "2": 15}


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
@pytest.mark.parametrize(
    ("wrap", "prefix"),
    [
        (lambda names: {"choices": names} if names[1:] else names[0], ""),
        (lambda names: [{"taxonomy": [["meal", name] for name in names]}], "meal/"),
    ],
)
def test_label_studio_tables_unwrap_their_answers(tmp_path, name, wrap, prefix):
    stored = [
        {"annotation_id": n, "annotator": n % 2, "lead_time": n / 7, "mood": wrap(names), "text": text}
        for n, (text, names) in enumerate(TAGGED)
    ]
    cells = [[own if isinstance(own, str) else json.dumps(own) for own in row.values()] for row in stored]
    path = save(tmp_path / name, [list(stored[0]), *cells] if name == "a.csv" else json.dumps(stored))
    assert read_pairs(path) == [(text, LabelSet(prefix + own for own in names)) for text, names in TAGGED]


@pytest.mark.parametrize(
    "record", [lambda y: {"label": y}, lambda y: {"accept": [y], "label": "MOOD"}, lambda y: {"topic": y}]
)
def test_prodigy_rows_that_were_not_accepted_are_skipped(tmp_path, record):
    answers = ["reject", "ignore", "accept", "accept", "accept"] * 6
    stored = [{"text": x, **record(y), "answer": own} for (x, y), own in zip(REVIEWS, answers, strict=True)]
    path = save(tmp_path / "a.jsonl", json_lines(stored))
    table = read_examples(path)
    assert (pairs(table), table.skipped) == ([row for n, row in enumerate(REVIEWS) if n % 5 > 1], 12)
    assert read_examples(path, label_column="answer").labels == {"accept": 18, "ignore": 6, "reject": 6}


def cats(*names):
    return {name: float(name in names) for name in ("pos", "neg", "food")}


def test_spacy_categories_give_one_label_or_several(tmp_path):
    one = [{"text": text, "cats": cats(label)} for text, label in REVIEWS]
    table = read_examples(save(tmp_path / "a.jsonl", json_lines([*one, {"text": "New", "cats": {}}])))
    assert (pairs(table), table.skipped) == (REVIEWS, 1)
    several = [{"text": text, "cats": cats(*names)} for text, names in TAGGED]
    assert read_pairs(save(tmp_path / "b.jsonl", json_lines(several)), label_column="cats") == SETS
    in_pairs = [(row["text"], {"cats": row["cats"]}) for row in several]
    assert read_pairs(save(tmp_path / "c.json", json.dumps(in_pairs))) == SETS
    from_pandas = [("text", "cats"), *((row["text"], str(row["cats"])) for row in one)]
    assert read_pairs(save(tmp_path / "d.csv", from_pandas)) == REVIEWS


@pytest.mark.parametrize("doubtful", [{"pos": 0.0}, cats() | {"neg": 0.5}])
def test_spacy_categories_that_were_not_judged_are_refused(tmp_path, doubtful):
    stored = [{"text": "Fine", "cats": cats("pos")}, {"text": "Hm", "cats": doubtful}]
    with pytest.raises(UserError, match=r"line 2: the label .* neither 0 nor 1"):
        read_examples(save(tmp_path / "a.jsonl", json_lines(stored)))


RASA = """\
version: "3.1"
nlu:
- intent: book
  examples: |
    - a table for [two](number) at [noon]{"entity": "time", "value": "12:00"}
    - to [NYC](city:New York), or [Rome][{"entity": "city"}, {"entity": "place"}] [soon]
- synonym: noon
  examples: |
    - midday
- intent: no
  metadata: {sentiment: negative}
  examples:
  - text: |
      not [today](day)
- lookup: city
  examples: |
    - Lyon
stories:
- story: one
  steps:
  - intent: book
"""
INTENTS = [("a table for two at noon", "book"), ("to NYC, or Rome [soon]", "book"), ("not today", "no")]


def test_rasa_intents_in_yaml_and_json(tmp_path):
    assert read_pairs(save(tmp_path / "nlu.yml", RASA.replace("\n", "\r\n"))) == INTENTS
    examples = [{"text": text, "intent": intent, "entities": []} for text, intent in INTENTS]
    stored = {"rasa_nlu_data": {"common_examples": examples, "entity_synonyms": [{"value": "noon"}]}}
    assert read_pairs(save(tmp_path / "nlu.json", json.dumps(stored, indent=2))) == INTENTS
    with pytest.raises(UserError, match="no valid Rasa file"):
        read_examples(save(tmp_path / "cut.yml", RASA.replace("negative}", "")))


@pytest.mark.parametrize("line", ["{labels} {text}\n", "{text} {labels}\n"])
def test_fasttext_lines_without_a_label_are_skipped_wherever_they_stand(tmp_path, line):
    lines = [line.format(labels=" ".join(f"__label__{own}" for own in y), text=x) for x, y in TAGGED]
    table = read_examples(save(tmp_path / "a.txt", "".join(["Well, hello\n", *lines, "Bye\n"])))
    assert (pairs(table), table.skipped) == (SETS, 2)
