"""`ctl-lightning test`."""

from collections.abc import Sequence
from pathlib import Path

from ctl_lightning.cli.scoring import chosen_checkpoint, print_tables, score
from ctl_lightning.core.console import log
from ctl_lightning.core.errors import UserError, require
from ctl_lightning.core.files import check_writable
from ctl_lightning.core.results import read_results, write_results
from ctl_lightning.runs.arguments import Arguments
from ctl_lightning.store.run_folder import RunFolder


def run(words: Sequence[str]) -> None:
    arguments = Arguments(words)
    checkpoint = chosen_checkpoint(arguments)
    output = Path(arguments.value("output") or _default_output(checkpoint))
    if not arguments.asks_for_help:
        require(not output.is_dir(), f"{output} is a folder. Give --output the name of a JSON file.")
        check_writable(output)
        if output.exists():
            _check_holds_results(output, is_named=bool(arguments.value("output")))
    if (results := score("test", arguments)) and checkpoint:
        kept = write_results(output, {"checkpoint": checkpoint.name, **results})
        print_tables(results["splits"])
        log.info(
            f"Wrote {output}."
            + (f" The earlier results, on other data, are now {kept.name}." if kept else "")
        )


def _check_holds_results(output: Path, is_named: bool) -> None:
    """No other kind of file is replaced."""
    try:
        is_results = "splits" in read_results(output)
    except UserError as error:
        if is_named:
            raise UserError(
                f"{output} exists, and is not a results file. Give --output another name."
            ) from error
        raise
    require(is_results, f"{output} exists, and is not a results file. Give --output another name.")


def _default_output(checkpoint: Path | None) -> Path:
    """The results.json of a benchmark's cell belongs to the study."""
    run = RunFolder(checkpoint.parent if checkpoint else ".")
    is_cell = run.results.is_file() and "settings" in read_results(run.results)
    return run.path / "test.json" if is_cell else run.results
