"""The command line: a table of verbs. Each verb's module has `run(arguments)`, and loads only when chosen."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ctl_lightning.cli.output import show_notes
from ctl_lightning.core.errors import UserError, did_you_mean

# verb: (module in this folder, what it does)
VERBS = {
    "train": ("train", "audit a labelled file, and train a model that holds up when its shortcuts do not"),
    "demo": ("demo", "run `train` on made-up reviews, beside plain fine-tuning"),
    "audit": ("audit", "find the shortcuts in a data set, and a model's reliance on them"),
    "review": ("review", "find wrong labels, and write a corrected copy of the file"),
    "fit": ("fit", "train a method, and write a run folder"),
    "test": ("test", "score a run on every test split"),
    "validate": ("validate", "score a run on its validation split"),
    "predict": ("predict", "label a file with a run's model"),
    "explain": ("explain", "show the words behind each answer"),
    "serve": ("serve", "answer over HTTP"),
    "monitor": ("monitor", "estimate, without labels, whether a model still works on new texts"),
    "adapt": ("adapt", "fit a run to new texts and a few labels, and write a new run"),
    "export": ("export", "write a model that runs without this package"),
    "benchmark": ("benchmark", "run methods x data x seeds from a suite, and resume"),
    "report": ("report", "write tables and figures from a benchmark folder, or compare runs"),
    "splits": ("splits", "write a datamodule's splits as JSON Lines"),
    "inspect": ("inspect", "print, as JSON, how a file is read"),
    "list": ("listing", "show the methods, datamodules and shipped configs"),
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. A user's mistake prints one message and exits 2."""
    show_notes()
    try:
        _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        raise SystemExit(128 + signal.SIGINT) from None
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise SystemExit(1) from None


def _dispatch(arguments: list[str]) -> None:
    verb = arguments[0] if arguments else "--help"
    if verb in ("-h", "--help", "help"):
        print(_overview())
    elif verb == "--version":
        from importlib.metadata import version

        print(f"ctl-lightning {version('ctl-lightning')}")
    elif verb in VERBS:
        import_module(f"{__name__}.{VERBS[verb][0]}").run(arguments[1:])
    else:
        raise UserError(f"Unknown command {verb!r}.{did_you_mean(verb, VERBS)} Commands: {', '.join(VERBS)}.")


def _overview() -> str:
    verbs = "\n".join(f"  {verb:<11}{summary}" for verb, (_, summary) in VERBS.items())
    return (
        "usage: ctl-lightning COMMAND [options]\n\n"
        "Text classifiers that keep working when the shortcuts in their training data stop holding.\n\n"
        f"commands:\n{verbs}\n\n"
        "`ctl-lightning COMMAND --help` lists a command's options."
    )
