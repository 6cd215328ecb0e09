"""Runs compared on the examples that they were all tested on, with a paired bootstrap."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ctl_lightning.core.console import format_table, log
from ctl_lightning.core.errors import require
from ctl_lightning.core.examples import Example, label_counts, names_of
from ctl_lightning.core.phrases import listed
from ctl_lightning.core.results import percent, split_title
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.model import Model

FORMAT = 1
_DRAWS = 2000
_TITLES = {"f1": "macro-F1", "accuracy": "accuracy"}

#: A run's answer for each example of a split. A repeated example has its turn beside it.
Answers = dict[tuple[str, str | None, str, int], str]


def answers_of(model: Model, examples: Sequence[Example]) -> Answers:
    unknown = sorted(label_counts(examples).keys() - set(model.labels))
    require(
        set(model.labels) & label_counts(examples).keys() or not unknown,
        f"The model has none of the labels {listed(unknown)}. Spell them as in training: {listed(model.labels)}.",
    )
    if unknown:
        log.warning(f"The model has no label {listed(unknown)}, so those texts count as wrong.")
    texts, turns = texts_of(examples), dict[tuple[str, str | None, str], int]()
    answers = model.task.answers(model.probabilities(model.read(texts)))
    found = {}
    for example, answer in zip(examples, answers, strict=True):
        key = example.text, example.pair, example.label
        turns[key] = turns.get(key, 0) + 1
        found[*key, turns[key]] = answer
    return found


def compared(runs: Mapping[str, Mapping[str, Answers]]) -> dict[str, Any]:
    """Each run's scores, and its differences from the first run's with their 95% intervals."""
    first, splits = next(iter(runs.values())), {}
    for name in dict.fromkeys(name for own in runs.values() for name in own):
        shared = [
            key for key in first.get(name, ()) if all(key in own.get(name, ()) for own in runs.values())
        ]
        if shared:
            splits[name] = _on_split(
                [key[2] for key in shared], {r: [own[name][k] for k in shared] for r, own in runs.items()}
            )
        if len(shared) < (most := max(len(own.get(name, ())) for own in runs.values())):
            log.warning(
                f"Of the split {name!r}, the runs share {len(shared):,} of {most:,} examples. The rest is left out."
            )
    require(
        splits,
        f"The runs share no test examples: {'; '.join(f'{run} has {listed([*own])}' for run, own in runs.items())}. "
        "Give --data.test a file that none of them was trained on.",
    )
    return {"format": FORMAT, "baseline": next(iter(runs)), "splits": splits}


def as_text(comparison: dict[str, Any]) -> str:
    header = [
        "split",
        "run",
        "n",
        *(cell for title in _TITLES.values() for cell in (title, "difference", "95% interval")),
    ]
    rows = [
        [split_title(name), run, split["n"], *(cell for key in _TITLES for cell in _cells(own[key]))]
        for name, split in comparison["splits"].items()
        for run, own in split["runs"].items()
    ]
    return (
        f"{format_table(header, rows, left=2)}\n\nDifferences are from {comparison['baseline']}, in points. "
        "The intervals cover the choice of examples, and not of the training seed."
    )


def _cells(own: dict[str, float]) -> list[str]:
    if "difference" not in own:
        return [percent(own["score"]), "", ""]
    difference, low, high = (f"{100 * own[key]:+z.1f}" for key in ("difference", "low", "high"))
    return [percent(own["score"]), difference, f"[{low}, {high}]"]


def _on_split(truth: list[str], answers: dict[str, list[str]]) -> dict[str, Any]:
    # Examples with the same label and answers are interchangeable, so only their kinds are drawn.
    kinds: dict[tuple[str, ...], int] = {}
    sizes = np.bincount(
        [kinds.setdefault(kind, len(kinds)) for kind in zip(truth, *answers.values(), strict=True)]
    )
    draws = np.vstack([sizes, np.random.default_rng(0).multinomial(len(truth), sizes / len(truth), _DRAWS)])
    labels = sorted(label_counts(Example("", label) for kind in kinds for label in kind))
    has, *given = (
        sparse.csr_array([[name in names_of(label) for name in labels] for label in column], dtype=float)
        for column in zip(*kinds, strict=True)
    )
    scores = {run: _scores(draws, has, own) for run, own in zip(answers, given, strict=True)}
    first = next(iter(scores.values()))
    return {
        "n": len(truth),
        "runs": {
            run: {
                key: {"score": float(own[key][0])}
                | ({} if own is first else _difference(own[key] - first[key]))
                for key in _TITLES
            }
            for run, own in scores.items()
        },
    }


def _scores(draws: np.ndarray, has: sparse.csr_array, given: sparse.csr_array) -> dict[str, np.ndarray]:
    """Macro-F1 is over the labels that occur, which are the same for every run."""
    hits, sizes = draws @ (has * given), draws @ (has + given)
    occurs = draws @ has > 0
    return {
        "f1": (2 * hits / sizes.clip(min=1)).sum(axis=1) / occurs.sum(axis=1).clip(min=1),
        "accuracy": draws @ (abs(has - given).sum(axis=1) == 0) / draws.sum(axis=1),
    }


def _difference(draws: np.ndarray) -> dict[str, float]:
    low, high = np.quantile(draws[1:], [0.025, 0.975]).tolist()
    return {"difference": float(draws[0]), "low": low, "high": high}
