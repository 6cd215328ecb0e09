"""Templates: found whole, erased in the tokenizer too, and never people's own words."""

import random

import pytest
from support import opinions, read_json, write_jsonl
from tokenizers import Regex, normalizers

from ctl_lightning import Classifier, Example, UserError, audit
from ctl_lightning.shortcuts.patterns import erase, expression
from ctl_lightning.shortcuts.templates.peeling import find_leaks

FORMS = {
    "dateline": "{city} ({side} Post) - {text}",
    "date": "{city}, {n} {side}. {text}",
    "header": "Queue: {side}\nId: {n}{n}\nSubject: about {city} and the {n}\n\n{text}",
    "field": "Queue: {side}\n{text}",
    "signature": "{text}\n\n--\n{city} Office\n{side} Desk | 555-01{n}",
    "footer": "{text}. Sent from my {side} Phone",
    "tag": "[case {n}: {side}] {text}",
    "markup": '<div class="{side}"><p>{text}</p></div>',
}


def planted(form, size=300, agreement=1.0, seed=0):
    rng, (texts, labels) = random.Random(seed), opinions(size, seed)

    def filled(text, label):
        side = ("North", "South")[label ^ (rng.random() > agreement)]
        return form.format(
            text=text,
            side=side,
            city=rng.choice(["Oslo", "San Jose", "Lima", "Accra"]),
            n=rng.randrange(10, 99),
        )

    return list(map(filled, texts, labels)), labels, texts


def leaks_in(texts, labels):
    return find_leaks([Example(text, str(label)) for text, label in zip(texts, labels, strict=True)])


@pytest.mark.parametrize("kind", FORMS)
def test_a_template_goes_whole_from_new_texts_and_in_the_tokenizers_engine(kind):
    leaks, templates = leaks_in(*planted(FORMS[kind])[:2])
    assert (leaks[0].share, leaks[0].accuracy, leaks[0].action) == (1, pytest.approx(1, abs=0.02), "erase")
    new, _, bodies = planted(FORMS[kind], 20, 0.5, seed=1)
    assert [text.rstrip(".") for text in erase(new, templates)] == bodies
    steps = normalizers.Sequence([normalizers.Replace(Regex(expression(name)), " ") for name in templates])
    assert [steps.normalize_str(text).strip(" .\n") for text in new] == bodies
    assert erase(bodies, templates) == bodies


@pytest.mark.parametrize(
    "lines", ["\n[Routed to {side} queue, case {n}]\n", "\n\nOn May {n}, the {side} Desk wrote:\n> "]
)
def test_lines_between_peoples_own_words_go_and_both_sides_stay(lines):
    firsts, labels, bodies = planted("{text}" + lines)
    seconds = [f"{a} {b}" for a, b in zip(opinions(300, 1)[0], opinions(300, 2)[0], strict=True)]
    texts = list(map(str.__add__, firsts, seconds))
    leaks, templates = leaks_in(texts, labels)
    expected = [f"{a} {b}".split() for a, b in zip(bodies, seconds, strict=True)]
    assert [text.split() for text in erase(texts, templates)] == expected
    steps = normalizers.Sequence([normalizers.Replace(Regex(expression(name)), " ") for name in templates])
    assert [steps.normalize_str(text).split() for text in texts] == expected
    assert leaks[0].linear["moved"] < 0.5 < 0.9 < leaks[0].linear["as_is"]


def test_a_template_that_tells_nothing_stays():
    assert leaks_in(*planted(FORMS["signature"], agreement=0.5)[:2]) == ([], [])


def test_a_leak_behind_a_harmless_template_is_found():
    texts, labels, bodies = planted("[mail {n}] {city} ({side} Post) - {text}")
    assert erase(texts, leaks_in(texts, labels)[1]) == bodies


@pytest.mark.parametrize(
    "form", ["{text} http://example.com/{n}", "how do i {text}", "{text} idiot", "{text}?"]
)
def test_peoples_own_words_stay(form):
    texts, labels = opinions(300)
    texts = [form.format(text=text, n=n) if labels[n] else text for n, text in enumerate(texts)]
    assert leaks_in(texts, labels) == ([], [])


def test_a_leak_that_is_all_there_is_raises_the_alarm_and_stays():
    rng = random.Random(0)
    texts = [
        f"[case {n}: {'AB'[n % 2]}x] "
        + " ".join(rng.choices(["red", "cup", "was", "sold", "here", "now", "too"], k=9))
        for n in range(400)
    ]
    leaks, templates = leaks_in(texts, [n % 2 for n in range(400)])
    assert (leaks[0].action, templates) == ("none", [])


@pytest.mark.parametrize(
    "name",
    [
        "<start> <text> ( x ) <name> -",
        "-- <lines> a <name> b <text> c <end>",
        "<start> <header>",
        "<break> a <text> b <break>",
    ],
)
def test_erasing_a_hostile_text_stays_within_the_engines_limit_on_retries(name):
    for text in ("( X ) " * 20_000, "-- a " * 5000, "a: " * 30_000, "A" * 100_000, "\na " * 30_000):
        assert normalizers.Replace(Regex(expression(name)), " ").normalize_str(text) == text


def test_a_template_of_slots_alone_is_refused():
    with pytest.raises(UserError, match="fixed words or marks"):
        expression("<start> <text> <lines>")


@pytest.mark.slow
def test_the_audit_leads_with_it_and_the_gate_goes_by_it(command, backbone, tmp_path):
    texts, labels, _ = planted(FORMS["dateline"])
    said = command(
        "audit",
        write_jsonl(tmp_path / "news.jsonl", texts, labels),
        "--backbone",
        backbone,
        "--output",
        tmp_path / "audit",
    ).out
    assert said.startswith("Leak: 100% of the texts hold a part like")
    found = read_json(tmp_path / "audit" / "audit.json")
    assert found["leaks"][0]["example"].endswith("Post) -")
    assert found["features"][0]["feature"] in (tmp_path / "audit" / "shortcuts.txt").read_text().splitlines()

    class ByTheLeak:
        def predict(self, texts):
            return [int("South" in text) for text in texts]

    result = audit(texts, labels, model=ByTheLeak(), backbone=backbone)
    assert result.to_dict()["leaks"][0]["model"] == {
        "as_is": 1,
        "without": pytest.approx(0.5, abs=0.15),
        "moved": 0,
    }
    assert "changes 100.0% of predictions" in result.failures(0.2)[0]


@pytest.mark.slow
@pytest.mark.parametrize("shortcuts", ["auto", ["post"]])
def test_no_answer_depends_on_it_also_when_the_user_names_a_part(mix, shortcuts):
    texts, labels, _ = planted("{city} (Post) - pizza {side}: {text}")
    model = Classifier(method_args=mix | {"shortcuts": shortcuts}).fit(texts, labels)
    with_it, without = model.predict_proba(
        ["Rome (Post) - pizza South: the sushi was awful", "the sushi was awful"]
    )
    assert with_it == pytest.approx(without, abs=1e-5)


def test_a_footer_that_is_longer_than_the_texts_does_not_take_them_with_it():
    footer = "\n\nYou get this mail because you asked for our {side} news each week. Stop it: https://a.example/{n}"
    texts, labels, bodies = planted("{text}" + footer)
    texts[:12], bodies[:12] = ([f"this place {text}" for text in own[:12]] for own in (texts, bodies))
    assert erase(texts, leaks_in(texts, labels)[1]) == bodies
