"""`train`: `fit` with Auto on a file, then `test`, and a few plain lines."""

import io
from contextlib import redirect_stdout

from ctl_lightning.cli import fit, test
from ctl_lightning.cli.parser import Parser, reading
from ctl_lightning.core.console import notes, printable
from ctl_lightning.core.results import read_results
from ctl_lightning.methods.meanings import read_descriptions
from ctl_lightning.store.configs import dump_config
from ctl_lightning.store.run_folder import RunFolder


def run(words: list[str]) -> None:
    parser = Parser("train", "Audit a labelled file, and train a model that does not lean on its shortcuts.")
    add = parser.add_argument
    add("file", metavar="FILE", help="any table that `inspect` reads")
    parser.add_output("the run folder to write", "RUN", is_checked=False)
    add("--resume", action="store_true", help="go on with a run that was stopped")
    add("--test", metavar="FILE", help="other labelled texts to score the model on")
    parser.add_auto()
    add("--invariances", help="words to treat alike: identity, gender, names, a list of those, or a file")
    parser.add_table()
    options = parser.parse(words)

    arguments = {"descriptions": read_descriptions(options.descriptions) or None, "size": options.size}
    config = {
        "seed_everything": options.seed,
        "trainer": {"devices": 1},
        "model": {"class_path": "Auto", "init_args": arguments},
        "data": {
            "class_path": "TextTable",
            "init_args": {"train": options.file, "test": options.test, **reading(options)},
        },
    }
    lists = [
        f"--model.{name}={getattr(options, name)}"
        for name in ("shortcuts", "invariances")
        if getattr(options, name)
    ]
    fit.run(
        [
            f"--config={dump_config(config)}",
            *lists,
            f"--output={options.output}",
            *["--overwrite"] * options.overwrite,
            *["--resume"] * options.resume,
        ]
    )

    from ctl_lightning.deploy.summary import summary
    from ctl_lightning.runs.load import load_model

    with notes(verbose=False):
        with redirect_stdout(io.StringIO()):
            test.run([f"--ckpt_path={options.output}", "--trainer.devices=1"])
        splits = read_results(RunFolder(options.output).results)["splits"]
        lines = list(summary(load_model(options.output), splits, options.output))
    print("\n".join(map(printable, lines)))
