"""The studies as suites for `ctl-lightning benchmark`."""

from collections.abc import Sequence
from typing import Any

from benchmarks.deconfound.rows import REPORTED, TUNING, Row

RIVALS = ("GroupDRO", "JTT", "DFR", "MMD", "PoE")
REWEIGHTED = " reweighted"
# Three settings of one argument for each method. DFR fits its head on the validation split, so that split
# cannot compare its settings; it picks among seven in each fit, as its paper does.
GRID: dict[str, dict[str, list[Any]]] = {
    "Deconfound": {"offset": ["auto", "all", "none"]},
    "GroupDRO": {"step_size": [0.001, 0.01, 0.1]},
    "JTT": {"upweight": [4, 6, 20]},
    "MMD": {"strength": [8, 32, 128]},
    "PoE": {"weak_c": [0.001, 0.01, 0.1]},
}
TINY = {"backbone": "google/bert_uncased_L-2_H-128_A-2", "lr": 2e-4}
MINILM = {"backbone": "sentence-transformers/all-MiniLM-L6-v2", "lr": 1e-4}


def entry_name(method: str, row: Row) -> str:
    return method if method == "SFT" else f"{method}, told {row.told[0]}"


def ceiling_name(row: Row) -> str:
    return f"{row.name} (ceiling)"


def targets() -> dict[str, Any]:
    return _suite(REPORTED, [1, 2, 3], TINY, RIVALS)


def minilm() -> dict[str, Any]:
    """The task that needs both erasing and the offset, at a fifth of its size."""
    source = next(row for row in REPORTED if row.name == "source")
    sizes = {"train_per_class": 1000, "test_per_class": 400, "test_correlations": [0.9, 0.1]}
    small = source._replace(data=source.data | {"init_args": source.data["init_args"] | sizes})
    return _suite([small], [1], MINILM, ()) | {"trainer": {"max_epochs": 3}}


def time() -> dict[str, Any]:
    """Ten epochs on the smallest task, where the audit weighs most, and on the one with the most cues."""
    rows = [row for row in REPORTED if row.name in ("two cues", "clean AG News")]
    suite = _suite(rows, [1], TINY, ())
    return suite | {
        "trainer": {"max_epochs": 10},
        "data": {row.name: suite["data"][row.name] for row in rows},
    }


def tuning() -> dict[str, Any]:
    arguments = {"use_groups": True, "selection": "val_worst_group_accuracy"}
    return {
        "seeds": [101],
        "baseline": "Deconfound",
        "trainer": {"max_epochs": 4},
        "model": TINY,
        "methods": {name: {"class_path": name, "init_args": arguments} for name in GRID},
        "data": {row.name: row.data for row in TUNING},
        "grid": GRID,
    }


def _suite(
    rows: Sequence[Row], seeds: list[int], model: dict[str, Any], rivals: Sequence[str]
) -> dict[str, Any]:
    methods: dict[str, dict[str, Any]] = {"SFT": {"class_path": "SFT"}}
    data = {}
    for row in rows:
        entries: dict[str, tuple[str, dict[str, str]]] = {"Deconfound": ("Deconfound", {})}
        for rival in rivals:  # in this order, the two rules share one fit
            entries[rival + REWEIGHTED] = (rival, {"selection": "val_reweighted_loss"})
            entries[rival] = (rival, {})
        for name, (method, arguments) in entries.items():
            methods[entry_name(name, row)] = {"class_path": method, "init_args": row.told[1] | arguments}
        # Clean data would stop early, and then two rules could not share a fit.
        overrides = {"patience": None} if row.independent is None else {}
        data[row.name] = row.data | {
            "only": ["SFT", *(entry_name(name, row) for name in entries)],
            "model": overrides,
        }
        if row.independent is not None:
            init_args = row.data["init_args"] | {"train_correlation": row.independent}
            data[ceiling_name(row)] = row.data | {"init_args": init_args, "only": ["SFT"]}
    return {
        "seeds": seeds,
        "baseline": "SFT",
        "trainer": {"max_epochs": 4},
        "model": model,
        "methods": methods,
        "data": data,
    }
