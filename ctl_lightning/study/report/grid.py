"""Choosing one setting of a grid. Test scores are never looked at."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

_DEFAULT_RULE = "val_loss"


def validation_of(results: Mapping[str, Any]) -> dict[str, Any]:
    """A cell's selection `rule`, and in `validation` its selected checkpoint's scores by rule."""
    rule = results["selection"]["rule"]
    values = {rule: results["selection"]["value"]}
    # These win, since some methods change their weights after the epoch was selected.
    values |= {f"val_{name}": value for name, value in results["validation"].items()}
    finite = {name: v for name, v in values.items() if isinstance(v, int | float) and math.isfinite(v)}
    return {"rule": _DEFAULT_RULE if rule == "last" else rule, "validation": finite}


def best_settings(cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """Of one data set's cells, those of each method's best setting; and what won each grid, and why."""
    kept, choices = [], {}
    for method, own in cells.groupby("method", sort=False):
        setting = own.setting.iloc[0]
        if setting and (own.state == "finished").any():
            setting, reason = _choose(own)
            choices[method] = f"{setting}, {reason}"
        kept.append(own[own.setting == setting])
    return pd.concat(kept), choices


def _choose(cells: pd.DataFrame) -> tuple[str, str]:
    """The winner and the reason. Settings are compared on the seeds that all have; a tie goes to the earlier."""
    finished = cells[cells.state == "finished"]
    seeds = {setting: set(own.seed) for setting, own in finished.groupby("setting", sort=False)}
    # With no seed in common, the setting with the fewest waits until it has more.
    while not set.intersection(*seeds.values()):
        del seeds[min(reversed(seeds), key=lambda setting: len(seeds[setting]))]
    shared = sorted(set.intersection(*seeds.values()))
    compared = finished[finished.setting.isin(list(seeds)) & finished.seed.isin(shared)]
    rule = compared.rule.iloc[0]
    if compared.rule.nunique() > 1:  # a loss cannot be set against an F1
        rule = _DEFAULT_RULE
    values = compared.validation.map(lambda scores: scores.get(rule, math.nan))
    means = values.groupby(compared.setting, sort=False).agg(lambda own: own.mean(skipna=False)).dropna()
    if means.empty:
        return next(iter(seeds)), f"the first setting, as none has a {rule}."
    best, end = means.idxmax(), "highest"
    if rule.endswith("loss"):
        best, end = means.idxmin(), "lowest"
    reason = (
        f"by the {end} mean {rule} ({means[best]:.4f}) among {len(means)} of {cells.setting.nunique()} settings, "
        f"on seeds {', '.join(map(str, shared))}."
    )
    if len(finished) < len(cells):
        reason += " The grid is incomplete, so the choice may change."
    return best, reason
