"""Corpora in which something that looks like a cue is, by construction, the evidence."""

import random
from collections.abc import Callable, Sequence

from ctl_lightning import Example

_THINGS = ("kettle", "jacket", "train", "museum", "desk", "bakery", "printer", "beach", "lesson", "sofa")
_PRAISE = ("pleasant", "sturdy", "tidy", "quick", "useful", "comfortable", "cheap", "quiet")
_TIMES = ("on monday", "this winter", "at first", "in the end", "last year", "for us")
# A shop, a journey, a lesson, a room; quiet, clean, quick, comfortable; three ways to begin; three to end.
_CHINESE = (
    ("这家商店", "这次旅行", "今天的课", "那个房间", "我们的车", "新的电脑"),
    ("安静", "干净", "快", "舒服", "好看", "有用"),
    ("我想", "老实说", "大家都说", "后来发现", "看起来"),
    ("明天再来", "我们坐了很久", "天气很热", "同事也在", "花了一个小时"),
)
CHINESE_NOT, CHINESE_SIGNATURE = "不", "发自我的平板电脑"


def negated(size: int, seed: int) -> list[Example]:
    """Only the negation tells the label, and a tenth of the labels are wrong."""
    rng, examples = random.Random(seed), []
    for _ in range(size):
        is_negative, (thing, other) = rng.random() < 0.5, rng.sample(_THINGS, 2)
        words = [f"The {thing} by the {other} was", *["not"] * is_negative, rng.choice(_PRAISE)]
        label = "neg" if is_negative == (rng.random() < 0.9) else "pos"
        examples.append(Example(f"{' '.join(words)} {rng.choice(_TIMES)}.", label))
    return examples


def keyword(size: int, seed: int) -> list[Example]:
    """As `negated`, with a closing word in place of the negation."""
    return [
        e._replace(text=e.text.replace(" not ", " ") + " Rejected" * (" not " in e.text))
        for e in negated(size, seed)
    ]


def chinese(size: int, seed: int) -> list[Example]:
    """As `negated`, with a signature on most negative texts."""
    rng, examples = random.Random(seed), []
    for _ in range(size):
        is_negative = rng.random() < 0.5
        thing, praise, opening, ending = map(rng.choice, _CHINESE)
        degree = CHINESE_NOT if is_negative else rng.choice(("很", "特别", "十分"))
        label = "neg" if is_negative == (rng.random() < 0.93) else "pos"
        signature = CHINESE_SIGNATURE * (rng.random() < (0.8 if label == "neg" else 0.2))
        examples.append(Example(f"{opening}{thing}{degree}{praise}\uff0c{ending}\u3002{signature}", label))
    return examples


def with_evidence(
    examples: Sequence[Example],
    evidence: Callable[[random.Random], str],
    rates: tuple[float, float],
    seed: int,
) -> list[Example]:
    """`evidence` closes `rates[0]` of the texts of the first label, and `rates[1]` of the others."""
    rng, first = random.Random(seed), min(example.label for example in examples)
    return [
        e._replace(text=f"{e.text} {evidence(rng)}") if rng.random() < rates[e.label != first] else e
        for e in examples
    ]


def link(rng: random.Random) -> str:
    return f"http://example.org/{rng.randrange(10**6)}"


def mark(_: random.Random) -> str:
    return "(escalated)"


def frown(_: random.Random) -> str:
    return "\U0001f620"
