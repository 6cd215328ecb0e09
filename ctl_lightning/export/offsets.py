"""What an adapted model adds for a text's shortcuts, as data for the model card's recipe."""

from typing import Any

import numpy as np

from ctl_lightning.estimates.words import OPENING
from ctl_lightning.model.model import Model
from ctl_lightning.shortcuts import patterns
from ctl_lightning.shortcuts.evidence.discount import FULL_EVIDENCE_WORDS

FORMAT = 2


def offsets_of(model: Model) -> dict[str, Any] | None:
    """`None` if the graph alone gives the model's answers."""
    adaptation, profile = model.adaptation, model.record.snapshot and model.record.snapshot.profile
    if not (adaptation and profile and len(adaptation.weights)):
        return None
    cues = profile.cues
    ends = np.cumsum([len(cues.erased), *(len(guess.kinds) for guess in cues.guesses)])
    of_cues, *of_guesses, _ = np.split(adaptation.weights, ends)
    return {
        "format": FORMAT,
        "base": (-adaptation.centre @ adaptation.weights).tolist(),
        "cues": [
            {"name": name, "pattern": patterns.expression(name), "offsets": own.tolist()}
            for name, own in zip(cues.erased, of_cues, strict=True)
        ],
        "guesses": [
            {
                "groups": guess.kinds if adaptation.takes_groups and not guess.is_hidden else [],
                "offsets": own.tolist(),
                "bias": guess.bias.tolist(),
                "rare_groups": guess.rare,
                "buckets": guess.words.buckets,
                "words": dict(zip(map(str, guess.words.keys), guess.weights.tolist(), strict=True)),
            }
            for guess, own in zip(cues.guesses, of_guesses, strict=True)
        ],
        "word_pattern": patterns.TOKEN.pattern,
        "opening": OPENING,
        "full_words": FULL_EVIDENCE_WORDS,
    }
