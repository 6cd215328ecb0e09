"""`adapt`: fit a run to unlabelled texts."""

from pathlib import Path

from ctl_lightning.cli.new_texts import new_parser, opened, parsed
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import check_output_folder
from ctl_lightning.core.run_folder import find_checkpoint


def run(arguments: list[str]) -> None:
    parser = new_parser(
        "adapt",
        "Estimate from unlabelled texts the class shares, and how each shortcut now goes with the label, and write "
        "a run that uses them. No label is read, and nothing is trained.",
    )
    parser.add_argument("--output", required=True, metavar="RUN", type=Path, help="the run folder to write")
    options = parsed(parser, arguments)
    output = options.output.expanduser()
    require(
        output.resolve() != find_checkpoint(options.ckpt_path).parent.resolve(),
        f"{output} holds the run that is to be adapted, which stays as it is. Choose another --output.",
    )
    check_output_folder(output, options.overwrite)
    given = opened(options)

    from ctl_lightning.deploy.adapt import adapted, summary
    from ctl_lightning.deploy.batch import read_batch
    from ctl_lightning.runs.load import load_model, save_model
    from ctl_lightning.training.engine import using

    model = load_model(options.ckpt_path, options.device)
    batch = read_batch(given, model, with_labels=False)
    with using(options.engine):
        new = adapted(model, batch, options.batch_size)
    save_model(new, output)
    print(f"{summary(new.provenance['adaptation'])}\n\nThe run is in {output}.")
