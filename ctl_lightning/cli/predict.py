"""`predict`: label a file with a trained model."""

from functools import cache, partial
from pathlib import Path

from ctl_lightning.cli.new_texts import new_parser, parsed, reading
from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import counted
from ctl_lightning.runs.predict import load_predictor, predict_file


def run(arguments: list[str]) -> None:
    parser = new_parser("predict", "Label a file, keeping its rows and columns.")
    add = parser.add_argument
    add(
        "--output",
        required=True,
        metavar="FILE",
        type=Path,
        help=".csv, .tsv, .json or .jsonl (each also with .gz), .xlsx or .parquet",
    )
    add("--max_length", type=int, help="the tokens read of each text (default: as in training)")
    add(
        "--target_accuracy",
        metavar="SHARE",
        type=float,
        help="leave the prediction empty where the model is too unsure to reach this accuracy, such as 0.95",
    )
    options = parsed(parser, arguments)
    target = options.target_accuracy
    require(
        target is None or 0 < target < 1,
        f"--target_accuracy is a share: give more than 0 and under 1, such as 0.95; not {target}.",
    )
    require(
        options.max_length is None or options.max_length >= 1,
        f"--max_length must be 1 or more, not {options.max_length}.",
    )
    settings = options.batch_size, options.device, options.max_length, target, options.engine
    load = cache(partial(load_predictor, options.ckpt_path, *settings))
    count = predict_file(options.input, options.output, load, overwrite=options.overwrite, **reading(options))
    print(f"Wrote {counted(count, 'row')} to {options.output}.")
    if target:
        answered = load().tally["answered"]
        print(
            f"Answered {answered:,} of them ({answered / count:.1%}), for an accuracy of {target:g} or more."
        )
