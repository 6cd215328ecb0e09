"""What `test` and `validate` share: scoring a run, and printing the tables."""

from pathlib import Path
from typing import Any

from ctl_lightning.core.errors import require
from ctl_lightning.core.results import Scores, agreement_of, detail_tables, summary_table
from ctl_lightning.runs.arguments import Arguments
from ctl_lightning.store.run_folder import find_checkpoint


def chosen_checkpoint(arguments: Arguments) -> Path | None:
    """`None` only if the command just asks for help."""
    ckpt_path = arguments.value("ckpt_path")
    require(
        ckpt_path or arguments.asks_for_help, "There is no model to score. Add --ckpt_path with a run folder."
    )
    return find_checkpoint(ckpt_path) if ckpt_path else None


def score(verb: str, arguments: Arguments) -> dict[str, Any] | None:
    """The results; under DDP only in the first process."""
    chosen_checkpoint(arguments)
    arguments.check_names()

    from ctl_lightning.runs.reopen import score_run

    return score_run(verb, arguments)


def print_tables(splits: Scores) -> None:
    print(summary_table(splits))
    # A simulator's many splits speak through the summary; their details are in results.json.
    if all(agreement_of(name) is None for name in splits):
        for name, scores in splits.items():
            print(f"\n{detail_tables(name, scores)}")
