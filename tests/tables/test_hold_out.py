import random
from collections import Counter

import pytest

from ctl_lightning.core.examples import Example
from ctl_lightning.core.splitting import hold_out


def examples(**sizes):
    return [Example(f"{label} {index}", label) for label, size in sizes.items() for index in range(size)]


def test_each_class_gives_its_share_and_at_least_one():
    kept, held = hold_out(examples(a=200, b=50, c=2), 0.1, seed=0)
    assert Counter(example.label for example in held) == {"a": 20, "b": 5, "c": 1}
    assert sorted(kept + held) == sorted(examples(a=200, b=50, c=2))


def test_the_seed_decides_and_the_order_of_the_rows_does_not():
    data = examples(a=50, b=50)
    assert hold_out(data, 0.2, 1)[1] == hold_out(data[::-1], 0.2, 1)[1][::-1] != hold_out(data, 0.2, 2)[1]


@pytest.mark.parametrize("seed", range(20))
def test_copies_stay_on_one_side_whatever_their_case_or_label(seed):
    chance = random.Random(seed)
    data = [
        Example(chance.choice(("text {}", "TEXT  {}")).format(chance.randrange(60)), chance.choice("abc"))
        for _ in range(200)
    ]
    kept, held = hold_out(data, 0.25, seed)
    assert not {e.text.split()[1] for e in kept} & {e.text.split()[1] for e in held}
    assert {e.label for e in kept} == {e.label for e in held} == set("abc")
    assert 40 <= len(held) <= 52


def test_a_class_of_much_repeated_texts_goes_over_its_share():
    data = examples(a=20) + examples(b=2) * 10
    assert Counter(example.label for example in hold_out(data, 0.1, 0)[1]) == {"a": 2, "b": 10}


@pytest.mark.parametrize("copies", [1, 5])
def test_a_class_with_one_text_is_kept_for_training(copies):
    kept, held = hold_out(examples(a=20) + examples(b=1) * copies, 0.1, 0)
    assert Counter(example.label for example in kept) == {"a": 18, "b": copies}
    assert Counter(example.label for example in held) == {"a": 2}


def test_a_share_of_nothing_holds_nothing_out():
    assert hold_out(examples(a=1, b=1), 0, 0) == (examples(a=1, b=1), [])
