"""`predict`: label a file with a trained model."""

from pathlib import Path

from ctl_lightning.cli.parser import DEVICE_HELP, FORM_OPTIONS, Parser
from ctl_lightning.core.errors import require
from ctl_lightning.core.phrases import counted
from ctl_lightning.runs.predict import load_predictor, predict_file


def run(arguments: list[str]) -> None:
    parser = Parser(
        "predict", "Label a file, keeping its rows and columns. A column is a name, or a position from 0."
    )
    parser.add_argument("--ckpt_path", required=True, metavar="RUN", help="a run folder, or a .ckpt file")
    parser.add_argument(
        "--input", required=True, metavar="FILE", help="any table that `inspect` reads; labels are not needed"
    )
    parser.add_argument(
        "--output",
        required=True,
        metavar="FILE",
        type=Path,
        help=".csv, .tsv, .json or .jsonl (each also with .gz), .xlsx or .parquet",
    )
    parser.add_argument("--text_column", help="the texts (default: as in training, or found unasked)")
    parser.add_argument("--pair_column", help="the second text, for a model trained on pairs")
    parser.add_form_options()
    parser.add_argument("--batch_size", type=int, default=64, help="texts in a step (default: 64)")
    parser.add_argument(
        "--max_length", type=int, help="the tokens read of each text (default: as in training)"
    )
    parser.add_argument("--device", default="auto", help=DEVICE_HELP)
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    options = parser.parse_args(arguments)
    require(options.batch_size >= 1, f"--batch_size must be 1 or more, not {options.batch_size}.")
    require(
        Path(options.ckpt_path).exists(),
        f"{options.ckpt_path} does not exist. Give --ckpt_path the folder that `fit` wrote.",
    )
    count = predict_file(
        options.input,
        options.output,
        lambda: load_predictor(options.ckpt_path, options.batch_size, options.device, options.max_length),
        text_column=options.text_column,
        pair_column=options.pair_column,
        overwrite=options.overwrite,
        **{name: getattr(options, name) for name in FORM_OPTIONS},
    )
    print(f"Wrote {counted(count, 'row')} to {options.output}.")
