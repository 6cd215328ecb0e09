"""`adapt`: fit a run to new texts."""

from argparse import Namespace

from ctl_lightning.cli.parser import Parser, reading
from ctl_lightning.core.errors import require
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.store.locks import claimed
from ctl_lightning.store.run_folder import RunFolder, find_checkpoint


def run(words: list[str]) -> None:
    parser = Parser(
        "adapt",
        "Fit a run to new texts, and write a new run. Without labels it takes only safe steps. With --label_column, "
        "it also learns from whichever rows of that column are filled in.",
    )
    parser.add_run()
    parser.add_input(has_labels=True)
    parser.add_output("the run folder to write", "RUN")
    options = parser.parse(words)
    checkpoint = find_checkpoint(options.ckpt_path)
    require(
        options.output.resolve() not in (checkpoint.parent.resolve(), checkpoint.resolve().parent),
        f"{options.output} holds the run that is to be adapted, which stays as it is. Choose another --output.",
    )
    given = Input(options.input, **reading(options))
    with claimed(options.output):  # or a fit could finish there meanwhile
        _adapt(given, options)


def _adapt(given: Input, options: Namespace) -> None:
    from ctl_lightning.deploy.adapt import adapted, summary
    from ctl_lightning.deploy.batch import WANTED, read_batch, reads_groups
    from ctl_lightning.model.engine import Engine
    from ctl_lightning.runs.load import load_model
    from ctl_lightning.runs.snapshots import with_snapshot
    from ctl_lightning.store.saving import save_model

    model = with_snapshot(load_model(options.ckpt_path, options.device))
    has_labels = options.label_column is not None or WANTED in given.rows.columns
    batch = read_batch(given, model.as_trained(), reads_groups(model), has_labels)
    engine = Engine(model, options.engine, options.batch_size)
    new = adapted(engine, batch)
    engine.report()
    save_model(new, RunFolder(options.output))
    print(f"{summary(new.record.adaptation or {})}\n\nThe run is in {options.output}.")
