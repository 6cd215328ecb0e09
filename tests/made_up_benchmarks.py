"""Benchmark folders with scores that the test chooses."""

import json
import shutil

from ctl_lightning.study.folder import BenchmarkFolder


def cell(method, seed, f1, /, data="amazon", grid=None, rule="val_loss", **validation):
    """`f1` is the score on ood_10, the scores by split, or None for a cell that has not finished."""
    splits = {"id_90": 0.9, "ood_10": f1} if isinstance(f1, float) else f1
    results = splits and {
        "format": 1,
        "backbone": "tiny-bert",
        "hardware": "an abacus",
        "seconds": {"fit": 10, "test": 2.5},
        "selection": {"rule": rule, "value": validation.get(rule.removeprefix("val_")), "epoch": 2},
        "validation": validation,
        "splits": {
            name: {"n": 40, "f1": score, "accuracy": 0.75, "worst_group_accuracy": 0.25}
            for name, score in splits.items()
        },
    }
    return {"data": data, "method": method, "seed": seed, "grid": grid or {}, "results": results}


def seeds(method, scores, **options):
    return [cell(method, seed, f1, **options) for seed, f1 in enumerate(scores, 1)]


def write_folder(path, cells, **manifest):
    folder = BenchmarkFolder(path)
    shutil.rmtree(path / "cells", ignore_errors=True)
    for id, one in enumerate(cells):
        folder.cell(str(id)).mkdir(parents=True)
        if one["results"]:
            (folder.cell(str(id)) / "results.json").write_text(json.dumps(one["results"]))
    lists = {"seeds": "seed", "methods": "method", "data": "data"}
    folder.write_manifest(
        {
            "name": "trial",
            "baseline": "SFT",
            **{name: list(dict.fromkeys(one[key] for one in cells)) for name, key in lists.items()},
            "cells": [
                {"id": str(id), **{key: one[key] for key in ("data", "method", "seed", "grid")}}
                for id, one in enumerate(cells)
            ],
            **manifest,
        }
    )
    return path
