"""Choosing one setting of a grid. Test scores never come here."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

_DEFAULT_RULE = "val_loss"


@dataclass(frozen=True)
class Validation:
    """A cell's selection rule, and its selected checkpoint's validation scores by rule."""

    rule: str
    values: Mapping[str, float]


@dataclass(frozen=True)
class Choice:
    """The winner of a grid.

    Attributes:
        seeds: Those on which the settings were compared.
        means: Of `rule` over `seeds`, for each setting that was compared and has a value.
        settings: All that the suite plans.
        is_complete: Whether every cell of every setting has finished.
    """

    setting: str
    rule: str
    seeds: list[int]
    means: dict[str, float]
    settings: list[str]
    is_complete: bool


def setting_name(grid: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{argument}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for argument, value in sorted(grid.items())
    )


def validation_of(results: Mapping[str, Any]) -> Validation:
    selection = results.get("selection") or {}
    rule = selection.get("rule") or "last"
    values = {rule: selection.get("value")}
    # These win, since some methods change their weights after the epoch was selected.
    values |= {f"val_{name}": value for name, value in (results.get("validation") or {}).items()}
    return Validation(
        _DEFAULT_RULE if rule == "last" else str(rule),
        {name: v for name, v in values.items() if isinstance(v, int | float) and math.isfinite(v)},
    )


def is_lower_better(rule: str) -> bool:
    return rule.endswith("loss")


def choose(planned: Mapping[str, Mapping[int, Validation | None]]) -> Choice | None:
    """From each setting's cells by seed, `None` where unfinished. A tie goes to the earlier setting."""
    finished = {
        setting: done
        for setting, cells in planned.items()
        if (done := {seed: cell for seed, cell in cells.items() if cell})
    }
    if not finished:
        return None
    # With no seed in common, the setting with the fewest waits until it has more.
    while not (seeds := sorted(set.intersection(*map(set, finished.values())))):
        del finished[min(reversed(finished), key=lambda setting: len(finished[setting]))]
    rules = {cells[seed].rule for cells in finished.values() for seed in seeds}
    rule = rules.pop() if len(rules) == 1 else _DEFAULT_RULE  # a loss cannot be set against an F1
    means = {
        setting: fmean(cells[seed].values[rule] for seed in seeds)
        for setting, cells in finished.items()
        if all(rule in cells[seed].values for seed in seeds)
    }
    sign = 1 if is_lower_better(rule) else -1
    best = min(means, key=lambda setting: sign * means[setting], default=next(iter(finished)))
    is_complete = all(cell for cells in planned.values() for cell in cells.values())
    return Choice(best, rule, seeds, means, list(planned), is_complete)
