"""Score a large Parquet set on a Ray cluster: python score_with_ray.py RUN INPUT OUTPUT [--workers N]

RUN and the two folders must be reachable from every node. It needs `ray[data]`.
"""

import argparse
import os
from typing import Any

import ray

from ctl_lightning import Classifier


class Scorer:
    """Each of Ray's workers makes one, and so loads the model once."""

    def __init__(self, run: str, column: str) -> None:
        self.classifier, self.column = Classifier.load(run), column

    def __call__(self, table: Any) -> Any:
        lines = self.classifier.answers(table[self.column].fillna(""))
        return table.assign(
            **{name: [line[name] for line in lines] for name in ("prediction", "familiarity")}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("run", "input", "output"):
        parser.add_argument(name)
    parser.add_argument("--text_column", default="text")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    scored = ray.data.read_parquet(options.input).map_batches(
        Scorer,
        fn_constructor_args=(options.run, options.text_column),
        batch_format="pandas",
        batch_size=1024,
        compute=ray.data.ActorPoolStrategy(size=options.workers),
    )
    scored.write_parquet(options.output)


if __name__ == "__main__":
    main()
