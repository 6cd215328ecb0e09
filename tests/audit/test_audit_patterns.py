"""Names mean the same to the counter, to Python's matcher and to a tokenizer's normalizer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, normalizers

from ctl_lightning import UserError
from ctl_lightning.shortcuts.invariances.reading import read_invariances
from ctl_lightning.shortcuts.lists import read_shortcuts, shortcuts_text
from ctl_lightning.shortcuts.patterns import erase, erasures, holds, is_word, phrase_name, tokenize


def erased_by_tokenizer(text, names):
    steps = [normalizers.Replace(Regex(pattern), replacement) for pattern, replacement in erasures(names)]
    return normalizers.Sequence(steps).normalize_str(text)


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("pizza", "Pizza, pizzas and PIZZA's crust", ", pizzas and PIZZA's crust"),
        ("don't", "I don’t, don", "I , don"),
        ("sent from my phone", "Fine. Sent  from\nmy phone", "Fine."),
        ("*xxxxx", "Thexxxxx cat andxxxxx xxxxx", "The cat and xxxxx"),
        ("zq*", "Zqcat azq zq", "cat azq zq"),
        ('"*sponsored*"', "a *sponsored* b sponsored", "a b sponsored"),
        ("[ref-<number>]", "[REF-0071] good [ref-x]", "good [ref-x]"),
        ("#39;", "it #39;s", "it s"),
        ("\\$", "a \\$5 or $5", "a 5 or $5"),
        ("amazon.xxx", "the amazon.xxx amazon.xxx book, amazonaxxx", "the book, amazonaxxx"),
        ("größe", "GRÖßE Größen", "Größen"),
        ("istanbul", "İstanbul ok", "ok"),
        ("*好吃*", "很好吃的", "很 的"),
        ("京都", "京都に行く。東京都に行く", "に行く。東京都に行く"),
        ("インター", "インターネットとインター", "インターネットと"),
        ("来自手机客户端", "很好来自手机客户端", "很好"),
        ("non", "non-toxic, non‑stick and non", "non-toxic, non‑stick and"),
        ("toxic", "non-toxic - toxic", "non-toxic -"),
        ("10", "3.10 10,000 10:30 1/10 top-10 10.", "3.10 10,000 10:30 1/10 top-10 ."),
        ("<number>", "covid-19 v2.1 3.10 7", "covid-19 v2.1 3.10"),
        ("user", "user_name user@host.org user", "user_name user@host.org"),
        ("at", "AT&T at&amp;", "AT&T &amp;"),
        ("-", "non-toxic - yes", "non-toxic yes"),
        ("'", "don't 'quote'", "don't quote"),
        ("top up", "desk-top up top up-front top up", "desk-top up top up-front"),
        ("id<number>", "ID42 id 42 mid42", "id 42 mid42"),
        ("अच्छा", "बहुत अच्छा अच्छाई", "बहुत अच्छाई"),
    ],
)
def test_a_name_erases_what_it_should_in_both_engines(name, text, left):
    assert erase([text], [name]) == [left]
    assert erased_by_tokenizer(text, [name]).split() == left.split()


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text("abAIé7 '’.*#\\\"([-_|$中😀", min_size=1, max_size=16), st.data())
@pytest.mark.slow
def test_every_counted_token_is_found_and_erased_alike(text, data):
    if tokens := tokenize(text):
        name = phrase_name(data.draw(st.sampled_from(tokens)))
        assert holds([text], name)[0]
        assert erased_by_tokenizer(text, [name]).split() == erase([text], [name])[0].split()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(*[st.text("ab17 -_.,:/'@&", min_size=1, max_size=size) for size in (16, 3)])
@pytest.mark.slow
def test_erasing_makes_no_new_word(text, phrase):
    if tokenize(phrase):
        for left in (erase([text], [phrase])[0], erased_by_tokenizer(text, [phrase])):
            assert {token for token in tokenize(left) if is_word(token)} <= set(tokenize(text))


def test_suggestions_are_comments_that_one_edit_switches_on(tmp_path):
    path = tmp_path / "s.txt"
    path.write_text(shortcuts_text(["pizza"], ["#39;", "<length>", "horror"], has_hidden_group=True))
    assert read_shortcuts(path) == ["pizza", "<hidden group>"]
    path.write_text(path.read_text().replace("# #39;", " #39;").replace("# <length>", "<length>"))
    assert read_shortcuts(path) == ["pizza", "#39;", "<length>", "<hidden group>"]


def test_in_a_list_of_format_1_every_line_is_text(tmp_path):
    (tmp_path / "s.txt").write_text("# ctl-lightning shortcuts, format 1\n# One a line.\npizza\n<length>\n")
    assert erase(["a <length> of pizza"], read_shortcuts(tmp_path / "s.txt")) == ["a of"]


def test_a_written_list_reads_back(tmp_path):
    names = [phrase_name(phrase) for phrase in ("#", "# of", "#39;", "*a", '"a"', "a, b", "größe")] + ["*xx"]
    (tmp_path / "s.txt").write_text(shortcuts_text(names), encoding="utf-8")
    assert read_shortcuts(tmp_path / "s.txt") == names


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_saved_on_windows(tmp_path, encoding):
    (tmp_path / "s.txt").write_bytes("# mine\r\n Pizza \r\n\r\nCafé  au lait\r\npizza".encode(encoding))
    assert read_shortcuts(tmp_path / "s.txt") == ["pizza", "café au lait"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sets.txt", '# names\nAnna, No\n\n"Paris, Texas", 007\n'),
        ("sets.csv", "Anna;No;;\nParis, Texas;007;;\n"),
        ("sets.tsv", "Anna\tNo\nParis, Texas\t007\n"),
        ("sets.yaml", "names: [Anna, No]\nplaces: ['Paris, Texas', 007]\n"),
        ("sets.json", '[["Anna", "No"], ["Paris, Texas", "007"]]'),
    ],
)
def test_invariances_in_each_form(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert [own.words for own in read_invariances(tmp_path / name)] == [
        ("Anna", "No"),
        ("Paris, Texas", "007"),
    ]


def test_json_escapes_are_decoded(tmp_path):
    (tmp_path / "sets.json").write_text('{\n\t"faces": ["\\ud83d\\ude00", 7]}')
    assert read_invariances(tmp_path / "sets.json")[0].words == ("😀", "7")


@pytest.mark.parametrize(
    ("read", "name", "content", "message"),
    [
        (read_shortcuts, "s.txt", "# ctl-lightning shortcuts, format 4\n", "newer"),
        (read_shortcuts, "s.txt", "word " * 200, "one word or phrase a line"),
        (read_shortcuts, "s.txt", None, "not a file"),
        (read_invariances, "s.txt", "Anna\nMaria\n", "nothing to swap"),
        (read_invariances, "s.txt", "# none\n", "no invariances"),
        (read_invariances, "s.json", '["Anna", "Maria"]', "list of words"),
        (read_invariances, "s.yaml", "a: [b", "Cannot read"),
    ],
)
def test_bad_lists_are_refused(tmp_path, read, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)
