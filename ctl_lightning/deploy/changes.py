"""The class shares, the shortcuts and the texts, then and now, as `adapt` and `monitor` report them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ctl_lightning.core.console import format_table
from ctl_lightning.core.phrases import listed, quoted
from ctl_lightning.estimates.belief import Belief
from ctl_lightning.estimates.drift import Drift

_LEAST_HOLDERS = 10
# By the tie's log odds ratio now over then.
_STATES = {"reversed": -0.2, "gone": 0.2, "weaker": 0.7, "holds": np.inf}
_WORDS_KEPT, _WORDS_SAID, _ROWS_PRINTED = 30, 6, 12


def drift_found(drift: Drift) -> dict[str, Any]:
    named = [change for change in drift.words if change.name]
    return {
        "found": drift.is_found,
        "size": drift.size,
        "words": [{"word": c.name, "then": c.then, "now": c.now} for c in named[:_WORDS_KEPT]],
        "words_gone": len(drift.words) - len(named),
        "signals": [{"signal": c.name, "then": c.then, "now": c.now} for c in drift.signals],
    }


def shortcuts_found(belief: Belief, posterior: np.ndarray, labels: Sequence[str]) -> Iterator[dict[str, Any]]:
    times = (
        (belief.profile.holders, belief.profile.sizes),
        (belief.readings.T @ posterior, posterior.sum(axis=0)),
    )
    for column, (name, kind) in enumerate(belief.profile.cues.columns):
        then, now = ((holders[column], sizes) for holders, sizes in times)
        label = int(_ties(*then).argmax())
        ratio = _ties(*now)[label] / max(_ties(*then)[label], 0.1)
        state = next(state for state, most in _STATES.items() if ratio < most)
        if min(now[0].sum(), now[1].sum() - now[0].sum()) < _LEAST_HOLDERS:
            state = "too few to tell"
        shares = (
            {
                "texts": float(holders.sum() / sizes.sum()),
                "labels": dict(zip(labels, (holders / max(holders.sum(), 1e-9)).tolist(), strict=True)),
            }
            for holders, sizes in (then, now)
        )
        yield {"name": name, "kind": kind, "label": labels[label], "state": state} | dict(
            zip(("then", "now"), shares, strict=True)
        )


def _ties(holders: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each label's log odds among the cue's texts, less those among the other texts."""
    with_cue, without = (np.log((own + 1) / (own.sum() - own + 1)) for own in (holders, sizes - holders))
    return with_cue - without


def drift_told(drift: dict[str, Any]) -> str:
    """How the texts differ, in a clause."""
    parts = [
        f"{way} {listed(words[:_WORDS_SAID])}"
        for way, is_more in (("more", True), ("fewer", False))
        if (words := [quoted(w["word"]) for w in drift["words"] if (w["now"] > w["then"]) == is_more])
    ]
    parts = [part.replace(" ", " texts hold ", 1) for part in parts]
    if drift["words_gone"]:
        parts.append(f"{drift['words_gone']:,} of the common words no longer occur")
    parts += [f"{s['signal']} went {'up' if s['now'] > s['then'] else 'down'}" for s in drift["signals"]]
    return "; ".join(parts)


def tables(found: dict[str, Any]) -> list[str]:
    """For a terminal. Of many classes or shortcuts, those that moved most."""
    shares: list[tuple[Any, ...]] = [
        (label, own["then"], own["now"]) for label, own in found["labels"].items()
    ]
    ties: list[tuple[Any, ...]] = [
        (
            f"{'' if own['kind'] == 'cue' else own['kind'] + ' '}{own['name']} ({own['state']})",
            own["label"],
            *(own[t]["labels"][own["label"]] for t in ("then", "now")),
        )
        for own in found["shortcuts"]
    ]
    headers = ("share of the label", "then", "now"), ("among texts with", "share of", "then", "now")
    return [
        format_table(
            header, [(*names, f"{a:.0%}", f"{b:.0%}") for *names, a, b in _most_moved(rows)], len(header) - 2
        )
        for header, rows in zip(headers, (shares, ties), strict=True)
        if rows
    ]


def _most_moved(rows: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    kept = sorted(rows, key=lambda row: -abs(row[-1] - row[-2]))[:_ROWS_PRINTED]
    return [row for row in rows if row in kept]
