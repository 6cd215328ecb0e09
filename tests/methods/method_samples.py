"""Made-up data in the tiny encoder's vocabulary, and ways to watch a fit."""

import random

import torch
from lightning import Callback
from support import fit_up_to_first_step

from ctl_lightning import Example
from ctl_lightning.runs.fit import fit_in_memory
from ctl_lightning.shifts.lexicon import ADJECTIVES
from ctl_lightning.training.datamodule import DataModule

FILLERS = ["the", "our", "house", "lunch", "menu", "was", "is", "very", "really", "here"]
CUES = ("sushi", "pizza", "takeaway")
CONTENT = (ADJECTIVES[0][:3], ADJECTIVES[1][:3], ("shared", "ordered", "brought"))
# By (class, cue): the cue agrees with three labels in four.
TIED = {(0, 0): 24, (0, 1): 8, (1, 0): 8, (1, 1): 24}


def examples(counts, seed=0, grouped=True, honest=1.0):
    """As many of each (class, cue) as `counts` says. The adjective fits the class in an `honest` share."""
    rng = random.Random(seed)
    made = []
    for (label, cue), count in counts.items():
        for _ in range(count):
            content = rng.choice(CONTENT[label if rng.random() < honest else 1 - label])
            words = [*rng.choices(FILLERS, k=rng.randint(2, 5)), CUES[cue], content]
            text = " ".join(rng.sample(words, len(words)))
            made.append(Example(text, str(label), group=CUES[cue] if grouped else None))
    return made


class Given(DataModule):
    default_patience = None
    default_max_length = 50

    def __init__(self, train, val=None, batch_size=16):
        super().__init__(batch_size)
        self.given = {"train": train, "val": val or train[::2]}

    def build_splits(self, seed):
        return self.given


class Planted(Given):
    groups_are_planted = True


def fit(model, data, *callbacks, **options):
    """Trains `model` in place, and returns the selected checkpoint."""
    options = {"max_epochs": 1, "callbacks": list(callbacks), **options}
    return fit_in_memory(model, data, 1, options).checkpoint


class Cut(Callback):
    def __init__(self, step):
        self.step = step

    def on_train_batch_start(self, trainer, *args):
        if trainer.global_step == self.step:
            raise InterruptedError


def prepared(model, data):
    """The model as its first step finds it, with dropout off."""
    return fit_up_to_first_step(model, data).eval()


def own_losses(logits, labels):
    """Each example's cross-entropy, written out."""
    return logits.exp().sum(1).log() - logits[range(len(labels)), labels]


def assert_equal(first, second):
    torch.testing.assert_close(dict(first), dict(second), rtol=0, atol=0)
