"""`ctl-lightning validate`."""

from collections.abc import Sequence

from ctl_lightning.cli.scoring import score_and_print
from ctl_lightning.runs.arguments import Arguments


def run(words: Sequence[str]) -> None:
    if results := score_and_print("validate", Arguments(words)):
        print(f"\nval_loss {results['splits']['val']['loss']:.6f}")
