"""`monitor`: whether a model still works on new texts."""

import sys
from pathlib import Path

from ctl_lightning.cli.new_texts import new_parser, opened, parsed
from ctl_lightning.core.errors import require
from ctl_lightning.core.files import check_output_folder


def run(arguments: list[str]) -> None:
    parser = new_parser(
        "monitor",
        "Estimate a model's accuracy on new texts, and say what has changed. Writes monitor.html and monitor.json.",
    )
    add = parser.add_argument
    add("--output", required=True, metavar="DIR", type=Path, help="the folder to write")
    add("--reference", metavar="RUN", help="a Deconfound run on the same data, to judge the model")
    add(
        "--label_column",
        help="labels for any of the rows, to correct the estimate (default: found by its name)",
    )
    add("--min_accuracy", metavar="SHARE", type=float, help="exit 1 if the estimate is lower")
    options = parsed(parser, arguments)
    least, output = options.min_accuracy, options.output.expanduser()
    require(least is None or 0 <= least <= 1, f"--min_accuracy is a share: give 0 to 1, not {least}.")
    check_output_folder(output, options.overwrite)
    given = opened(options)

    from ctl_lightning.deploy.batch import read_batch
    from ctl_lightning.deploy.monitor import check_reference, checkup
    from ctl_lightning.runs.load import load_model
    from ctl_lightning.training.engine import using

    model = load_model(options.ckpt_path, options.device)
    reference = load_model(options.reference, options.device) if options.reference else None
    check_reference(model, reference or model)
    batch = read_batch(given, reference or model, with_labels=True)
    with using(options.engine):
        found = checkup(model, batch, reference, options.batch_size)
    found.save(output, overwrite=options.overwrite)
    print(f"{found}\n\nThe report is {output / 'monitor.html'}")
    estimate, low = (found.accuracy[key] for key in ("estimate", "low"))
    if least is not None and estimate < least:
        print(f"failed: the estimated accuracy, {estimate:.1%}, is under {least:.1%}.", file=sys.stderr)
        raise SystemExit(1)
    if least is not None and low < least:
        print(f"warning: The estimate passes, but the accuracy may be as low as {low:.1%}.", file=sys.stderr)
