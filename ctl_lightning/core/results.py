"""results.json, and the tables that are printed from it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctl_lightning.core.console import format_table
from ctl_lightning.core.errors import UserError, first_line
from ctl_lightning.core.files import write_json
from ctl_lightning.core.versions import check_format

FORMAT = 3
# Under this many examples, an accuracy's 95% interval can be wider than 18 points either way.
SMALL_GROUP = 30
_WIDEST_CONFUSION = 20
_TITLES = {
    "f1": "macro-F1",
    "micro_f1": "micro-F1",
    "accuracy": "accuracy",
    "worst_group_accuracy": "worst-group accuracy",
    "auc": "AUC",
    "ece": "calibration error",
}

Scores = Mapping[str, Mapping[str, Any]]


def read_results(path: Path) -> dict[str, Any]:
    try:
        results = dict(json.loads(path.read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise UserError(
            f"Cannot read {path}: {first_line(error)}. Remove it, and run `test` again."
        ) from error
    check_format(results.get("format"), FORMAT, path)
    return results


def write_results(path: Path, results: Mapping[str, Any]) -> Path | None:
    """Write the results. Earlier ones on other data are kept under another name, which is returned."""
    kept = None
    if path.is_file():
        earlier = read_results(path)
        if earlier.get("data_fingerprint") != results["data_fingerprint"]:
            kept = path.with_stem(f"{path.stem}-{earlier.get('data_fingerprint')}")
            write_json(kept, earlier)
    write_json(path, {"format": FORMAT, **results})
    return kept


def agreement_of(name: str) -> float | None:
    """10 for `ood_10`: the percentage of labels that a simulator's cue agrees with. Otherwise `None`."""
    simulated = re.fullmatch(r"(?:id|ood)_(\d+(?:\.\d+)?)", name)
    return float(simulated[1]) if simulated else None


def split_title(name: str) -> str:
    """`ood_10` as `OOD 10%`."""
    return name if agreement_of(name) is None else f"{name.upper().replace('_', ' ')}%"


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def summary_table(splits: Scores) -> str:
    keys = [key for key in _TITLES if all(key in scores for scores in splits.values())]
    rows = [(split_title(name), s["n"], *(_shown(key, s[key]) for key in keys)) for name, s in splits.items()]
    return format_table(("split", "n", *(_TITLES[key] for key in keys)), rows)


def detail_tables(name: str, scores: Mapping[str, Any]) -> str:
    """One split's scores by class and by group, and its confusion matrix if a text has one label."""
    classes, has_one_label = scores["classes"], "confusion" in scores
    titles = {"precision": "precision", "recall": "recall", "f1": "F1"}
    titles |= {} if has_one_label else {"auc": "AUC", "threshold": "threshold"}
    rows = [
        (label, s["n"], *(_shown(key, s[key]) for key in titles), _flag(s)) for label, s in classes.items()
    ]
    sections = [f"{name}: by class", format_table(("class", "n", *titles.values(), ""), rows), ""]
    if scores["groups"]:
        sections += [f"{name}: by group, the worst first", _group_table(scores), ""]
    if not has_one_label:
        return "\n".join([*sections, f"{name}: a text counts as accurate only if all its labels are right"])
    sections += [f"{name}: group-balanced accuracy {percent(scores['group_balanced_accuracy'])}", ""]
    if len(classes) > _WIDEST_CONFUSION:
        return "\n".join(
            [*sections, f"{name}: the confusion matrix is too wide to print; it is in results.json"]
        )
    matrix = [(label, *row) for label, row in zip(classes, scores["confusion"], strict=True)]
    return "\n".join(
        [*sections, f"{name}: confusion matrix", format_table(("true \\ predicted", *classes), matrix)]
    )


def _group_table(scores: Mapping[str, Any]) -> str:
    """A class's false alarms are the share of the group's other texts that were taken for it."""
    groups = sorted(
        scores["groups"].items(),
        key=lambda item: min(cell["accuracy"] for cell in [item[1], *item[1]["classes"].values()]),
    )
    if "confusion" not in scores:
        cells = [(group, own["n"], percent(own["accuracy"]), _flag(own)) for group, own in groups]
        return format_table(("group", "n", "accuracy", ""), cells)
    rows: list[tuple[Any, ...]] = []
    for group, own in groups:
        rows.append((group, "(all)", own["n"], percent(own["accuracy"]), "", "", _flag(own)))
        alarms = own.get("false_alarms", {})  # An earlier run's stored scores have none.
        for label in (label for label in scores["classes"] if label in own["classes"] or alarms.get(label)):
            cell = own["classes"].get(label, {"n": 0, "accuracy": None, "small": own["small"]})
            rates = (_shown("rate", rate) for rate in (cell["accuracy"], alarms.get(label)))
            rows.append((group, label, cell["n"], "", *rates, _flag(cell)))
    return format_table(("group", "class", "n", "accuracy", "recall", "false alarms", ""), rows, left=2)


def _shown(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}" if key in ("auc", "ece", "threshold") else percent(value)


def _flag(scores: Mapping[str, Any]) -> str:
    return "too small to trust" if scores["small"] else ""
