"""`adapt`: fit a run to unlabelled texts."""

from argparse import Namespace

from ctl_lightning.cli.parser import Parser, reading
from ctl_lightning.core.errors import require
from ctl_lightning.deploy.inputs import Input
from ctl_lightning.store.locks import claimed
from ctl_lightning.store.run_folder import RunFolder, find_checkpoint


def run(words: list[str]) -> None:
    parser = Parser(
        "adapt",
        "Estimate from unlabelled texts the class shares, and how each shortcut now goes with the label, and write "
        "a run that uses them. No label is read, and nothing is trained.",
    )
    parser.add_run()
    parser.add_input()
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
    from ctl_lightning.deploy.batch import as_judge, read_batch
    from ctl_lightning.model.engine import Engine
    from ctl_lightning.runs.load import load_model
    from ctl_lightning.store.saving import save_model

    model = as_judge(load_model(options.ckpt_path, options.device))
    batch = read_batch(given, model, with_labels=False)
    engine = Engine(model, options.engine, options.batch_size)
    new = adapted(engine, batch)
    engine.report()
    save_model(new, RunFolder(options.output))
    print(f"{summary(new.record.adaptation or {})}\n\nThe run is in {options.output}.")
