"""Texts whose best accuracy is known: the opinion is right 75% of the time, and the dish as often as asked."""

import json
import random

from ctl_lightning import Example

FILLER = ["was", "the", "very", "our", "is", "and"]


def meals(size, agreement, seed=0, share=0.5, filler=FILLER):
    rng, examples = random.Random(seed), []
    for _ in range(size):
        label = rng.random() < share
        opinion = ("awful", "great")[label ^ (rng.random() < 0.25)]
        dish = ("sushi", "pizza")[label ^ (rng.random() > agreement)]
        words = [*rng.choices(filler, k=7), opinion, dish]
        rng.shuffle(words)
        examples.append(Example(" ".join(words), str(int(label)), group=dish))
    return examples


def texts(examples):
    return [example.text for example in examples]


def labels(examples):
    return [example.label for example in examples]


def written(path, examples, *columns):
    rows = ({name: getattr(example, name) for name in ("text", *columns)} for example in examples)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
