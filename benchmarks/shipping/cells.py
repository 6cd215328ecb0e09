"""One cell for each task and seed, since all its measurements share two fits."""

import contextlib
import io
import json
import random
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cell import Cell, Counts
from benchmarks.shipping import measures, tasks
from benchmarks.tasks.samples import load
from ctl_lightning import Example, cli
from ctl_lightning.core.results import agreement_of
from ctl_lightning.store.run_folder import RunFolder
from ctl_lightning.store.saving import save_model

SEEDS = (1, 2, 3)
ROWS = 100_000
_EXPLAINED = 60


def cells(folder: Path) -> Iterator[Cell]:
    for seed in SEEDS:
        for name in tasks.planted(folder):
            yield Cell(f"planted {name} {seed}", name, partial(_planted, folder, name, seed))
        for name in tasks.REAL:
            yield Cell(f"real {name} {seed}", name, partial(_real, folder, name, seed))
    yield Cell("time", "time", partial(_timed, folder))


def _planted(folder: Path, name: str, seed: int) -> Counts:
    data = tasks.planted(folder)[name]()
    plain, judge = (tasks.fitted(method, data, seed) for method in ("SFT", "Deconfound"))
    splits = {
        round(agreement): _shuffled(data.split(split), seed)
        for split in data.scored_splits()
        if (agreement := agreement_of(split)) is not None
    }
    levels = {
        level: measures.adapting(judge, own)
        | {
            "SFT": measures.f1(plain, own),
            "monitor": {
                "SFT": measures.monitoring(plain, own, judge),
                "Deconfound": measures.monitoring(judge, own),
            },
        }
        for level, own in splits.items()
    }
    if name in tasks.VISIBLE:
        ceiling = tasks.fitted("SFT", tasks.planted(folder, train_correlation=0.5)[name](), seed)
        for level, own in splits.items():
            levels[level]["ceiling"] = measures.f1(ceiling, own)
    usual = splits[90]
    return {
        "levels": levels,
        "9:1": [measures.adapting(model, measures.nine_to_one(usual, seed)) for model in (plain, judge)],
        "no shift": [measures.adapting(model, usual) for model in (plain, judge)],
        "alarms": measures.alarms(judge, usual),
        "abstaining": measures.abstaining(judge, usual),
    }


def _real(folder: Path, name: str, seed: int) -> Counts:
    data = tasks.real(folder, name)
    model = tasks.fitted("Deconfound", data, seed)
    usual, new = (_shuffled(data.split(split), seed) for split in ("test", "new"))
    return {
        "no shift": [measures.adapting(model, usual)],
        "9:1": [measures.adapting(model, measures.nine_to_one(usual, seed))],
        "new domain": [measures.adapting(model, new)],
        "monitor": {"usual": measures.monitoring(model, usual), "new": measures.monitoring(model, new)},
        "labelled": measures.with_labels(model, new),
        "alarms": measures.alarms(model, usual),
        "abstaining": measures.abstaining(model, usual),
        "explain": measures.faithfulness(model, usual[:_EXPLAINED]),
    }


def _timed(folder: Path) -> Counts:
    """The seconds of each whole command, in one process."""
    model = tasks.fitted("Deconfound", tasks.planted(folder)["amazon"](), 1)
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        run, file = Path(scratch, "run"), Path(scratch, "new.jsonl")
        save_model(model, RunFolder(run))
        rows = islice(cycle(load(folder, "amazon")), ROWS)
        file.write_text("".join(json.dumps({"text": row.text}) + "\n" for row in rows), "utf-8")
        for verb, output in {"predict": "out.jsonl", "adapt": "adapted", "monitor": "checkup"}.items():
            start = time.perf_counter()
            cli.main([verb, f"--ckpt_path={run}", f"--input={file}", f"--output={Path(scratch, output)}"])
            seconds[verb] = time.perf_counter() - start
    return seconds


def _shuffled(examples: list[Example], seed: int) -> list[Example]:
    return random.Random(seed).sample(examples, len(examples))
