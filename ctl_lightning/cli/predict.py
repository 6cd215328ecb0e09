"""`predict`: label a file with a trained model."""

from argparse import Namespace
from functools import partial
from typing import TYPE_CHECKING

from ctl_lightning.cli.parser import Parser, reading
from ctl_lightning.core.phrases import counted
from ctl_lightning.deploy.predict import predict_file

if TYPE_CHECKING:
    from ctl_lightning.model.answers import Decider
    from ctl_lightning.model.engine import Engine


def run(words: list[str]) -> None:
    parser = Parser("predict", "Label a file, keeping its rows and columns.")
    parser.add_run()
    parser.add_input()
    parser.add_output(".csv, .tsv, .json or .jsonl (each also with .gz), .xlsx or .parquet", "FILE")
    parser.add_rules()
    options = parser.parse(words)
    load = partial(running, options)
    tally = predict_file(options.input, options.output, load, overwrite=options.overwrite, **reading(options))
    print(f"Wrote {counted(tally.total(), 'row')} to {options.output}.")
    if options.target_accuracy or options.reject or options.thresholds:
        left = "".join(f"; {count:,} {reason}" for reason, count in sorted(tally.items()) if reason)
        print(f"Answered {tally['']:,} of them ({tally[''] / tally.total():.1%}){left}.")


def running(options: Namespace) -> tuple["Engine", "Decider"]:
    """From the options of `add_run` and `add_rules`."""
    from ctl_lightning.model.answers import Decider
    from ctl_lightning.model.engine import Engine
    from ctl_lightning.runs.load import load_model
    from ctl_lightning.runs.snapshots import with_snapshot

    model = load_model(options.ckpt_path, options.device)
    if options.target_accuracy is not None:
        model = with_snapshot(model)
    if options.max_length:
        model = model.with_max_length(options.max_length)
    decider = Decider(model, options.target_accuracy, options.reject, options.thresholds, options.top_k)
    return Engine(model, options.engine, options.batch_size), decider
