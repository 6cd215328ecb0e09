"""`monitor`: whether a model still works on new texts."""

import sys

from ctl_lightning.cli.parser import Parser, existing_run, reading, share
from ctl_lightning.deploy.inputs import Input


def run(words: list[str]) -> None:
    parser = Parser(
        "monitor",
        "Estimate a model's accuracy on new texts, and say what has changed. Writes monitor.html, monitor.json and "
        "to-label.csv. "
        "Labels for any of the rows correct the estimate.",
    )
    parser.add_run()
    parser.add_input(has_labels=True)
    parser.add_output("the folder to write")
    add = parser.add_argument
    add(
        "--reference",
        metavar="RUN",
        type=existing_run,
        help="a Deconfound run on the same data, to judge the model",
    )
    add(
        "--min_accuracy",
        metavar="SHARE",
        type=share,
        help="exit 1 unless the accuracy is shown to be this or more",
    )
    options = parser.parse(words)
    least, output = options.min_accuracy, options.output
    to_label = output / "to-label.csv"
    given = Input(options.input, **reading(options))

    from ctl_lightning.deploy.batch import read_batch, reads_groups
    from ctl_lightning.deploy.monitor import check_reference, checkup, write_to_label
    from ctl_lightning.model.engine import Engine
    from ctl_lightning.runs.load import load_model
    from ctl_lightning.runs.snapshots import with_snapshot

    *others, judge = (
        load_model(own, options.device) for own in (options.ckpt_path, options.reference) if own
    )
    if others:
        check_reference(others[0], judge)
    engine, *reference = (
        Engine(own, options.engine, options.batch_size) for own in (*others, with_snapshot(judge))
    )
    batch = read_batch(given, engine.model, any(reads_groups(own.model) for own in (engine, *reference)))
    found = checkup(engine, batch, *reference[:1])
    engine.report()
    found.save(output, overwrite=options.overwrite)
    if not to_label.exists():  # one that is there may have the user's labels in it
        write_to_label(given, {own["row"] for own in found.to_dict()["to_label"]}, to_label)
    print(f"{found}\n\nThe report is {output / 'monitor.html'}")
    if least is not None and found.failure(least):
        print(f"failed: {found.failure(least)}", file=sys.stderr)
        raise SystemExit(1)
