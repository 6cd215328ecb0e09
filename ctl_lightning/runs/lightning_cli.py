"""LightningCLI as the parser of `fit`, `validate`, `test` and `splits`."""

import os
from typing import Any

import yaml
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from ctl_lightning.core.errors import UserError, first_line, require
from ctl_lightning.runs.arguments import REGISTRIES, VALUED, Arguments
from ctl_lightning.runs.parse_errors import parsing
from ctl_lightning.runs.stored_config import portable
from ctl_lightning.runs.trainer import DEFAULTS, running
from ctl_lightning.store.configs import LARGEST_SEED
from ctl_lightning.training.datamodule import DataModule
from ctl_lightning.training.method import Method

DEFAULT_SEED = 1
_DESCRIPTIONS = {
    "fit": "Train a method, and write a run folder.",
    "validate": "Score a run on its validation split.",
    "test": "Score a run on every test split, and write results.json.",
    "splits": "Write a datamodule's splits, one <split>.jsonl each.",
}
_SCORED = {"ckpt_path": "A run folder, or a .ckpt file."}
_OPTIONS = {
    "fit": {
        "output": "The run folder to write.",
        "overwrite": "Replace the run in --output.",
        "resume": "Start the run, continue it, or do nothing if it is finished.",
        "ckpt_path": "A run folder to continue in place.",
    },
    "validate": _SCORED,
    "test": _SCORED | {"output": "Where to write the results, if not in the run."},
    "splits": {"output": "The folder to write.", "overwrite": "Write into a folder that is not empty."},
}


class Command(LightningCLI):
    """One parsed command, with its method, datamodule and trainer options made but not yet run.

    `splits` has only the datamodule and the seed.

    Attributes:
        seed: The seed.
        trainer_options: The Trainer's arguments, with the user's loggers and callbacks as objects.
        stored: The complete config, as a run keeps it.
    """

    model: Method
    datamodule: DataModule

    def __init__(self, verb: str, arguments: Arguments) -> None:
        self.verb = verb
        with running():
            for role in ["data"] if verb == "splits" else REGISTRIES:
                REGISTRIES[role].load_all()
            super().__init__(
                Method,
                DataModule,
                subclass_mode_model=True,
                subclass_mode_data=True,
                trainer_defaults=DEFAULTS,
                seed_everything_default=DEFAULT_SEED,
                auto_configure_optimizers=False,
                load_from_checkpoint_support=False,
                parser_kwargs={
                    "prog": f"ctl-lightning {verb}",
                    "description": _DESCRIPTIONS[verb],
                    "exit_on_error": False,
                },
                args=arguments.resolved(),
                run=False,
            )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        if self.verb == "splits":
            parser.add_subclass_arguments(DataModule, "data")
        else:
            super().add_core_arguments_to_parser(parser)
        for name, meaning in _OPTIONS[self.verb].items():
            kind: dict[str, Any] = {"type": str | None} if name in VALUED else {"action": "store_true"}
            parser.add_argument(f"--{name}", help=meaning, **kind)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        with parsing(parser, args, self.verb):
            self.config = parser.parse_args(args)
        self.seed = self.config.seed_everything = _checked_seed(self.config.seed_everything)

    def instantiate_classes(self) -> None:
        self.stored = portable(yaml.safe_load(self.parser.dump(self.config, skip_unset=False)))
        made = instantiate(self.parser, self.config)
        self.datamodule = made.data
        if self.verb != "splits":
            self.model, self.trainer_options = made.model, dict(vars(made.trainer))


def _checked_seed(seed: bool | int) -> int:
    """A run always has a seed, since resuming and `test` rebuild its splits from it."""
    if isinstance(seed, bool):
        return int(os.environ.get("PL_GLOBAL_SEED", 0))
    require(0 <= seed <= LARGEST_SEED, f"The seed must be from 0 to {LARGEST_SEED}, not {seed}.")
    return seed


def instantiate(parser: LightningArgumentParser, config: Any) -> Any:
    try:
        return parser.instantiate(config)
    except (ValueError, TypeError, ImportError, OSError, RuntimeError) as error:
        cause: BaseException | None = error
        while cause is not None:  # jsonargparse wraps what a constructor raises
            if isinstance(cause, UserError):
                raise cause from None
            cause = cause.__cause__
        raise UserError(
            f"{first_line(error.__cause__ or error)}. Change that option, or install what it needs."
        ) from error
