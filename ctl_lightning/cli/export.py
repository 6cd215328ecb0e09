"""`ctl-lightning export`."""

from collections.abc import Sequence

from ctl_lightning.cli.parser import Parser
from ctl_lightning.core.console import format_table
from ctl_lightning.export import export


def run(words: Sequence[str]) -> None:
    parser = Parser(
        "export", "Write a model that runs without this package: ONNX, safetensors and a model card."
    )
    parser.add_argument("--ckpt_path", required=True, help="a run folder, or a .ckpt file")
    parser.add_output("the folder to write")
    parser.add_argument(
        "--quantize", action="store_true", help="also write model.int8.onnx, if it answers alike"
    )
    options = parser.parse(words)
    output = options.output
    export(options.ckpt_path, output, options.quantize, options.overwrite)
    files = sorted(path for path in output.iterdir() if path.is_file())
    print(format_table(("file", "kB"), [(path, f"{path.stat().st_size / 1000:,.0f}") for path in files]))
