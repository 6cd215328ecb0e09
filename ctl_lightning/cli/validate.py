"""`ctl-lightning validate`."""

from collections.abc import Sequence

from ctl_lightning.cli.scoring import print_tables, score
from ctl_lightning.runs.arguments import Arguments


def run(words: Sequence[str]) -> None:
    if results := score("validate", Arguments(words)):
        print_tables(results["splits"])
        print(f"\nval_loss {results['splits']['val']['loss']:.6f}")
