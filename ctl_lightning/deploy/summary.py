"""What `train` says when it is done."""

import shlex
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ctl_lightning.core.examples import Example
from ctl_lightning.core.phrases import counted
from ctl_lightning.estimates.snapshot import texts_of
from ctl_lightning.model.baseline import tfidf_f1
from ctl_lightning.model.model import Model
from ctl_lightning.model.record import Record
from ctl_lightning.runs.held_out import keep_unseen
from ctl_lightning.runs.reopen import stored_data
from ctl_lightning.shortcuts import price
from ctl_lightning.shortcuts.finding import shown
from ctl_lightning.shortcuts.templates.leak import Leak, example_of

_TIMED = 64


def summary(model: Model, splits: dict[str, Any], run: Path) -> Iterator[str]:
    """`splits` are the scores that `test` gave the run."""
    record, data = model.record, stored_data(model.record)
    train, val = data.split("train"), data.split("val")
    for leak in record.leaks:
        yield Leak(**leak, example=example_of([example.text for example in train], leak["template"])).alarm()
    yield f"Chose: {_choice(record)}"
    keep_unseen(record, data, list(splits))
    learnt = [*train, *val] if record.cross_validation else train
    aid = ", with the shortcuts left in" if (record.plan or {}).get("erased") else ""
    for name, scores in splits.items():
        if name == "val" and record.cross_validation:
            where, baseline = (
                f"cross-validated on {counted(scores['n'], 'text')}",
                tfidf_f1(model.task, learnt),
            )
        else:
            where = f"on {counted(scores['n'], 'validation text' if name == 'val' else 'test text')}"
            baseline = tfidf_f1(model.task, learnt, data.split(name))
        yield f"Score: macro-F1 {100 * scores['f1']:.1f}, {where}. TF-IDF gets {100 * baseline:.1f}{aid}."
    yield f"Shortcuts: {_shortcuts(record)}"
    yield f"Cost: {_cost(model, train[:: 1 + len(train) // _TIMED])}"
    yield f"Next: ctl-lightning predict --ckpt_path {shlex.quote(str(run))} --input NEW_FILE --output answers.csv"


def _choice(record: Record) -> str:
    mix, names = record.mix or {}, []
    for member in mix["members"]:
        asked = f", asked \u201c{member['hypothesis']}\u201d" if member.get("hypothesis") else ""
        names.append(member["backbone"] + asked)
    tuning = "The first was fine-tuned" if (record.selection or {}).get("epoch") else "Nothing was fine-tuned"
    return f"{' and '.join(names)}, since {mix['reason']}. {tuning}."


def _shortcuts(record: Record) -> str:
    plan = record.plan or {}
    deeds = {
        "erased": plan["erased"],
        "trained against": plan["adjusted_for"],
        "treated alike the words of": sorted({own["name"] for own in plan.get("invariances", ())}),
    }
    told = "; ".join(f"{deed} {shown(names)}" for deed, names in deeds.items() if names)
    if not told:
        return (
            "none is sure enough to remove. `audit` lists the doubtful ones."
            if plan["audited"]
            else "none was looked for."
        )
    return f"{told}. {price.described(record.price)}" if record.price else f"{told}."


def _cost(model: Model, examples: Sequence[Example]) -> str:
    start = time.perf_counter()
    model.read(texts_of(examples))
    rate, size = (
        len(examples) / (time.perf_counter() - start),
        sum(own.nbytes for own in model.weights.values()),
    )
    return f"{rate:,.0f} texts a second on this {model.members[0].device.type.upper()}, and {size / 1e6:,.0f} MB."
